"""Which changes of the code, and of `train.init`, reach which stages."""

import ast

import pytest
import torch
from projects import commit, copy_source, edit, imported, run, set_params, stages_run

from callbox.core.files import DATA_SUFFIXES, PACKAGE
from callbox.core.image import Image
from callbox.core.sources import reached_files
from callbox.models.network.model import build
from callbox.project.params import Params
from callbox.project.presets import params_yaml


@pytest.fixture
def changed(tmp_path):
    """The digests that have changed since the last call, with the code in `changed.package`."""
    (tmp_path / "params.yaml").write_text(params_yaml("demo"))
    source, known = copy_source(tmp_path / "src"), {}

    def changed():
        run("callbox", "stage", "digests", cwd=tmp_path, env={"PYTHONPATH": str(source)})
        now = {path.name: path.read_bytes() for path in tmp_path.glob("data/digests/**/*") if path.is_file()}
        names = {name for name in now if now[name] != known.get(name)}
        known.update(now)
        return names

    changed.package = source / "callbox"
    assert {"train", "report", "train.init"} <= changed()
    return changed


def test_a_change_reaches_just_the_stages_that_use_it(changed):
    for file, old, new, stages in [
        ("results/report/page.html", "Gallery", "Examples", {"report"}),
        ("results/report/report.css", "72rem", "70rem", {"report"}),
        ("results/viewer/player.js", "PEAK", "LOUDEST", {"report"}),
        (
            "labels/rule.py",
            "= 0.05",
            "= 0.1",
            {"propose", "refine", "summary", "tables", "report"},
        ),
        ("models/schedule.py", "= 0.004", "= 0.003", {"init", "train", "splitter"}),
        ("labels/guided.py", "MIN_SURE = 0.1", "MIN_SURE = 0.2", {"refine"}),
        ("training/loss.py", "- 0.5", "- 0.4", {"init", "train", "splitter"}),
    ]:
        edit(changed.package / file, old, new)
        assert changed() == stages, file
    for file, old, new, stage in [
        ("models/network/swift.yaml", "reg_max: 1", "reg_max: 16", "train"),
        ("project/roles.py", "name != params.holdout", "True", "labels"),
        ("datasets/settings.py", 'default=["train", "test"]', 'default=["train"]', "clips"),
    ]:
        edit(changed.package / file, old, new)
        assert stage in changed(), file


def test_comments_docstrings_formatting_and_line_endings_change_nothing(changed):
    for path in changed.package.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = "Other words."
        path.write_text(f"# A comment.\n{ast.unparse(tree)}\n", "utf-8", newline="\r\n")
    edit(changed.package / "models/network/swift.yaml", "nc: 1", "# One class.\nnc: 1  # calls")
    for path in [*changed.package.rglob("*.html"), *changed.package.rglob("*.yaml")]:
        path.write_text(path.read_text("utf-8"), "utf-8", newline="\r\n")
    assert changed() == set()


def test_weights_count_for_the_module_that_names_them(changed):
    edit(changed.package / "labels/consensus.py", "DOUBT_SHARE =", 'WEIGHTS = "weights.onnx"\nDOUBT_SHARE =')
    for content in (b"one\n", b"one\r\n"):
        (changed.package / "labels/weights.onnx").write_bytes(content)
        assert changed() == {"refine"}


def test_every_data_file_counts_for_some_module():
    modules = [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in PACKAGE.glob("*/*.py")
    ]
    data = {
        path for path in PACKAGE.rglob("*") if path.is_file() and path.suffix not in {".py", ".pyc", ".typed"}
    } - set((PACKAGE / "commands/review/page").iterdir())  # which only a browser reads
    assert data and data <= set().union(*map(reached_files, modules))
    assert {path.suffix for path in data} <= DATA_SUFFIXES


def test_the_untracked_schema_decides_nothing():
    assert all(field.is_required() or field.default_factory for field in Params.model_fields.values())
    classes = [
        node
        for node in ast.parse((PACKAGE / "project/params.py").read_bytes()).body
        if isinstance(node, ast.ClassDef)
    ]
    assert [node.name for node in classes] == ["Params"]
    assert not any(isinstance(node, ast.FunctionDef) for node in classes[0].body)


def test_the_stage_loads_no_large_library(tmp_path):
    (tmp_path / "params.yaml").write_text(params_yaml("demo"))
    modules = imported("stage", "digests", cwd=tmp_path)
    assert "ruamel.yaml" in modules and not modules & {"numpy", "pandas", "torch", "dvc"}


@pytest.fixture
def init_project(tmp_path):
    """A project for its stage `init`."""
    run("callbox", "init", tmp_path, "--preset", "demo")
    return tmp_path


def test_a_replaced_init_file_reruns_init(init_project):
    folder = init_project

    def init_runs(*command):
        return "init" in stages_run(run("dvc", *command, "init", cwd=folder))

    torch.save({"model": build("swift", Image())}, folder / "start.pt")
    commit(folder)
    assert init_runs("exp", "run", "-S", "train.init=start.pt") and not init_runs("repro")
    torch.save({"model": (model := build("swift", Image()))}, folder / "start.pt")
    assert init_runs("repro")
    stored = torch.load(folder / "models/init/weights.pt", weights_only=False)["model"]
    assert torch.equal(stored.model[0].conv.weight, model.model[0].conv.weight)
    set_params(folder, {"train.init": "random"})
    assert init_runs("repro")
