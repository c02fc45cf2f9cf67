"""`add` and `remove` are all or nothing."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import run, set_params

from callbox.core.errors import CallboxError
from callbox.datasets.ingest import ingest
from callbox.datasets.settings import Dataset
from callbox.project import changes
from callbox.project.add import add_dataset
from callbox.project.params import load_params
from callbox.project.remove import remove_dataset
from callbox.stages.runner import run_stage

RAVEN = "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\n"


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    run("callbox", "init", folder)
    return folder


@pytest.fixture
def given(tmp_path):
    for folder in ("audio", "labels"):
        (tmp_path / folder).mkdir()
    for seed, name in enumerate("ab"):
        noise = np.random.default_rng(seed).normal(0, 0.1, (12 * 8000, 2))
        soundfile.write(tmp_path / f"audio/{name}.flac", noise, 8000)
        (tmp_path / f"labels/{name}.txt").write_text(RAVEN + f"1\t{seed + 1}\t1\t2\n")
    return tmp_path


@pytest.fixture
def add(empty, given, monkeypatch):
    monkeypatch.chdir(shutil.copytree(empty, given / "birds"))

    def add(level, replace=False):
        tables = given / "labels"
        add_dataset(
            "marsh", {"level": level}, given / "audio", tables, None, None, holdout=False, replace=replace
        )

    return add


def state(given):
    files = [given / "birds/params.yaml", *(given / "birds").glob("data/**/*")]
    return {path: path.read_bytes() for path in files if path.is_file()}, run("git", "ls-files", "--stage")


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("replace", [False, True])
def test_an_interrupted_or_killed_add_changes_nothing(add, given, monkeypatch, replace):
    if replace:
        add("call")
    before = state(given)
    (given / "labels/a.txt").write_text("1\t9\tsong\n")
    with monkeypatch.context() as patch:
        patch.setattr(changes, "run_dvc", interrupt)
        with pytest.raises(KeyboardInterrupt):
            add("bout", replace)
        assert state(given) == before
        patch.setattr(changes, "_undo", lambda: None)  # as when it is killed
        with pytest.raises(KeyboardInterrupt):
            add("bout", replace)
    assert ".flac" not in run("git", "add", "--all", "--dry-run")
    with pytest.raises(CallboxError, match="not finished"):
        run_stage("ingest", "marsh")
    (given / "birds/params.yaml").write_text((given / "birds/params.yaml").read_text() + "# Mine.\n")
    add("bout", replace)
    assert load_params().datasets["marsh"].level == "bout"
    assert "# Mine." in (given / "birds/params.yaml").read_text()


def test_replaced_recordings_go_though_dvc_made_them_read_only(add, given):
    """Windows refuses to delete those, and the next change would take them for its own old data."""
    add("call")
    add("bout", replace=True)
    assert not changes.CHANGE.exists()


@pytest.mark.parametrize(("name", "said"), [("Aux", "Windows"), ("com1", "Windows"), ("MARSH", "marsh")])
def test_a_name_must_make_a_folder_of_its_own_on_every_system(add, given, name, said):
    set_params(Path(), {"datasets.marsh": {"level": "call"}})
    with pytest.raises(CallboxError, match=said):
        add_dataset(name, {"level": "call"}, given / "audio", None, None, None, holdout=False, replace=True)


def test_two_adds_at_once_and_remove(add, given):
    options = ["--audio", given / "audio", "--annotations", given / "labels", "--level", "call"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda words: run("callbox", "add", *words, *options), [["one", "--holdout"], ["two"]]))
    assert set(load_params().datasets) == {"one", "two"}
    remove_dataset("one")
    assert (list(load_params().datasets), load_params().holdout) == (["two"], None)
    assert not list(given.glob("birds/data/recordings/one*")) and "one.dvc" not in run("git", "ls-files")
    with pytest.raises(CallboxError, match="no dataset one"):
        remove_dataset("one")


def test_a_damaged_stretch_is_no_silence_to_training(add, given):
    content = bytearray((given / "audio/a.flac").read_bytes())
    content[len(content) * 2 // 3] ^= 0xFF
    (given / "audio/a.flac").write_bytes(content)
    (given / "labels/a.txt").write_text("1\t2\n7\t9\n")
    add("call")
    for stage in (["ingest", "marsh"], ["spectrograms", "marsh"], ["clips"]):
        run_stage(*stage)
    clips = pd.read_parquet("data/clips/clips.parquet").query("recording == 'a.flac'").set_index("start_s")
    assert clips["use"][0] != "none" and set(clips["use"][[6, 7.5]]) == {"none"}


def test_ingest_follows_channels_and_takes_no_unread_file_for_silence(given):
    def ingested(**settings):
        return ingest(Dataset(level="call", **settings), given / "audio", given / "labels", None)

    assert ingested().recordings["channel"].tolist() == [1, 2]
    assert ingested(channel=2).annotations["recording"].tolist() == ["b.flac"]
    (given / "labels/b.txt").rename(given / "labels/b.mat")
    assert ingested().recordings["recording"].tolist() == ["a.flac"]
    with pytest.raises(CallboxError, match=r"b\.mat"):
        ingested(unlisted_silent=True)
