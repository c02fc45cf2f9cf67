"""Window fusion: from the boxes of overlapping windows to one box per call.

Detections are arrays of shape (n, 5): start_s, end_s, low_hz, high_hz, confidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from callbox.core.geometry import (
    area,
    at_least,
    intersection,
    iou,
    leaders,
    nesting,
    only_band,
    simultaneous_within,
    weighted_means,
)
from callbox.core.image import CLIP_FRAMES, FRAME_S, STEP_FRAMES

AVERAGE_IOU = 0.4
NESTED_SHARE = 0.8
JOIN_FREQUENCY_IOU = 0.8
JOIN_OVERLAP_S = 0.05
PHRASE_FREQUENCY_IOU = 0.5


@dataclass(frozen=True)
class Window:
    """Frames that the network sees at once, and the times at which its boxes are kept."""

    first: int
    length: int
    keep_from_s: float
    keep_to_s: float

    def keeps(self, detections: np.ndarray) -> np.ndarray:
        """Whether each box has its centre in this window's part of the recording."""
        centre_s = (detections[..., 0] + detections[..., 1]) / 2
        return (centre_s >= self.keep_from_s) & (centre_s < self.keep_to_s)


def windows(frames: int, length: int = CLIP_FRAMES) -> Iterator[Window]:
    """Windows that overlap by 1.5 s and share each overlap evenly; the first and last keep the ends.

    At 3 s, each thus keeps its middle half. The last is only as long as it has to be, in steps of 1.5 s.
    """
    margin = STEP_FRAMES // 2
    for first in range(0, max(frames - STEP_FRAMES, 1), length - STEP_FRAMES):
        left = frames - first
        yield Window(
            first,
            min(length, max(CLIP_FRAMES, -(-left // STEP_FRAMES) * STEP_FRAMES)),
            (first + margin) * FRAME_S if first else -np.inf,
            (first + length - margin) * FRAME_S if left > length else np.inf,
        )


def fuse(
    unfused: np.ndarray, conf: float, phrase_gap_s: float = 0, recording: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Fuse the boxes kept from all windows. `recording` numbers each box's recording, if there are several.

    Returns the calls, sorted by recording and time, and the recording of each.
    """
    recording = np.zeros(len(unfused), int) if recording is None else recording
    confident = unfused[:, 4] >= conf
    calls, recording = _average(unfused[confident], recording[confident])
    calls, recording = _drop_nested(calls, recording)
    calls, recording = _join(calls, recording, JOIN_OVERLAP_S, JOIN_FREQUENCY_IOU)
    if phrase_gap_s > 0:
        calls, recording = _join(calls, recording, -phrase_gap_s, PHRASE_FREQUENCY_IOU)
    order = np.lexsort((calls[:, 2], calls[:, 0], recording))
    # Rounded here, so that a score of these is a score of what is written.
    return rounded(calls[order]), recording[order]


def rounded(calls: np.ndarray) -> np.ndarray:
    return np.hstack([calls[:, :2].round(6), calls[:, 2:4].round(1), calls[:, 4:].round(4)])


def _average(calls: np.ndarray, recording: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges are weighted by confidence, and the highest confidence is kept."""
    kept, cluster = np.unique(leaders(calls[:, :4], calls[:, 4], AVERAGE_IOU, recording), return_inverse=True)
    return np.column_stack([weighted_means(calls, calls[:, 4], cluster), calls[kept, 4]]), recording[kept]


def _drop_nested(calls: np.ndarray, recording: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes = calls[:, :4]
    i, j = simultaneous_within(boxes, recording)
    size = area(boxes)
    smaller = np.where(size[i] < size[j], i, j)
    inside = at_least(nesting(boxes[i], boxes[j]), NESTED_SHARE)
    kept = np.bincount(smaller[inside & (size[i] != size[j])], minlength=len(calls)) == 0
    return calls[kept], recording[kept]


def _join(
    calls: np.ndarray, recording: np.ndarray, overlap_s: float, frequency_iou: float
) -> tuple[np.ndarray, np.ndarray]:
    """Join chains of boxes in one frequency band that overlap by `overlap_s` (a gap, if negative)."""
    reach = calls[:, :4] + [0, max(-overlap_s, 0) + FRAME_S, 0, 0]
    i, j = simultaneous_within(reach, recording)
    common = intersection(calls[i, :4], calls[j, :4])
    bands = only_band(calls)
    linked = at_least(common[:, 1] - common[:, 0], overlap_s) & at_least(
        iou(bands[i], bands[j]), frequency_iou
    )
    if not linked.any():
        return calls, recording
    # Imported here: with scipy.linalg, which it loads, it would slow the start of every command.
    from scipy.sparse.csgraph import connected_components

    links = coo_array((linked[linked], (i[linked], j[linked])), shape=(len(calls), len(calls)))
    chain = connected_components(links, directed=False)[1]
    member = np.unique(chain, return_index=True)[1]
    sign = np.array([-1, 1, -1, 1, 1])
    joined = calls[member] * sign
    np.maximum.at(joined, chain, calls * sign)
    return joined * sign, recording[member]
