"""From a user's folders to a shared project, with callbox installed outside this checkout."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from projects import (
    ENVIRONMENT,
    ONE_ROUND,
    QUICK,
    ROOT,
    SHORT_TUNING,
    commit,
    copy_of,
    copy_source,
    edit,
    run,
    set_params,
    stages_run,
    summary,
)
from reports import checked_report, table, texts

import callbox


def state(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path: (path.read_bytes(), (stat := path.stat()).st_mode, stat.st_mtime_ns, stat.st_nlink)
        for path in files
    }


@pytest.fixture(scope="module")
def originals(sites, tmp_path_factory):
    """Audacity labels beside their audio, and bouts in a CSV without frequencies that omits a recording."""
    folder = tmp_path_factory.mktemp("my recordings")
    for source, target in [
        ("ridge/audio", "calls"),
        ("ridge/annotations", "calls"),
        ("marsh/audio", "bouts"),
        ("summit/audio", "more"),
    ]:
        shutil.copytree(sites / source, folder / target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    bouts = callbox.read_annotations(sites / "marsh/annotations").boxes
    bouts = bouts[bouts["recording"] != bouts["recording"].max()]
    bouts[["recording", "start_s", "end_s", "label"]].to_csv(
        folder / "bouts.csv", sep=";", decimal=",", index=False
    )
    return folder


@pytest.fixture(scope="module")
def own(originals, tmp_path_factory):
    project, before = tmp_path_factory.mktemp("own"), state(originals)
    run("callbox", "init", project)
    assert "datasets: none has level call or bout" in run("dvc", "repro", cwd=project, ok=False)
    run(
        "callbox",
        "add",
        "calls",
        "--audio",
        originals / "calls",
        "--annotations",
        originals / "calls",
        "--level",
        "call",
        cwd=project,
    )
    said = run(
        "callbox",
        "add",
        "2024",
        "--audio",
        originals / "bouts",
        "--annotations",
        originals / "bouts.csv",
        "--level",
        "bout",
        cwd=project,
    )
    assert "1 recordings that no table mentions are left out" in said and " MB" in said
    set_params(project, QUICK | ONE_ROUND | SHORT_TUNING)
    run("dvc", "repro", cwd=project)
    commit(project)
    shutil.rmtree(project / "data/recordings/calls")
    run("dvc", "checkout", "--force", cwd=project)
    assert state(originals) == before
    return project


def test_a_project_without_a_holdout_runs(own):
    assert set(summary(own)["round1"]) == {"threshold", "val_f1_iou50", "discarded_clips", "masked_share"}
    assert "No site is held out" in (own / "report.html").read_text("utf-8")
    assert not any(
        name.endswith((".wav", ".flac", ".pt")) for name in run("git", "ls-files", cwd=own).split()
    )


def test_its_report_gives_validation_scores_as_such(own):
    with checked_report(own / "report.html") as page:
        f1 = table(page, "Validation")["round1"]["F1 on validation"]
        assert float(f1) == pytest.approx(summary(own)["round1"]["val_f1_iou50"], abs=6e-4)
        assert "No site is held out" in page.inner_text(".headline")
        assert "On validation" in (result := page.inner_text("#result")) and f1 in result
        assert "unseen" not in " ".join(texts(page, "h2, h3, #models"))
        assert list(table(page, "Each round")) == ["round1 · 2024"]


def test_adding_costs_one_copy(own, originals):
    kept = [
        path
        for folder in ("data/recordings", ".dvc/cache")
        for path in (own / folder).rglob("*")
        if path.is_file()
    ]
    audio = max((originals / "bouts").iterdir())
    copies = {
        path.stat().st_ino
        for path in kept
        if path.stat().st_size == audio.stat().st_size and path.read_bytes() == audio.read_bytes()
    }
    assert len(copies) == 1


def test_a_new_dataset_recomputes_no_other(own, originals, tmp_path):
    copy = copy_of(own, tmp_path)
    run("callbox", "add", "more", "--audio", originals / "more", "--level", "background", cwd=copy)
    assert stages_run(run("dvc", "repro", "clips", "init", cwd=copy)) == [
        "ingest@more",
        "spectrograms@more",
        "clips",
    ]


def test_mistakes_change_nothing(own, originals, tmp_path):
    (tmp_path / "bad.csv").write_text("file,start,end\nmarsh_001.wav,1,99\nnone.wav,1,2\nmarsh_002.wav,3,2\n")
    audio = ["--audio", originals / "bouts", "--level", "bout"]
    said = run("callbox", "add", "new", *audio, "--annotations", tmp_path / "bad.csv", cwd=own, ok=False)
    assert all(f"bad.csv, row {row}" in said for row in (2, 3, 4))
    (tmp_path / "one.csv").write_text("file,start,end\nmarsh_001.wav,1,2\n")
    (own / "data/downloads").mkdir()
    inside = shutil.copy(originals / "bouts.csv", own / "data/downloads")
    for arguments, message in [
        (["add", "new", *audio], "without annotations"),
        (["add", "calls", *audio], "--replace"),
        (["add", "../x", *audio], "a name is"),
        (["add", "new", *audio, "--holdout"], "--level call"),
        (["add", "new", *audio, "--annotations", inside], "which the pipeline overwrites"),
        (
            ["add", "new", *audio, "--annotations", originals / "bouts.csv", "--truth", tmp_path / "one.csv"],
            "must cover",
        ),
        (["init", "."], "overwrites nothing"),
    ]:
        assert message in run("callbox", *arguments, cwd=own, ok=False)
    assert run("git", "status", "--short", cwd=own) == ""


@pytest.fixture
def s3(tmp_path):
    """moto's S3 server, on a free port of loopback."""
    import boto3

    log = tmp_path / "moto.log"
    with log.open("w") as file:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "0"]
        server = subprocess.Popen(command, stderr=file, stdout=file, env=ENVIRONMENT)
    try:
        for _ in range(300):
            if url := [word for word in log.read_text().split() if word.startswith("http://127.0.0.1:")]:
                break
            time.sleep(0.1)
        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy-secret"}
        boto3.client("s3", endpoint_url=url[0], region_name="us-east-1", **keys).create_bucket(Bucket="birds")
        yield url[0]
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_colleague_pulls_the_same_labels_and_models(own, originals, tmp_path, request, kind):
    copy, clone, hub = copy_of(own, tmp_path), tmp_path / "elsewhere" / "clone", tmp_path / "hub.git"

    def dvc(*arguments, cwd=copy):
        return run("dvc", *arguments, cwd=cwd, env={"AWS_EC2_METADATA_DISABLED": "true"})

    def sign_in(folder):
        for key, value in (
            {"access_key_id": "dummy", "secret_access_key": "dummy-secret"}.items() if kind == "s3" else []
        ):
            dvc("remote", "modify", "--local", "store", key, value, cwd=folder)

    dvc("remote", "add", "--default", "store", "s3://birds/callbox" if kind == "s3" else tmp_path / "store")
    if kind == "s3":
        dvc("remote", "modify", "store", "endpointurl", request.getfixturevalue("s3"))
    sign_in(copy)
    commit(copy)
    assert "dummy-secret" not in run("git", "log", "--patch", cwd=copy)
    dvc("push")
    run("git", "clone", "--bare", copy, hub)
    dvc("exp", "run", "--temp", "--name", "quarter", "-S", "+rounds.round1.fraction=0.25")
    dvc("exp", "push", hub, "quarter")

    run("git", "clone", hub, clone)
    sign_in(clone)
    dvc("pull", cwd=clone)
    assert stages_run(dvc("repro", cwd=clone)) == []
    labels = Path("data/labels/round1/clips.parquet")
    assert (clone / labels).read_bytes() == (own / labels).read_bytes()
    for name in ("model.pt", "model.onnx"):
        assert set(
            callbox.detect(originals / "more", clone / "models/release" / name).recordings["status"]
        ) == {"done"}
    dvc("exp", "pull", "origin", "quarter", cwd=clone)
    dvc("exp", "apply", "quarter", cwd=clone)
    assert (
        stages_run(dvc("repro", cwd=clone)) == []
        and (clone / labels).read_bytes() != (own / labels).read_bytes()
    )


