"""The splitter's network. One bird makes one call at a time, so it finds calls in time, then their bands.

Images have shape (batch, channels, time, bands) and are channels-last in memory, so that `_last` and
`_first` copy nothing.
"""

import copy
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from callbox.core.image import CLIP_FRAMES
from callbox.models.metadata import KEY, not_a_model
from callbox.models.network.checkpoint import export, read_checkpoint, save_onnx, save_torch
from callbox.models.prompts import (
    CELL,
    INPUTS,
    LOWEST_CONFIDENCE,
    OUTPUTS,
    REACH_FRAMES,
    SUMMARY_SHAPE,
    SplitterMetadata,
)
from callbox.spectrograms.zoom import CALL_FRAMES, IMAGE

DISTANCES = REACH_FRAMES // CELL + 1  # from a cell to an edge, as ultralytics' reg_max
EDGE_BINS = 64  # for a box's top and bottom
ROWS = SUMMARY_SHAPE[0]
WIDTH = 96


def _last(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1)


def _first(image: Tensor) -> Tensor:
    return image.permute(0, 3, 1, 2)


def _conv(
    channels: int, out: int, size: tuple[int, int] = (1, 1), dilation: int = 1, halve: bool = False
) -> nn.Sequential:
    """`dilation` applies to the kernel's longer side, and `halve` to the bands."""
    steps = (dilation, 1) if size[0] > 1 else (1, dilation)
    padding = (size[0] // 2 * steps[0], size[1] // 2 * steps[1])
    conv = nn.Conv2d(channels, out, size, (1, 1 + halve), padding, steps, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(out), nn.ReLU(inplace=True))


class _Residual(nn.Sequential):
    def forward(self, image: Tensor) -> Tensor:
        return image + super().forward(image)


class _Attention(nn.Module):
    """Lets each cell compare itself with all others: the calls of a bout resemble each other."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.mix = _conv(WIDTH, 3 * 64)[:2], _conv(64, WIDTH)[:2]
        nn.init.constant_(self.mix.get_parameter("1.weight"), 0.2)

    def forward(self, cells: Tensor) -> Tensor:
        batch = cells.shape[0]
        query, key, value = _last(self.project(cells)).reshape(batch, -1, 3, 2, 32).permute(2, 0, 3, 1, 4)
        found = (query @ key.transpose(2, 3) * 32**-0.5).softmax(-1) @ value
        return cells + self.mix(_first(found.transpose(1, 2).reshape(batch, 1, -1, 64)))


class SplitterNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 32, CELL + 2, CELL, 1, bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(inplace=True),
            _conv(32, 48, (3, 3), halve=True),
        )
        self.prompt = nn.Linear(2, 48, bias=False)
        self.shapes = _Residual(_conv(48, 32, (3, 1), 2), _conv(32, 48, (1, 3)))
        self.keys = _conv(48, 16)
        self.examples = _conv(SUMMARY_SHAPE[1], 48 + 16, (1, 3))[:2]
        self.compare = _conv(48 + 16, 48)
        self.context = nn.Sequential(
            _conv(48, 64, (3, 3), halve=True), _Residual(_conv(64, 32, (3, 1), 3), _conv(32, 64, (1, 3)))
        )
        self.by_band, self.collapse = _conv(64 * ROWS // 2, 64), _conv(3 * 64, WIDTH)
        self.hints = nn.Linear(2, WIDTH)
        blocks = [_Residual(_conv(WIDTH, 64, (1, 3), d), _conv(64, WIDTH)) for d in (1, 2, 4, 8, 12, 4, 2, 1)]
        self.sequence = nn.Sequential(*blocks[:4], _Attention(), *blocks[4:])

        self.call = nn.Linear(WIDTH, 2 * DISTANCES + 1)
        self.call.bias.data = torch.cat([-0.4 * torch.arange(DISTANCES).repeat(2), torch.tensor([-3.0])])
        self.band_cells, self.band_rows = nn.Linear(WIDTH, 32), nn.Parameter(torch.zeros(ROWS, 32))
        self.band = _conv(32, 32, (1, 3))
        self.near_edges = nn.Linear(32, 2 * EDGE_BINS // ROWS)
        self.far_edges = nn.Linear(32 * ROWS, 2 * EDGE_BINS)

    def look(self, levels: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        """The features of an image, and the keys by which it is compared with examples, channels last."""
        image = self.stem(_first((levels.float() * (1 / 64))[..., None]))
        image = self.shapes(image + _first(self.prompt(inside.reshape(inside.shape[0], -1, ROWS, 2))))
        return _last(image), _last(self.keys(image))

    def summarise(self, keys: Tensor, inside: Tensor) -> Tensor:
        """What sounds in each band during the boxes, and which bands they cover. Zeros without a box."""
        covered = inside.reshape(inside.shape[0], -1, ROWS, 2).mean(3, keepdim=True)
        during = (covered.amax(2, keepdim=True) > 0).float()
        keys, cells = keys * during, during.sum(1).clamp(min=1)
        return torch.cat([keys.sum(1) / cells, keys.amax(1)[..., :-1], covered.sum(1) / cells], 2)

    def listen(self, image: Tensor, keys: Tensor, examples: Tensor, frame_s: Tensor) -> tuple[Tensor, Tensor]:
        """The image as compared with the examples, and a vector for each cell in time."""
        hints = [torch.log(frame_s * CALL_FRAMES / 0.2) / 2, (examples.amax((1, 2)) > 0).float()]
        wanted = _last(self.examples(_first(examples[:, None])))
        image = self.compare(_first(torch.cat([image + wanted[..., :48], keys * wanted[..., 48:]], 3)))
        wide, batch = self.context(image), image.shape[0]
        pooled = [
            _last(pool(wide, (1, ROWS // 2))).reshape(batch, 1, -1, 64) for pool in (max_pool2d, avg_pool2d)
        ]
        by_band = _last(self.by_band(_first(_last(wide).reshape(batch, 1, -1, 64 * ROWS // 2))))
        cells = self.collapse(_first(torch.cat([*pooled, by_band], 3)))
        cells = self.sequence(cells + _first(self.hints(torch.stack(hints, 1))[:, None, None]))
        return _last(image), _last(cells)[:, 0]

    def edge_logits(self, image: Tensor, cells: Tensor, spans: Tensor) -> Tensor:
        """For calls from left to right, of shape (batch, calls, 2), the bins of their top and bottom."""
        batch, calls, first = image.shape[0], spans.shape[1], _centres(cells) - CELL / 2
        weights = (torch.minimum(first + CELL, spans[..., 1:]) - torch.maximum(first, spans[..., :1])).relu()
        weights = weights / (weights.sum(2, keepdim=True) + 1e-3)
        spectra = (weights @ image[..., :32].flatten(2)).reshape(batch, calls, ROWS, 32)
        spectra = spectra + (weights @ self.band_cells(cells))[:, :, None] + self.band_rows.to(spectra.dtype)
        spectra = _last(self.band(_first(spectra)))
        near = self.near_edges(spectra).reshape(batch, calls, EDGE_BINS, 2).transpose(2, 3)
        return near + self.far_edges(spectra.flatten(2)).reshape(batch, calls, 2, EDGE_BINS)

    def forward(
        self, levels: Tensor, inside: Tensor, examples: Tensor, frame_s: Tensor
    ) -> tuple[Tensor, ...]:
        """From `prompts.INPUTS` to `prompts.OUTPUTS`, for one window."""
        image, keys = self.look(levels, inside)
        image, cells = self.listen(image, keys, examples, frame_s)
        left, right, score = self.call(cells).split(DISTANCES, 2)
        centres = _centres(cells)
        spans = torch.stack([centres - expected(left, CELL), centres + expected(right, CELL)], 2)
        confidence = score.sigmoid()
        # Bands take a sixth of the time, so only the cells that may hold a call get one. And the first cell
        # does, since ONNX Runtime takes no empty batch.
        banded = ((confidence[0, :, 0] >= LOWEST_CONFIDENCE) | (centres < CELL)).nonzero()[:, 0]
        bands = expected(self.edge_logits(image, cells, spans[:, banded]), IMAGE.bands / (EDGE_BINS - 1))
        boxes = torch.cat([spans, torch.zeros_like(spans).index_copy(1, banded, bands), confidence], 2)
        return boxes, self.summarise(keys, inside)


def expected(logits: Tensor, step: float) -> Tensor:
    """The mean of bins that lie `step` apart."""
    return (logits.softmax(-1) * torch.arange(logits.shape[-1], device=logits.device) * step).sum(-1)


def _centres(cells: Tensor) -> Tensor:
    return (torch.arange(cells.shape[1], device=cells.device) + 0.5) * CELL


def splitter_to_onnx(network: SplitterNetwork) -> onnx.ModelProto:
    """For one window of any number of cells."""
    inputs = (
        torch.zeros(1, CLIP_FRAMES, IMAGE.bands, dtype=torch.uint8),
        torch.zeros(1, CLIP_FRAMES // CELL, IMAGE.bands // CELL),
        torch.zeros(1, *SUMMARY_SHAPE),
        torch.ones(1),
    )
    axes = {INPUTS[0]: {1: "frames"}, INPUTS[1]: {1: "cells"}, OUTPUTS[0]: {1: "cells"}}
    return export(copy.deepcopy(network).eval(), dict(zip(INPUTS, inputs, strict=True)), OUTPUTS, axes)


def save_splitter(network: SplitterNetwork, path: Path) -> None:
    """Write `path` with the suffixes .pt, which can be trained further, and .onnx."""
    metadata = SplitterMetadata()
    save_torch({"model": network.state_dict(), KEY: metadata.model_dump_json()}, path.with_suffix(".pt"))
    save_onnx(splitter_to_onnx(network), metadata, path.with_suffix(".onnx"))


def load_splitter(path: Path) -> SplitterNetwork:
    network = SplitterNetwork()
    try:
        network.load_state_dict(read_checkpoint(path)["model"])
    except RuntimeError, TypeError, KeyError:
        raise not_a_model(path, "it holds no splitter's weights") from None
    return network
