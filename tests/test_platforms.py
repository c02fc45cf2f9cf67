"""What Windows and macOS do otherwise, as far as Linux can show it. The rules are in windows/."""

import multiprocessing
import runpy
import sys
from contextlib import nullcontext
from pathlib import PureWindowsPath

import numpy as np
import pytest
import torch
from projects import ROOT, run

from callbox.audio.folder import names_apart
from callbox.core.files import write_bytes
from callbox.core.image import Image
from callbox.core.outputs import Guard
from callbox.models.schedule import Pretrain, SplitterSchedule
from callbox.training import trainer
from callbox.training.pretraining import pretrain
from callbox.training.resuming import resume_folder
from callbox.training.splitter import train_splitter


@pytest.mark.parametrize("hold", [lambda path: path.open("rb"), lambda path: nullcontext(np.load(path, "r"))])
def test_the_suite_notices_a_file_that_goes_while_open_or_mapped(tmp_path, monkeypatch, hold):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PermissionError, match="is open or mapped"), resume_folder("a") as folder:
        np.save(folder / "frames.npy", np.zeros(8))
        held = hold(folder / "frames.npy")
    with held, pytest.raises(PermissionError):
        write_bytes(b"", folder / "frames.npy")
    del held
    write_bytes(b"", folder / "frames.npy")


def test_the_rules_reach_the_processes_that_tests_start(tmp_path):
    script = (
        "import multiprocessing, pathlib; from callbox.core.files import write_bytes\n"
        "print(multiprocessing.get_start_method()); file = open('a', 'w')\n"
        "try: write_bytes(b'', pathlib.Path('a'))\n"
        "except PermissionError: print('refused')"
    )
    assert run(sys.executable, "-c", script, cwd=tmp_path).split() == ["spawn", "refused"]


def test_a_spawned_worker_does_not_run_the_stage_again(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["stage.py", "train"])
    runpy.run_path(ROOT / "src/stage.py", run_name="__mp_main__")
    assert sys.argv == ["stage.py", "train"]


def test_results_are_made_in_a_folder_with_the_usual_permissions(tmp_path):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    guard = Guard(tmp_path / "out")
    guard.check(["a.csv"])
    with guard.staging() as staging:
        assert staging.stat().st_mode == guard.folder.stat().st_mode
    assert list(tmp_path.rglob("*")) == [guard.folder]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ([r"E:\cards\1\a.WAV", r"e:\Cards\2\a.WAV"], ["1/a.WAV", "2/a.WAV"]),
        ([r"E:\a.WAV", r"F:\a.WAV", r"\\nas\birds\a.WAV"], ["E/a.WAV", "F/a.WAV", "nas/birds/a.WAV"]),
    ],
)
def test_recordings_of_one_name_on_several_drives_stay_apart(paths, names):
    assert names_apart([PureWindowsPath(path) for path in paths]) == names


def detector(folder):
    return pretrain(Pretrain(minutes=0.5, epochs=1), "swift", Image(), folder)


def splitter(folder):
    return train_splitter(SplitterSchedule(scenes=4, epochs=1, steps=1), folder)


@pytest.mark.parametrize("train", [detector, splitter])
def test_spawned_workers_give_the_same_model_and_let_go_of_its_files(tmp_path, monkeypatch, train):
    """Only a GPU gets workers, so the CPU is given one here."""
    monkeypatch.chdir(tmp_path)
    with resume_folder("alone") as folder:
        alone = train(folder).state_dict()

    loader, workers = trainer.DataLoader, []

    def with_a_worker(*arguments, **options):
        return loader(*arguments, **options | {"num_workers": 1, "persistent_workers": True})

    monkeypatch.setattr(trainer, "DataLoader", with_a_worker)
    monkeypatch.setattr(
        trainer.Trainer, "final_eval", lambda _: workers.extend(multiprocessing.active_children())
    )
    with resume_folder("helped") as folder:
        helped = train(folder).state_dict()
        assert [(type(one).__name__, one.is_alive()) for one in workers] == [("Process", False)]
    assert all(torch.equal(alone[name], helped[name]) for name in alone)
