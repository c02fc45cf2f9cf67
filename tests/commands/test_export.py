import json
import sys

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import soundfile
from projects import run
from songs import RATE, record, series

import callbox
from callbox.commands.clock import start_time
from callbox.commands.detect_folder import calls_table
from callbox.core.geometry import EDGES
from callbox.core.image import Image

CALLS = series(0.5, 0.4, 4).assign(label=["wren", "Wren", "../=owl", ""], review=["", "", "", "doubtful"])
TRAIN = """
import callbox.models.network  # which only keeps ultralytics offline
from ultralytics import YOLO
from ultralytics.data import utils
from ultralytics.data.converter import convert_coco

utils.check_font = lambda font: None  # it would download one, for its plots
convert_coco("out/annotations", "converted", cls91to80=False)
model = YOLO("yolo11n.yaml")
model.train(data="out/data.yaml", epochs=1, imgsz=64, workers=0, amp=False, plots=False, project="runs")
loaders = model.trainer.train_loader, model.trainer.test_loader
print("boxes:", sum(len(image["cls"]) for loader in loaders for image in loader.dataset.labels))
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.wav", "b.wav"):
        record(tmp_path, CALLS, 4.5, name)
    pd.concat(
        [CALLS, CALLS.assign(recording="b.wav", review="rejected")[:1], CALLS[1:2].assign(recording="b.wav")]
    ).to_csv("calls.csv", index=False)
    return tmp_path


def test_yolo_boxes_lie_on_the_calls_and_doubt_is_silent(site):
    result = callbox.export("calls.csv", "yolo", "out", "audio")
    index = pd.read_csv("out/index.csv")
    assert result.files == len(index) and index.groupby("recording")["split"].nunique().max() == 1
    assert set(index["split"]) == {"train", "val"}
    clip = index.query("recording == 'a.wav' and start_s == 1.5").iloc[0]
    levels = np.asarray(PIL.Image.open(site / "out" / clip["image"]))
    rows = np.loadtxt(site / "out" / clip["image"].replace("images", "labels").replace("png", "txt"))
    centre, size = rows[:, 1:3] * [256, 128], rows[:, 3:] * [256, 128]
    pixels = np.hstack([centre - size / 2, centre + size / 2])[:, [0, 2, 1, 3]]
    shift = [1.5, 1.5, 0, 0]
    assert Image().from_pixels(pixels) + shift == pytest.approx(CALLS[EDGES][1:3].to_numpy(), rel=1e-4)
    regions = Image().to_pixels(CALLS[EDGES][1:].to_numpy() - shift).astype(int)
    loudest = [levels[top:bottom, left:right].max() for left, right, top, bottom in regions]
    assert levels.shape == (128, 256) and min(loudest[:2]) > 150 and loudest[2] == 0


def test_stock_ultralytics_trains_on_the_export(site, watch):
    said = run(
        "callbox", "export", "calls.csv", "--to", "coco", "-o", "out", "--audio", "audio", "--by-label"
    )
    trained = run(sys.executable, "-c", TRAIN, env=watch)
    assert "with 7 boxes" in said and "boxes: 7" in trained
    for labels in (site / "out/labels").glob("*/*.txt"):
        converted = site / "converted" / labels.relative_to(site / "out")
        assert np.loadtxt(converted) == pytest.approx(np.loadtxt(labels), abs=1e-4)
    categories = json.loads((site / "out/annotations/instances_val.json").read_text())["categories"]
    assert [category["name"] for category in categories] == ["../=owl", "Wren", "wren"]


def test_clips_hold_the_calls_own_samples_in_a_folder_for_each_label(site):
    assert callbox.export("calls.csv", "clips", "out", "audio", doubtful=True, pad_s=0.75).files == 5
    index = pd.read_csv("out/index.csv")
    assert {path.name for path in (site / "out").glob("*/")} == {"Wren", "wren~2", "____owl", "unlabelled"}
    for call in index.itertuples():
        whole, (samples, rate) = (
            soundfile.read(f"audio/{call.recording}")[0],
            soundfile.read(f"out/{call.file}"),
        )
        first, stop = max(round((call.start_s - 0.75) * RATE), 0), round((call.end_s + 0.75) * RATE)
        assert rate == RATE and np.array_equal(samples, whole[first:stop])

    assert (
        callbox.export("calls.csv", "clips", "out", "audio").files == 4 == len(list(site.glob("out/*/*.wav")))
    )
    (site / "out" / index["file"][0]).write_bytes(b"mine")
    for out, message in [("out", "will not overwrite"), ("audio/clips", "mix with the input")]:
        with pytest.raises(callbox.CallboxError, match=message):
            callbox.export("calls.csv", "clips", out, "audio", overwrite=True)


def test_clips_far_apart_in_a_long_recording(tmp_path):
    sound = np.random.default_rng(0).integers(-9000, 9000, (8000 * 200, 2), dtype=np.int16)
    soundfile.write(tmp_path / "a.flac", sound, 8000)
    times = [(150, 151), (1, 60), (2, 3), (199.5, 200), (70, 70.1)]
    (tmp_path / "a.csv").write_text("start,end\n" + "".join(f"{a},{b}\n" for a, b in times))
    callbox.export(tmp_path / "a.csv", "clips", tmp_path / "out", tmp_path / "a.flac", channel=2)
    for file, (start_s, end_s) in zip(pd.read_csv(tmp_path / "out/index.csv")["file"], times, strict=True):
        samples = soundfile.read(tmp_path / "out" / file, dtype="int16")[0]
        assert np.array_equal(samples, sound[round(start_s * 8000) : round(end_s * 8000), 1])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("site/20240501_053000.WAV", "2024-05-01 05:30:00"),
        ("24F319046037A1B2_20240501_053000.WAV", "2024-05-01 05:30:00"),
        ("20240501_053000_250.WAV", "2024-05-01 05:30:00.250000"),
        ("5E90A4D4.WAV", "2020-04-10 16:54:44"),
        ("S4A01234_20240501_053000.wav", "2024-05-01 05:30:00"),
        ("MARSH_0+1_20240501$053000.wav", "2024-05-01 05:30:00"),
        ("20240501_053000T.WAV", "None"),
        ("20241301_053000.wav", "None"),
        ("20240501_053000/a.wav", "None"),
        ("58000123.wav", "None"),
    ],
)
def test_a_start_is_read_from_the_files_name(name, start):
    assert str(start_time(name)) == start


def test_detections_get_clock_times_that_read_back_as_text(tmp_path):
    names, found = ["20231231_235959.WAV", "b.wav"], np.array([[1.2346, 2, 100, 900, 0.5]])
    assert "clock_time" not in calls_table(names, lambda _: found, {})
    table = calls_table(names, lambda _: found, {names[0]: start_time(names[0])})
    for format in ("csv", "raven", "json"):
        callbox.write_annotations(table, format, tmp_path / format)
        boxes = callbox.read_annotations(tmp_path / format).boxes
        assert boxes["clock_time"].tolist() == ["2024-01-01T00:00:00.235", ""] and set(boxes["start_s"]) == {
            1.2346
        }
