"""What the released callbox made, used with today's."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from projects import ONE_ROUND, QUICK, ROOT, commit, copy_of, edit, run, set_params, stages_run, summary

import callbox
from callbox.datasets.labelset import LabelSet
from callbox.inference import recording
from callbox.results.analysis.runs import read_run

RELEASED = "2f661db"  # 0.2.0
ITS_ULTRALYTICS = "ultralytics==8.4.190"  # which pickles its checkpoints, and whose private parts it uses
SITES = {"ridge": "call", "marsh": "bout", "summit": "call"}
AUDIO, MODEL = "data/recordings/summit/audio", "models/calls/model.onnx"


@pytest.fixture(scope="module")
def released_project(tmp_path_factory):
    """Made, run up to its summary and committed by the released source, with `detect`'s output in found/."""
    if subprocess.run(["git", "cat-file", "-e", RELEASED], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"Git lacks the released commit, {RELEASED}")
    folder = tmp_path_factory.mktemp("released")
    run("git", "archive", "--output", folder / "source.zip", RELEASED, "src", cwd=ROOT)
    shutil.unpack_archive(folder / "source.zip", folder)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "src", ITS_ULTRALYTICS)
    project, released = folder / "birds", {"PYTHONPATH": str(folder / "src")}
    assert "upgrade" not in run("callbox", "--help", env=released)

    run("callbox", "init", project, "--preset", "demo", env=released)
    data = {
        "datasets": {name: {"level": level} for name, level in SITES.items()},
        "simulate.sites": {
            name: {"labels": level, "recordings": 4, "seconds": 6, "species": 3}
            for name, level in SITES.items()
        },
    }
    set_params(project, QUICK | ONE_ROUND | data)
    run("dvc", "repro", "summary", cwd=project, env=released)
    options = ["--model", MODEL, "-o", "found", "--conf", 0.001, "--format", "audacity"]
    run("callbox", "detect", AUDIO, *options, cwd=project, env=released)
    commit(project)
    return project


def test_its_models_labels_and_journal_open(released_project, tmp_path, monkeypatch):
    monkeypatch.chdir(released_project)
    found = shutil.copytree("found", tmp_path / "found")
    before = callbox.read_annotations(found).boxes
    opened, real = [], recording.open_recording
    monkeypatch.setattr(recording, "open_recording", lambda *given: opened.append(given) or real(*given))

    one = callbox.detect(min(Path(AUDIO).iterdir()), MODEL, found, conf=0.001, format="audacity")
    # That recording's boxes are fused by today's rules. The others stay as the older code found them.
    kept, after = (
        before[before["recording"] != before["recording"].min()],
        callbox.read_annotations(found).boxes,
    )
    assert len(kept) > 0 and after["start_s"].tolist() == [*one.boxes["start_s"], *kept["start_s"]]
    result = callbox.detect(AUDIO, MODEL, found, conf=0.001)
    assert len(opened) == 4, "calls of the older code were served"
    assert not list(found.glob("*.txt")), "the journal no longer knows the tables that it wrote"
    assert result.boxes["recording"].nunique() == before["recording"].nunique()
    by_torch = callbox.detect(AUDIO, "models/calls/model.pt", conf=0.001)
    assert len(by_torch.boxes) == pytest.approx(len(result.boxes), rel=0.1)
    for folder in released_project.glob("data/labels/*"):
        assert LabelSet.read(folder).boxes.equals(pd.read_parquet(folder / "boxes.parquet"))


def test_its_project_runs_and_upgrades_and_no_two_versions_pool(released_project, tmp_path):
    project = copy_of(released_project, tmp_path)
    run("git", "tag", "released", cwd=project)
    output = run("dvc", "repro", "--force", "--single-item", "refine@round1", "summary", cwd=project)
    assert stages_run(output) == ["refine@round1", "summary"] and "`callbox upgrade`" in output
    assert summary(project) == summary(released_project)
    commit(project)

    edit(project / "dvc.yaml", "\nplots:\n", "\n  # Mine.\n  hello:\n    cmd: echo hello\nplots:\n")
    said = run("callbox", "upgrade", cwd=project)
    assert (
        "Updated .gitignore, params.yaml, dvc.yaml." in said
        and "train_calls" in said.partition("will rerun")[2]
    )
    assert "  # Mine.\n  hello:\n    cmd: echo hello\n" in (project / "dvc.yaml").read_text()
    output = run("dvc", "repro", "summary", cwd=project)
    assert {"train_calls", "refine@round1"} <= set(stages_run(output)) and "callbox upgrade" not in output
    assert "train_calls" not in run("callbox", "upgrade", cwd=project)

    setups = [read_run(revision, project).setup for revision in ("released", "HEAD", "workspace")]
    assert len({json.dumps(setup, sort_keys=True) for setup in setups}) == 3
    (row,) = callbox.compare(["released", "workspace"], project=project)
    assert "data/digests/train" in row.b.changes and row.a.revisions == ["released"]
