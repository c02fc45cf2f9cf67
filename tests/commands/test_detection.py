import itertools
import json
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from projects import copy_source, edit, run, summary

import callbox
from callbox.annotations.output import Output
from callbox.commands import detect_folder
from callbox.commands.journal import open_journal
from callbox.core import cluster
from callbox.core.geometry import EDGES
from callbox.inference import recording
from callbox.inference.detector import Detector


@pytest.fixture
def audio(sites, tmp_path):
    return shutil.copytree(sites / "summit" / "audio", tmp_path / "audio", copy_function=shutil.copyfile)


@pytest.fixture
def opened(monkeypatch):
    """The names of the recordings that detect has decoded."""
    names, real = [], recording.open_recording
    monkeypatch.setattr(
        recording, "open_recording", lambda path, channel: names.append(path.name) or real(path, channel)
    )
    return names


def test_the_pipeline_scores_what_detect_writes(project, sites, model, tmp_path):
    run("callbox", "detect", sites / "summit/audio", "--model", model, "-o", tmp_path)
    assert (
        (tmp_path / "detections.csv")
        .read_text()
        .startswith("recording,start_s,end_s,low_hz,high_hz,label,confidence\n")
    )
    scores = json.loads(
        run("callbox", "score", tmp_path / "detections.csv", sites / "summit/annotations", "--json")
    )
    assert round(scores["f1_all_iou50"], 4) == summary(project)["calls"]["f1_at_val_threshold"] > 0
    counts = pd.read_parquet(project / "data/scores/calls/recordings.parquet")
    assert (
        pd.read_csv(tmp_path / "recordings.csv")["detections"].tolist()
        == counts["detections_f1_at_val_threshold"].tolist()
    )


def test_onnx_gives_the_boxes_of_the_pt_within_a_pixel(audio, model):
    a, b = (callbox.detect(audio, path, conf=0.1).boxes for path in (model, model.with_suffix(".pt")))
    image = Detector.open(model).metadata.spectrogram
    assert len(a) == len(b) > 10
    assert np.abs(image.to_pixels(a[EDGES].to_numpy()) - image.to_pixels(b[EDGES].to_numpy())).max() < 1


def test_ultralytics_opens_the_pt(model):
    import callbox.models.network  # noqa: F401, I001
    from ultralytics import YOLO

    assert YOLO(model.with_suffix(".pt")).names == {0: "call"}


@pytest.mark.parametrize("format", ["raven", "audacity", "json"])
def test_each_format_holds_the_same_boxes(audio, model, tmp_path, format):
    soundfile.write(audio / "silence.wav", np.zeros(8000), 8000)
    callbox.detect(audio, model, tmp_path / "out")  # whose table must not stay behind
    result = callbox.detect(audio, model, tmp_path / "out", format=format)
    read = callbox.read_annotations(tmp_path / "out")
    assert read.boxes[EDGES].to_numpy() == pytest.approx(result.boxes[EDGES].to_numpy())
    assert format == "json" or len(read.mentioned) == 7
    assert result.recordings.set_index("recording").loc["silence.wav", ["status", "detections"]].tolist() == [
        "done",
        0,
    ]


@pytest.mark.parametrize("format", ["csv", "raven", "audacity", "json"])
def test_writing_in_parts_gives_the_same_files(audio, model, tmp_path, format, monkeypatch):
    for name in ("a", "z"):
        soundfile.write(audio / f"{name}.wav", np.zeros(8000), 8000)
    result = callbox.detect(audio, model)
    whole = tmp_path / "whole" / (f"detections.{format}" if format in {"csv", "json"} else "")
    paths = {name: audio / name for name in result.recordings["recording"]}
    files = Output(whole).write(result.boxes, format, paths, paths=paths)
    monkeypatch.setattr(detect_folder, "PART_BOXES", 1)
    assert callbox.detect(audio, model, tmp_path / "parts", format=format, return_boxes=False).boxes.empty
    assert all((tmp_path / "parts" / file.name).read_bytes() == file.read_bytes() for file in files)


