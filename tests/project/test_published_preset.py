"""Fetching, and the published preset."""

import pytest
import soundfile
import torch
from projects import run, set_params, summary
from servers import zenodo, zipped

import callbox
from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.datasets.settings import SimulatedSite
from callbox.datasets.simulate.sites import write_site
from callbox.inference.detector import Detector
from callbox.models.network import transfer
from callbox.models.network.checkpoint import load_checkpoint
from callbox.project.presets import ZENODO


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


def published_record(name, level, folder):
    """A simulated site with the files and columns of the published ones."""
    write_site(name, SimulatedSite(labels=level, recordings=3, seconds=4.5, species=3), 0, folder)
    audio = {}
    for path in sorted((folder / "audio").iterdir()):
        soundfile.write(folder / "a.flac", *soundfile.read(path))
        audio[f"{path.stem}.flac"] = (folder / "a.flac").read_bytes()
    boxes = callbox.read_annotations(folder / "annotations").boxes.iloc[:, :6]
    boxes["recording"] = boxes["recording"].str.replace(r"\..*", ".flac", regex=True)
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
    records = {
        record: published_record(name, level, tmp_path / name) for name, (record, level) in ZENODO.items()
    }
    project = tmp_path / "project"
    run("callbox", "init", project, "--preset", "published")
    with zenodo(records, [429]) as server:
        tiny = {"train.init": str(coco), "train.epochs": 1, "train.teacher_epochs": 1, "train.batch": 4}
        set_params(project, {"fetch.server": server.url, **tiny})
        run("dvc", "repro", cwd=project)
    return project


def test_the_published_preset_end_to_end(published_project):
    project = published_project
    assert list(summary(project)) == ["calls", "human", "round1", "round2"]
    metadata = Detector.open(project / "models/release/model.onnx").metadata
    assert (metadata.spectrogram, metadata.window_s) == (
        Image(bands=256, fft=2048, window="flattop", colours="inferno"),
        3,
    )
    network = load_checkpoint(project / "models/release/model.pt")[0]
    assert sum(weights.numel() for weights in network.parameters()) == pytest.approx(9.4e6, rel=0.01)