@pytest.fixture
def wheel_project(tmp_path):
    """The demo, run outside the checkout. The wheel is built from a git URL, so both give these files."""
    source = tmp_path / "source"
    copy_source(source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run("git", "init", cwd=source)
    commit(source)
    pip = [sys.executable, "-m", "pip"]
    run(
        *pip,
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "-w",
        tmp_path,
        f"git+{source.as_uri()}",
    )
    run(*pip, "install", "--no-deps", "--no-index", "--target", tmp_path / "site", *tmp_path.glob("*.whl"))
    shutil.rmtree(source)
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path) in run(
        sys.executable, "-c", "import callbox; print(callbox.__file__)", env=installed
    )

    run("callbox", "init", "demo", "--preset", "demo", cwd=tmp_path, env=installed)
    site = {"labels": "call", "recordings": 4, "seconds": 6, "species": 3}
    small = {"datasets": {"ridge": {"level": "call"}}, "simulate.sites": {"ridge": site}, "holdout": None}
    set_params(tmp_path / "demo", QUICK | ONE_ROUND | small)
    run("dvc", "repro", cwd=tmp_path / "demo", env=installed)
    return tmp_path / "demo", tmp_path / "site/callbox", installed


def test_a_wheel_runs_the_demo_and_a_newer_one_reruns_just_what_it_changes(wheel_project):
    demo, package, installed = wheel_project
    assert summary(demo)["round1"]["discarded_clips"] == 0
    assert "no bout labels" in (demo / "report.html").read_text("utf-8")
    commit(demo)
    assert "callbox upgrade" not in (output := run("dvc", "repro", cwd=demo, env=installed))
    assert stages_run(output) == [] and run("git", "status", "--short", cwd=demo) == ""

    edit(package / "results/report/findings.py", "no bout labels", "no bouts at all")
    edit(package / "labels/verdict.py", "AGREE_IOU = 0.5", "AGREE_IOU = 0.6")
    edit(package / "training/trainer.py", "import copy", "import copy  # a new comment")
    assert "will rerun: refine@round1, report." in run("callbox", "upgrade", cwd=demo, env=installed)
    assert stages_run(run("dvc", "repro", cwd=demo, env=installed)) == ["refine@round1", "report"]
    assert "no bouts at all" in (demo / "report.html").read_text("utf-8")