def test_a_long_recording_gives_its_parts_calls_on_any_number_of_cores(audio, model, tmp_path, monkeypatch):
    part, rate = soundfile.read(min(audio.iterdir()))
    soundfile.write(tmp_path / "long.wav", np.tile(part, 10), rate)
    found = []
    for cores in (1, 4):
        monkeypatch.setattr(cluster, "cores", lambda cores=cores: cores)
        found.append(callbox.detect(tmp_path / "long.wav", model).boxes)
    assert found[0].equals(found[1]) and found[0]["end_s"].max() <= 140
    per_part = np.bincount((found[0]["start_s"] // 14).astype(int))
    assert per_part == pytest.approx(
        [len(callbox.detect(min(audio.iterdir()), model).boxes)] * 10, rel=0.4, abs=2
    )


def test_a_phrase_gap_joins_calls(audio, model):
    assert (
        0 < len(callbox.detect(audio, model, phrase_gap_s=2).boxes) < len(callbox.detect(audio, model).boxes)
    )


def test_a_bad_recording_is_named_and_the_others_finish(audio, model, tmp_path):
    (audio / "=broken.wav").write_bytes(b"RIFF")
    assert "=broken.wav" in run(
        "callbox", "detect", audio, "--model", model, "-o", tmp_path / "out", ok=False
    )
    listed = pd.read_csv(tmp_path / "out/recordings.csv")
    assert listed["status"].tolist() == ["failed"] + ["done"] * 6 and listed["recording"][0] == "'=broken.wav"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_file_names_in_an_old_encoding_and_missing_files(audio, model, tmp_path):
    min(audio.iterdir()).rename(audio / os.fsdecode(b"M\xf6we.wav"))
    (audio / os.fsdecode(b"Kr\xe4he.wav")).touch()
    listed = callbox.detect([audio, tmp_path / "gone.wav"], model, tmp_path / "out").recordings
    assert listed[["recording", "status"]][:3].to_numpy().tolist() == [
        ["Kr%E4he.wav", "failed"],
        ["M%F6we.wav", "done"],
        ["gone.wav", "failed"],
    ]


def test_it_resumes_and_never_serves_what_has_changed(audio, model, project, tmp_path, opened, monkeypatch):
    out, whole = tmp_path / "out", callbox.detect(audio, model).boxes
    real, calls = recording.fuse, itertools.count(1)

    def interrupted(*arguments):
        if next(calls) > 3:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recording, "fuse", interrupted)
        callbox.detect(audio, model, out)
    assert not (out / "detections.csv").exists()

    def decoded(*arguments, **options):
        opened.clear()
        return callbox.detect(audio, *arguments, out, **options).boxes, sorted(opened)

    boxes, names = decoded(model)
    assert boxes.equals(whole) and len(names) == 3
    assert decoded(model)[1] == []

    # Rewritten in place, with its size and modification time as they were.
    path = min(audio.iterdir())
    before = path.stat()
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert decoded(model)[1] == [path.name]
    assert (
        len(decoded(model, conf=0.02)[1])
        == len(decoded(project / "models/human/model.onnx", conf=0.02)[1])
        == 6
    )


def test_other_code_detects_anew(audio, model, tmp_path):
    source, table = copy_source(tmp_path / "src"), tmp_path / "out/detections.csv"

    def detected():
        run("callbox", "detect", audio, "--model", model, "-o", table.parent, env={"PYTHONPATH": str(source)})
        return table.read_text()

    before = detected()
    edit(source / "callbox/inference/fusion.py", "calls[:, :2].round(6)", "calls[:, :2].round(2)")
    assert detected() != before


def test_it_never_overwrites_a_users_labels(audio, model):
    own = min(audio.iterdir()).with_suffix(".txt")
    own.write_text("1\t2\tmine\n")
    with pytest.raises(callbox.CallboxError, match=own.name):
        callbox.detect(audio, model, audio, format="audacity")
    assert own.read_text() == "1\t2\tmine\n"


def test_two_runs_cannot_share_a_folder(audio, model, tmp_path):
    with open_journal(tmp_path / "out"):
        assert "Another" in run(
            "callbox", "detect", audio, "--model", model, "-o", tmp_path / "out", ok=False
        )


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("suffix", [".onnx", ".pt"])
def test_one_changed_byte_of_the_weights_is_refused(audio, model, tmp_path, suffix):
    content = bytearray(model.with_suffix(suffix).read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / f"model{suffix}").write_bytes(content)
    with pytest.raises(callbox.CallboxError, match="not a callbox model"):
        callbox.detect(audio, tmp_path / f"model{suffix}")


def test_other_files_are_no_models_and_run_no_code(audio, model, tmp_path):
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "code.pt")
    torch.save({"weights": torch.zeros(1)}, tmp_path / "other.pt")
    (tmp_path / "text.onnx").write_text("hello")
    (tmp_path / "empty.pt").touch()
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:5000])
    (tmp_path / "bare.onnx").write_bytes(model.read_bytes().replace(b"callbox", b"another"))
    for name in ("code.pt", "other.pt", "text.onnx", "empty.pt", "cut.onnx", "bare.onnx"):
        with pytest.raises(callbox.CallboxError, match=f"{name} is not a callbox model"):
            callbox.detect(audio, tmp_path / name)
    assert not (tmp_path / "ran").exists()
    (tmp_path / "later.onnx").write_bytes(model.read_bytes().replace(b'"format":1', b'"format":9'))
    with pytest.raises(callbox.CallboxError, match="upgrade callbox"):
        callbox.detect(audio, tmp_path / "later.onnx")
