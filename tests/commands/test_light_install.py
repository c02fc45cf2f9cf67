"""The commands without the extra `train`."""

import json
import re
import tomllib
from urllib.request import ProxyHandler, build_opener

import pytest
from projects import ROOT, imported, run
from reviews import served, write_bouts

import callbox

HEAVY = ["cloudpickle", "cv2", "dvc", "dvclive", "filelock", "jinja2", "matplotlib", "onnx", "opencv", "ray"]
HEAVY += ["requests", "ruamel", "scmrepo", "torch", "ultralytics"]
ADVICE = 'pip install "./callbox[train]"'


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    """An environment in which the extra's libraries cannot be imported."""
    folder = tmp_path_factory.mktemp("light")
    (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({HEAVY}))")
    return {"PYTHONPATH": str(folder)}


def test_the_plain_install_asks_for_none_of_them():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    plain, train = (
        {re.match(r"\w+", line)[0] for line in lines}
        for lines in (project["dependencies"], project["optional-dependencies"]["train"])
    )
    assert {"torch", "ultralytics", "dvc"} <= train <= set(HEAVY) and not plain & set(HEAVY)


def test_the_four_commands_work(light, sites, model, tmp_path):
    marsh = sites / "marsh"

    def command(*words, **options):
        return run("callbox", *words, cwd=tmp_path, env=light, **options)

    command("convert", marsh / "annotations", "-o", "bouts.csv")
    command("detect", marsh / "audio", "--model", model, "-o", "found")
    for method in ("published", "consensus"):
        options = ["--audio", marsh / "audio", "--model", model, "--method", method]
        command("refine", "bouts.csv", *options, "-o", f"{method}.csv")
    command("refine", "bouts.csv", "--audio", marsh / "audio", "-o", "guided.csv")
    for table in ("found", "guided.csv", "published.csv", "consensus.csv"):
        scores = json.JSONDecoder().raw_decode(command("score", table, marsh / "truth", "--json"))[0]
        assert scores["f1_iou25"] > 0.1
    assert ADVICE in command(
        "detect", marsh / "audio", "--model", model.with_suffix(".pt"), "-o", "pt", ok=False
    )


def test_export_works(light, review_audio, tmp_path):
    options = ["--audio", review_audio, "--to", "coco", "-o", tmp_path / "out"]
    run("callbox", "export", write_bouts(tmp_path), *options, env=light)
    assert (
        len(json.loads((tmp_path / "out/annotations/instances_train.json").read_text())["annotations"]) >= 4
    )


def test_review_works(light, review_audio, tmp_path):
    ask = build_opener(ProxyHandler({})).open
    with served(write_bouts(tmp_path), "--audio", review_audio, env=light) as (_, address):
        view = json.load(ask(f"{address}look", b"{}"))["view"]["id"]
        assert len(json.load(ask(f"{address}teach", b'{"view": %d}' % view))["view"]["boxes"]) >= 8
        assert ask(f"{address}picture?view={view}&start_s=1&end_s=2").read(2) == b"\xff\xd8"


@pytest.mark.parametrize(
    "command",
    [
        "init new",
        "review a",
        "add a --audio . --level bout",
        "check",
        "stage clips",
        "compare HEAD",
        "upgrade",
    ],
)
def test_the_others_say_how_to_get_the_extra(light, tmp_path, command):
    assert ADVICE in run("callbox", *command.split(), cwd=tmp_path, env=light, ok=False)
    assert not list(tmp_path.iterdir())


def test_only_a_pt_imports_torch(sites, model, tmp_path):
    options = ["--audio", sites / "marsh/audio", "-o", tmp_path / "calls.txt", "--model"]
    onnx, pt = (
        imported("refine", sites / "marsh/annotations", *options, path)
        for path in (model, model.with_suffix(".pt"))
    )
    assert {"torch", "ultralytics"} <= pt and "onnxruntime" in onnx
    # pyarrow loads cloudpickle wherever it is installed.
    assert onnx & {*HEAVY, "PIL", "scipy.signal", "scipy.stats"} <= {"cloudpickle"}


def test_the_help_and_the_version_need_no_numpy():
    modules = imported("--help")
    assert "typer" in modules and "numpy" not in modules
    assert run("callbox", "--version") == f"callbox {callbox.__version__}\n"
    assert f"\n## {callbox.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
