"""What `detect` keeps and refuses. A network that always finds one call stands in for a trained one."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import callbox
from callbox.core.image import Image
from callbox.inference import detector
from callbox.models import integrity
from callbox.models.metadata import Metadata

METADATA = Metadata(spectrogram=Image(), window_s=3, threshold=0.5, val_f1_iou50=1)


@pytest.fixture
def detect(tmp_path, monkeypatch):
    answer = np.array([[[40, 60, 30, 50, 0.9]]], np.float32)
    monkeypatch.setattr(detector, "open_model", lambda path: (lambda levels: answer, METADATA))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.onnx").touch()
    for seed, name in enumerate(["may/a.wav", "may/b.wav", "june/c.wav", "other/a.wav"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(name, np.random.default_rng(seed).normal(0, 0.1, 16000), 8000)
    return lambda *audio, **options: callbox.detect(audio, "model.onnx", "out", **options)


def found():
    return sorted(callbox.read_annotations("out").boxes["recording"].str[0])


@pytest.mark.parametrize("format", ["csv", "raven", "audacity", "json"])
def test_other_and_unplugged_recordings_keep_their_calls(detect, tmp_path, format):
    detect("may", format=format)
    assert len(detect("june", format=format).boxes) == 1 and found() == ["a", "b", "c"]
    (tmp_path / "may/b.wav").unlink()
    assert detect("may/a.wav", "may/b.wav", format=format).recordings["status"].tolist() == ["done", "failed"]
    assert found() == ["a", "b", "c"] and len(pd.read_csv("out/recordings.csv")) == 3


@pytest.mark.parametrize(("audio", "options"), [("june", {"conf": 0.2}), ("other", {})])
def test_results_that_cannot_stand_together_are_refused(detect, audio, options):
    detect("may")
    with pytest.raises(callbox.CallboxError, match="--overwrite"):
        detect(audio, **options)
    assert found() == ["a", "b"]
    detect(audio, overwrite=True, **options)
    assert found() == (["c"] if options else ["a", "b"])


def test_moved_and_renamed_recordings_count_once(detect, tmp_path):
    detect("may")
    (tmp_path / "may").rename("moved")
    detect("moved")
    detect("moved", "other")
    assert callbox.read_annotations("out").mentioned == ("moved/a.wav", "moved/b.wav", "other/a.wav")


def test_an_edited_table_stops_its_own_recording_alone(detect, tmp_path):
    detect("may", format="raven", channel=1)
    table = tmp_path / "out/a.Table.1.selections.txt"
    assert str(tmp_path / "may/a.wav") in table.read_text()
    table.write_text(edited := table.read_text().replace("\tcall", "\towl"))
    detect("june", format="raven", channel=1)
    with pytest.raises(callbox.CallboxError, match=table.name):
        detect("may", format="raven", channel=1)
    assert table.read_text() == edited


def test_a_cut_recording_is_partial_and_score_says_so(detect, tmp_path):
    (tmp_path / "may/a.wav").write_bytes((tmp_path / "may/a.wav").read_bytes()[:-8000])
    (tmp_path / "may/b.wav").write_bytes(b"RIFF")
    for _ in range(2):
        listed = detect("may").recordings
        assert listed["status"].tolist() == ["partial", "failed"] and listed["duration_s"][0] == 1.5
    detect("june")
    (tmp_path / "true.csv").write_text("file,start,end\na.wav,0.47,0.7\nb.wav,1,2\n")
    for path in ("out", "out/detections.csv"):
        scores = callbox.score(path, "true.csv")
        assert scores.recall_iou50 == 0.5
        failed, partial = (note for note in scores.notes if note.startswith("detect "))
        assert "failed on" in failed and "b.wav" in failed and "a.wav" in partial


@pytest.mark.parametrize("value", [np.nan, 0])
def test_a_network_that_cannot_answer_is_refused(tmp_path, value):
    with pytest.raises(callbox.CallboxError, match="weights are damaged"):
        integrity.check_answers(lambda levels: np.full((1, 9, 5), value), METADATA, tmp_path)
