"""Fetching, and the published preset."""

import re

import pandas as pd
import pytest
import soundfile
import torch
from projects import run, set_params, summary
from ruamel.yaml import YAML
from servers import zenodo, zipped

import callbox
from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.datasets.settings import SimulatedSite
from callbox.datasets.simulate.sites import write_site
from callbox.datasets.splits import MINUTE_FRAMES, Splits, split_spans
from callbox.inference.detector import Detector
from callbox.models.network import transfer
from callbox.models.network.checkpoint import load_checkpoint
from callbox.project.presets import ZENODO, params_yaml


@pytest.fixture(scope="module")
def coco(tmp_path_factory):
    """A checkpoint laid out as ultralytics' COCO one: 80 classes, in half precision."""
    from ultralytics.nn.tasks import DetectionModel

    path = tmp_path_factory.mktemp("it's here") / "yolo11s.pt"
    torch.save({"model": DetectionModel("yolo11s.yaml", verbose=False).half(), "ema": None}, path)
    return path


def test_coco_weights_load_or_fail_clearly(coco, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zenodo({1: {"w.pt": coco.read_bytes()}}) as server:
        monkeypatch.setattr(transfer, "COCO_URL", f"{server.url}/api/records/2")
        with pytest.raises(CallboxError, match=r"HTTP 404.*train.init"):
            transfer.coco_weights()
        monkeypatch.setattr(transfer, "COCO_URL", f"{server.url}/api/records/1/files/w.pt/content")
        ours = transfer.transfer(transfer.coco_weights(), "yolo11s", Image(colours="inferno")).state_dict()
    theirs = load_checkpoint(coco)[0].state_dict()
    assert all(
        torch.equal(ours[key], theirs[key]) for key in ("model.0.conv.weight", "model.22.cv2.conv.weight")
    )
    with pytest.raises(CallboxError, match="not a yolo11s network"):
        transfer.transfer(model.with_suffix(".pt"), "yolo11s", Image(colours="inferno"))


def test_the_preset_splits_even_the_dataset_with_most_recordings_by_minute():
    index = pd.DataFrame({"recording": map(str, range(635)), "row": 0, "frames": 5 * MINUTE_FRAMES})
    spans = split_spans(index, Splits(**YAML(typ="safe").load(params_yaml("published"))["splits"]))
    assert spans["frames"].tolist() == [MINUTE_FRAMES] * 635 * 5
    shares = spans["split"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"train": 0.7, "val": 0.15, "test": 0.15}, abs=0.02)


def published_record(name, level, folder):
    """A simulated site with the files and columns of the published ones, and with their faults."""
    write_site(name, SimulatedSite(labels=level, recordings=3, seconds=4.5, species=3), 0, folder)
    audio = {}
    for path in sorted((folder / "audio").iterdir()):
        soundfile.write(folder / "a.flac", *soundfile.read(path))
        audio[f"{path.stem}.flac"] = (folder / "a.flac").read_bytes()
    boxes = callbox.read_annotations(folder / "annotations").boxes.iloc[:, :6]
    boxes["recording"] = boxes["recording"].str.replace(r"\..*", ".flac", regex=True)
    last = max(audio)
    audio[last] = audio[last][:-9000] + bytes(1500) + audio[last][-7500:]
    boxes.loc[len(boxes)] = [min(audio), 4.2, 6.0, 2000, 4000, "????"]
    header = [
        "Filename",
        "Start Time (s)",
        "End Time (s)",
        "Low Freq (Hz)",
        "High Freq (Hz)",
        "Species eBird Code",
    ]
    return {
        "annotations.csv": boxes.round(1).to_csv(index=False, header=header).encode(),
        "soundscape_data.zip": zipped(audio),
    }


@pytest.fixture
def published_project(coco, tmp_path):
    """The project, and what `dvc repro` said."""
    records = {
        record: published_record(name, level, tmp_path / name) for name, (record, level) in ZENODO.items()
    }
    project = tmp_path / "project"
    run("callbox", "init", project, "--preset", "published")
    with zenodo(records, [429]) as server:
        tiny = {"train.init": str(coco), "train.epochs": 1, "train.teacher_epochs": 1, "train.batch": 4}
        set_params(project, {"fetch.server": server.url, **tiny})
        return project, run("dvc", "repro", cwd=project)


def test_the_published_preset_end_to_end(published_project):
    project, said = published_project
    for name in ZENODO:
        assert re.search(rf"{name}: fetched.\n(  .*\n)*  Boxes trimmed to the end of their audio: 1\.", said)
        assert re.search(rf"{name}: \S+ is damaged, and \d of its clips neither train nor validate", said)
    assert "calls: training on cpu" in said and "Device: cpu" in said
    assert list(summary(project)) == ["calls", "human", "round1", "round2"]
    metadata = Detector.open(project / "models/release/model.onnx").metadata
    assert (metadata.spectrogram, metadata.window_s) == (
        Image(bands=256, fft=2048, window="flattop", colours="inferno"),
        3,
    )
    network = load_checkpoint(project / "models/release/model.pt")[0]
    assert sum(weights.numel() for weights in network.parameters()) == pytest.approx(9.4e6, rel=0.01)
