"""The networks, and what turns spectrogram levels into their input."""

from pathlib import Path

import torch
from torch import nn
from ultralytics.nn.tasks import DetectionModel, yaml_model_load

from callbox.core.image import Image

DEFINITIONS = {
    "swift": str(Path(__file__).with_name("swift.yaml")),
    "compact": str(Path(__file__).with_name("compact.yaml")),
    "yolo11s": "yolo11s.yaml",
}


def build(network: str, image: Image, kind: type[DetectionModel] = DetectionModel) -> DetectionModel:
    """A network with random weights."""
    definition = yaml_model_load(DEFINITIONS[network])
    del definition["yaml_file"]  # a path of this machine, which a checkpoint would keep
    model = kind(definition, ch=1 if image.colours == "grey" else 3, nc=1, verbose=False)
    model.names = {0: "call"}
    return model


def frame_width(model: DetectionModel) -> float:
    """A frame's width in the network's pixels, which are a band high: to ultralytics, cells are square."""
    bands, frames = next(layer for layer in model.modules() if isinstance(layer, nn.Conv2d)).stride
    return bands / frames


def half_precision(device: torch.device) -> torch.dtype | None:
    """The half-size type that the hardware computes in, if any."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if device.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else None
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else None


class Painter(nn.Module):
    """From uint8 levels (batch, frames, bands) to images (batch, colours, bands, frames)."""

    palette: torch.Tensor | None

    def __init__(self, image: Image):
        super().__init__()
        palette = None
        if image.colours != "grey":
            from matplotlib import colormaps

            palette = torch.tensor(colormaps[image.colours](range(256))[:, :3], dtype=torch.float32)
        self.register_buffer("palette", palette)

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        levels = levels.transpose(1, 2)
        if self.palette is None:
            return levels.unsqueeze(1).float() * (1 / 255)
        return self.palette[levels.long()].permute(0, 3, 1, 2)


class Inference(nn.Module):
    """A network in evaluation mode with the input and output of `metadata.Network`."""

    def __init__(self, model: DetectionModel, image: Image):
        super().__init__()
        self.model, self.paint, self.frame_width = model, Painter(image), frame_width(model)

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        x, y, width, height, confidence = self.model(self.paint(levels))[0].unbind(1)
        x, width = x / self.frame_width, width / self.frame_width
        return torch.stack([x - width / 2, x + width / 2, y - height / 2, y + height / 2, confidence], 2)
