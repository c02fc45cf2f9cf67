"""`callbox upgrade` on a project's files, for whatever a later callbox adds."""

from pathlib import Path

import pytest
from projects import ROOT, edit
from ruamel.yaml import YAML

from callbox.core.errors import CallboxError
from callbox.project import pipeline
from callbox.project.create import LINE_FILES
from callbox.project.params import load_params
from callbox.project.presets import params_yaml
from callbox.project.upgrade import upgrade_project

PIPELINE, PARAMS = Path("dvc.yaml"), Path("params.yaml")
OWN_STAGE = """\
  # Counts my birds.
  count:
    cmd: "wc -l metrics/holdout.csv > count.txt"  # quick
    deps: &counts [metrics/holdout.csv]
  show:
    cmd: cat metrics/holdout.csv
    deps: *counts
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {PIPELINE: pipeline.dvc_yaml(from_source=False), PARAMS: params_yaml("demo"), **LINE_FILES}
    for name, text in files.items():
        Path(name).write_text(text)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_a_current_project_is_left_alone(capsys):
    before = contents()
    pipeline.mention_upgrade()
    assert upgrade_project() == [] and contents() == before and capsys.readouterr().err == ""


def test_what_is_new_arrives_and_what_is_the_users_stays(monkeypatch, capsys):
    edit(PIPELINE, "\nplots:\n", f"\n{OWN_STAGE}vars:\n  - mine: 1\nplots:\n  - count.csv  # my plot\n")
    edit(PIPELINE, "cmd: callbox stage train calls", "cmd: nice callbox stage train calls\n    frozen: true")
    edit(PIPELINE, "      - splits\n", "      - splits  # why?\n")
    edit(PARAMS, "  blend: 0.5\n", "")
    edit(PARAMS, "  conf: 0.05", "  # Found by trial.\n  conf: 0.2")
    Path(".gitignore").write_text("/notes/\n/models/")
    before, real = load_params(), pipeline.pipeline

    def later(from_source):
        values = real(from_source)
        values["stages"]["extra"] = {"cmd": "callbox stage extra", "outs": ["data/extra"]}
        values["stages"]["report"]["deps"].append("data/extra")
        values["stages"]["clips"]["params"].remove("splits")
        return values

    monkeypatch.setattr(pipeline, "pipeline", later)
    pipeline.mention_upgrade()
    assert "`callbox upgrade`" in capsys.readouterr().err
    assert upgrade_project() == [Path(".gitignore"), PARAMS, PIPELINE]

    text, values = PIPELINE.read_text(), YAML(typ="safe").load(PIPELINE)
    stages = values["stages"]
    assert OWN_STAGE in text and "count.csv  # my plot" in text and "# why?" in text
    assert values["vars"] == [{"mine": 1}] and len(values["plots"]) == len(real(False)["plots"]) + 1
    assert stages["train_calls"]["cmd"].startswith("nice ") and stages["train_calls"]["frozen"]
    assert "extra" in stages and "data/extra" in stages["report"]["deps"]
    assert "splits" not in stages["clips"]["params"]
    assert load_params() == before and "  blend: 0.5\n" in PARAMS.read_text()
    assert "  # Found by trial.\n  conf: 0.2" in PARAMS.read_text()
    assert set(Path(".gitignore").read_text().split()) == {"/notes/", *LINE_FILES[".gitignore"].split()}
    pipeline.mention_upgrade()
    assert upgrade_project() == [] and capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (PIPELINE, "callbox stage digests", "md5sum *.wav", "name of your stage digests"),
        (PIPELINE, "callbox: 0.", "callbox: 99.", "upgrade callbox"),
        (PIPELINE, "callbox stage", "make", "not made by `callbox init`"),
        (PIPELINE, "stages:\n", "stages: [\n", "not valid YAML"),
        (PARAMS, "conf:", "cnof:", "rule.cnof"),
    ],
)
def test_a_refusal_changes_nothing(file, old, new, message):
    edit(file, old, new)
    Path(".gitignore").write_text("")
    before = contents()
    with pytest.raises(CallboxError, match=message):
        upgrade_project()
    assert contents() == before


def test_this_repository_ignores_what_a_project_does():
    assert set(LINE_FILES[".gitignore"].split()) <= set((ROOT / ".gitignore").read_text().split())
