"""From spectrogram frames to detections: rows of start_s, end_s, low_hz, high_hz and confidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from callbox.core.cluster import cluster_gpus
from callbox.core.errors import CallboxError
from callbox.core.geometry import survivors
from callbox.core.image import FRAME_S, Image, frame_count, padded
from callbox.core.parallel import ordered_map
from callbox.inference.fusion import CONFIDENCE_DECIMALS, Window, may_be_piece, windows
from callbox.models.integrity import check_answers
from callbox.models.loading import has_gpu, is_checkpoint, open_model
from callbox.models.metadata import Metadata, Network

NMS_IOU = 0.5
MIN_PIXELS = 0.25
MIN_LENGTH_S = 0.001


def decode(anchors: np.ndarray, frames: int, image: Image, conf: float, pieces: bool = False) -> np.ndarray:
    """The network's output for one window, of which `frames` are not padding, as detections.

    With `pieces`, those of long calls count below `conf` too. They compete only with each other, so that
    the many short boxes that are as weak change nothing, and need no suppression.
    """
    is_piece = pieces & may_be_piece((anchors[:, 1] - anchors[:, 0]) * FRAME_S, anchors[:, 4])
    rows = np.flatnonzero(is_piece | (anchors[:, 4] >= conf))
    found = anchors[rows].astype(float)
    if not len(found):
        return found
    pixels = found[:, :4].clip(0, [frames, frames, image.bands, image.bands])
    visible = np.flatnonzero((pixels[:, 1::2] - pixels[:, ::2]).min(axis=1) >= MIN_PIXELS)
    kept = visible[survivors(pixels[visible], found[visible, 4], NMS_IOU, is_piece[rows[visible]])]
    return np.column_stack([image.from_pixels(pixels[kept]), found[kept, 4]])


@dataclass(frozen=True)
class Detector:
    network: Network
    metadata: Metadata
    path: Path | None = None

    @classmethod
    def open(cls, path: Path) -> Detector:
        network, metadata = open_model(path)
        check_answers(network, metadata, path)
        return cls(network, metadata, path.absolute())

    @classmethod
    def for_hardware(cls, folder: Path) -> Detector:
        """Of a model's two files, the checkpoint where the work will have a GPU."""
        gpus = cluster_gpus()
        return cls.open(folder / ("model.pt" if (has_gpu() if gpus is None else gpus) else "model.onnx"))

    @property
    def image(self) -> Image:
        return self.metadata.spectrogram

    @property
    def wants_gpu(self) -> bool:
        return self.path is not None and is_checkpoint(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine opens the file itself, once."""
        return _reopened, (self.path, self.metadata)

    def in_window(
        self, frames: np.ndarray, length: int, start_s: float, conf: float, pieces: bool = False
    ) -> np.ndarray:
        """Every box in `frames`, padded to `length`, with times that begin at `start_s`."""
        anchors = self.network(padded(frames, length)[None])[0]
        found = decode(anchors, len(frames), self.metadata.spectrogram, conf, pieces)
        found[:, :2] += start_s
        return found

    def in_windows(
        self, blocks: Iterable[np.ndarray], duration_s: float, conf: float, threads: int = 1
    ) -> np.ndarray:
        """The boxes from which `fuse` gives the calls from `conf`. The recording's frames are in `blocks`."""
        lowest = conf - 10**-CONFIDENCE_DECIMALS  # which may be rounded up to it

        def look(part: tuple[Window, np.ndarray]) -> np.ndarray:
            window, levels = part
            found = self.in_window(levels, window.length, window.first * FRAME_S, lowest, pieces=True)
            return found[window.keeps(found)]

        frames, length = int(frame_count(duration_s)), self.metadata.window_frames
        parts = _window_frames(iter(blocks), frames, length)
        found = np.concatenate(list(ordered_map(look, parts, threads if frames > length else 1)))
        found[:, 1] = np.minimum(found[:, 1], duration_s)  # the last frame reaches past the last sample
        return found[found[:, 1] - found[:, 0] > MIN_LENGTH_S]


@lru_cache(maxsize=1)
def _reopened(path: Path, metadata: Metadata) -> Detector:
    detector = Detector.open(path)
    if detector.metadata != metadata:
        raise CallboxError(f"{path} is not the same model on all machines of the cluster")
    return detector


def _window_frames(
    blocks: Iterator[np.ndarray], frames: int, length: int
) -> Iterator[tuple[Window, np.ndarray]]:
    held, held_from = next(blocks), 0
    for window in windows(frames, length):
        held, held_from = held[window.first - held_from :], window.first
        while len(held) < min(window.length, frames - window.first):
            held = np.concatenate([held, next(blocks)])
        yield window, held[: window.length]
