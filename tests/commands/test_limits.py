"""Past a limit or on a full disk: a quick and clear refusal that leaves nothing half-written."""

import io
import resource
import shutil
import struct
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from projects import ENVIRONMENT, copy_of, run, set_params
from servers import zenodo

import callbox
from callbox.core.geometry import EDGES
from callbox.datasets.limits import MAX_ANNOTATIONS
from callbox.inference.detector import Detector
from callbox.inference.fusion import fuse
from callbox.project.presets import params_yaml

CAPS = {resource.RLIMIT_DATA: 2_000_000_000, resource.RLIMIT_CPU: 20}


def refused(*command, cwd, caps=CAPS):
    """The system would kill the process at a cap, and it would then say nothing."""

    def cap():
        for kind, most in caps.items():
            resource.setrlimit(kind, (most, most))

    words = ["callbox", *map(str, command)]
    done = subprocess.run(words, cwd=cwd, env=ENVIRONMENT, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def test_tables_past_a_limit(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(5 << 30)
    (tmp_path / "wide.csv").write_text("start,end" + ",x" * 100_000 + "\n1,2" + ",0" * 100_000)
    (tmp_path / "deep.json").write_text('{"annotations": [{"a": ' + "[" * 1_000_000 + "]" * 1_000_000 + "}]}")
    for name in ("huge.csv", "wide.csv", "deep.json"):
        said = refused("convert", name, cwd=tmp_path)
        assert name in said and "limit of" in said


def test_an_archive_past_the_limit(tmp_path):
    """A few hundred bytes that claim 3 TB."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("a.flac", b"")
        archive.filelist[0].file_size = 3 * 10**12
    with zenodo({1: {"annotations.csv": b"", "soundscape_data.zip": content.getvalue()}}) as server:
        (tmp_path / "params.yaml").write_text(params_yaml("demo"))
        set_params(tmp_path, {"fetch": {"server": server.url, "records": {"far": 1}}})
        assert "more than 2 TB" in refused("stage", "fetch", "far", cwd=tmp_path)


def test_a_sample_rate_past_the_limit(model, tmp_path):
    header = struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 236, b"WAVEfmt ", 16, 1, 1, 1, 2, 2, 16, b"data", 200)
    (tmp_path / "slow.wav").write_bytes(header + bytes(200))
    assert "rate of 1 Hz is outside" in refused(
        "detect", "slow.wav", "--model", model, "-o", "out", cwd=tmp_path
    )


def test_boxes_in_a_clip_past_the_limit(sites, model, tmp_path):
    (tmp_path / "a.csv").write_text("file,start,end\n" + "marsh_001,0,8\n" * 200_000)
    audio = ["--audio", sites / "marsh/audio"]
    run("callbox", "init", "project", cwd=tmp_path)
    for command, cwd in [
        (["score", "a.csv", "a.csv"], tmp_path),
        (["refine", "a.csv", *audio, "--model", model, "-o", "out.csv"], tmp_path),
        (["add", "a", *audio, "--annotations", "../a.csv", "--level", "bout"], tmp_path / "project"),
    ]:
        assert "a.csv, row 2: 200,000 boxes" in refused(*command, cwd=cwd)
    boxes = pd.DataFrame([[0, 0, 1, 1000, 2000]] * 501, columns=["clip", *EDGES])
    with pytest.raises(callbox.CallboxError, match="human has 501 boxes in clip 0"):
        callbox.apply_rule(boxes.assign(annotation_s=1), boxes.assign(confidence=1))


def test_a_dense_chorus_at_the_limit_loses_no_box(model, tmp_path):
    pixels = np.array([[x, x + 9, y, y + 5, 0.9] for x in range(0, 250, 10) for y in range(0, 120, 6)])
    detector = Detector(lambda levels: pixels[None], Detector.open(model).metadata)
    found = fuse(detector.in_windows([np.zeros((256, 128), np.uint8)], 3, 0.5), 0.5)[0]
    assert len(found) == len(pixels) == MAX_ANNOTATIONS

    calls = pd.DataFrame(found, columns=[*EDGES, "confidence"]).assign(clip=0)
    bout = pd.DataFrame([[0, 0, 3, 0, 16000, 3]], columns=["clip", *EDGES, "annotation_s"])
    assert len(callbox.apply_rule(bout, calls).boxes) == MAX_ANNOTATIONS
    calls.assign(recording="a.wav").to_csv(tmp_path / "a.csv", index=False)
    assert callbox.score(tmp_path / "a.csv", tmp_path / "a.csv")["f1_iou75"] == 1


@pytest.mark.parametrize(
    ("stage", "output"),
    [
        ("simulate marsh", "data/recordings/marsh"),
        ("spectrograms marsh", "data/spectrograms/marsh"),
        ("propose round1", "data/proposals/round1.parquet"),
        ("train round1", "models/round1"),
        ("report", "report.html"),
    ],
)
def test_a_stage_that_cannot_write_leaves_nothing(project, tmp_path, stage, output):
    """A cap on the size of files stands in for a full disk."""
    copy = copy_of(project, tmp_path)
    shutil.move(copy / output, tmp_path / "gone")
    said = refused("stage", *stage.split(), cwd=copy, caps={resource.RLIMIT_FSIZE: 3000})
    assert "File too large" in said
    assert (
        not [path for path in copy.glob(f"{output}*/**/*") if path.is_file()]
        and not (copy / output).is_file()
    )
    assert not list(copy.rglob("*.partial"))


def test_detect_that_cannot_write_keeps_the_last_result(sites, model, tmp_path):
    callbox.detect(sites / "summit/audio", model, tmp_path)
    before = (tmp_path / "detections.csv").read_bytes()
    command = ["detect", sites / "summit/audio", "--model", model, "-o", ".", "--conf", 0.001]
    assert "Error" in refused(*command, cwd=tmp_path, caps={resource.RLIMIT_FSIZE: 30_000})
    assert (tmp_path / "detections.csv").read_bytes() == before
    after = callbox.detect(sites / "summit/audio", model, tmp_path, conf=0.001).boxes
    assert after.equals(callbox.detect(sites / "summit/audio", model, conf=0.001).boxes)
