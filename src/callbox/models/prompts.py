"""The splitter's interface: how it is told where a bout is, and what its outputs mean."""

from typing import Literal

import numpy as np

from callbox.core.settings import Settings
from callbox.spectrograms.zoom import IMAGE

CELL = 4  # pixels on each side. The splitter gives one box for each CELL frames
REACH_FRAMES = 124  # of a box, on either side of its cell
LOWEST_CONFIDENCE = 0.04  # of a box that has a top and a bottom
EXAMPLE_MARGIN = 3  # frames
SUMMARY_SHAPE = (16, 32)

# Levels, `coverage`, the summary of the examples (zeros for none), and the seconds of a frame.
INPUTS = ("levels", "inside", "examples", "frame_s")
# For each cell left, right, top, bottom and confidence, and the summary of what is inside.
OUTPUTS = ("boxes", "summary")


class SplitterMetadata(Settings):
    format: Literal[2] = 2
    kind: Literal["splitter"] = "splitter"


def coverage(frames: int, boxes: np.ndarray) -> np.ndarray:
    """For each cell of an image, the share that lies inside the boxes, which are in pixels."""

    def along(pixels: int, edges: np.ndarray) -> np.ndarray:
        cell = np.arange(pixels // CELL)[:, None]
        return (np.minimum(cell + 1, edges[:, 1] / CELL) - np.maximum(cell, edges[:, 0] / CELL)).clip(0)

    return (along(frames, boxes[:, :2]) @ along(IMAGE.bands, boxes[:, 2:]).T).astype(np.float32)
