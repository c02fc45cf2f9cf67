"""Starting from someone's weights: COCO's, or any checkpoint of the same network."""

from pathlib import Path

import torch
from ultralytics.nn.tasks import DetectionModel

from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.core.paths import DOWNLOADS
from callbox.datasets.download import download
from callbox.models.network.checkpoint import load_checkpoint
from callbox.models.network.model import build

COCO_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo11s.pt"
# The layers that depend on the number of classes or colours are all that may differ.
MIN_TRANSFERRED = 0.9


def coco_weights() -> Path:
    path = DOWNLOADS / "yolo11s.pt"
    try:
        download(COCO_URL, path)
    except CallboxError as error:
        raise CallboxError(f"{error}. Fetch the file yourself and set train.init to its path") from None
    return path


def transfer(path: Path, network: str, image: Image) -> DetectionModel:
    """Our network with the checkpoint's weights. It fails sooner than train on random ones."""
    source = load_checkpoint(path)[0].state_dict()
    torch.manual_seed(0)  # for the layers that stay random
    model = build(network, image)
    own = model.state_dict()
    fitting = {key: value for key, value in source.items() if key in own and own[key].shape == value.shape}
    if len(fitting) < MIN_TRANSFERRED * len(own):
        raise CallboxError(
            f"{path} is not a {network} network: only {len(fitting)} of {len(own)} tensors fit"
        )
    model.load_state_dict(fitting, strict=False)
    return model
