"""One zoomed spectrogram with the calls of one bout."""

from typing import NamedTuple

import numpy as np

FRAMES = 320


class Scene(NamedTuple):
    """Scenes come in pairs of one species at one zoom, so that each can lend the other its examples."""

    levels: np.ndarray
    """Of shape (FRAMES, bands)."""
    boxes: np.ndarray
    """The bout's calls by time, as left, right, top and bottom in pixels. Some may lie outside the scene.

    Top and bottom are NaN where nobody drew them.
    """
    frame_s: float


def misjudged(rng: np.random.Generator, length_s: float) -> float:
    """A call length as far off as a few examples, and the splitter's two zooms, put it."""
    return length_s * rng.lognormal(0, 0.38 if rng.random() < 0.85 else 0.7)
