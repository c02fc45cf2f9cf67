"""Window fusion: from the boxes of overlapping windows to one box per call.

Detections are arrays of shape (n, 5): start_s, end_s, low_hz, high_hz, confidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from callbox.core.geometry import (
    Pairs,
    at_least,
    intersection,
    iou,
    nesting,
    only_band,
    simultaneous_within,
    survivors,
)
from callbox.core.image import CLIP_FRAMES, FRAME_S, STEP_FRAMES

# A box that may be a piece of a long call, and what joins two of them.
PIECE_S, PIECE_CONFIDENCE = 1.0, 0.01
JOIN_OVERLAP_S, JOIN_FREQUENCY_IOU, JOIN_CONFIDENCE_RATIO = 0.25, 0.5, 0.33
SAME_CALL_IOU, NESTED_SHARE = 0.4, 0.8
PHRASE_FREQUENCY_IOU = 0.5
CONFIDENCE_DECIMALS = 4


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


def may_be_piece(length_s: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Whether each box may be joined to others. `fuse` needs these even below its `conf`."""
    return at_least(length_s, PIECE_S) & (confidence >= PIECE_CONFIDENCE)


def fuse(
    unfused: np.ndarray, conf: float, phrase_gap_s: float = 0, recording: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Fuse the boxes kept from all windows. `recording` numbers each box's recording, if there are several.

    Returns the calls, sorted by recording and time, and the recording of each. Without a phrase gap, the
    calls at a higher `conf` are exactly those at a lower one that reach it.
    """
    recording = np.zeros(len(unfused), int) if recording is None else recording
    calls, recording = _joined(unfused, recording, *_pieces(unfused, recording))
    # Rounded here, so that a filter or score of these is one of what is written.
    confident = rounded(calls)[:, 4] >= conf
    calls, recording = calls[confident], recording[confident]
    kept = survivors(calls[:, :4], calls[:, 4], 1, recording, _sameness)
    calls, recording = rounded(calls[kept]), recording[kept]
    if phrase_gap_s > 0:
        calls, recording = _joined(calls, recording, *_neighbours(calls, recording, phrase_gap_s))
    order = np.lexsort((calls[:, 4], calls[:, 2], calls[:, 0], recording))
    return calls[order], recording[order]


def rounded(calls: np.ndarray) -> np.ndarray:
    return np.hstack([calls[:, :2].round(6), calls[:, 2:4].round(1), calls[:, 4:].round(CONFIDENCE_DECIMALS)])


def _sameness(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """From 1 on, two boxes are one call."""
    return np.maximum(iou(a, b) / SAME_CALL_IOU, nesting(a, b) / NESTED_SHARE)


def _pieces(boxes: np.ndarray, recording: np.ndarray) -> Pairs:
    """The pairs of long boxes in one band that overlap, and are about as confident."""
    rows = np.flatnonzero(may_be_piece(boxes[:, 1] - boxes[:, 0], boxes[:, 4]))
    i, j = (rows[side] for side in simultaneous_within(boxes[rows, :4], recording[rows]))
    a, b = boxes[i], boxes[j]
    common = intersection(a[:, :4], b[:, :4])
    linked = (
        at_least(common[:, 1] - common[:, 0], JOIN_OVERLAP_S)
        & at_least(iou(only_band(a), only_band(b)), JOIN_FREQUENCY_IOU)
        & (np.minimum(a[:, 4], b[:, 4]) >= JOIN_CONFIDENCE_RATIO * np.maximum(a[:, 4], b[:, 4]))
    )
    return i[linked], j[linked]


def _neighbours(calls: np.ndarray, recording: np.ndarray, gap_s: float) -> Pairs:
    """Each call with the next in its band and with the one before, if at most `gap_s` lies between them."""
    bands, pairs = only_band(calls), [np.empty((2, 0), int)]
    for start_s, end_s in [(calls[:, 0], calls[:, 1]), (-calls[:, 1], -calls[:, 0])]:
        order, searching, ahead = np.lexsort((start_s, recording)), np.arange(len(calls)), 1
        while len(searching := searching[searching + ahead < len(calls)]):
            i, j = order[searching], order[searching + ahead]
            near = (recording[i] == recording[j]) & at_least(end_s[i] - start_s[j], -gap_s)
            found = near & at_least(iou(bands[i], bands[j]), PHRASE_FREQUENCY_IOU)
            pairs.append(np.array([i[found], j[found]]))
            searching, ahead = searching[near & ~found], ahead + 1
    first, second = np.hstack(pairs)
    return first, second


def _joined(calls: np.ndarray, recording: np.ndarray, i: np.ndarray, j: np.ndarray) -> Pairs:
    """One box, with the highest confidence, round each chain of these pairs."""
    if not len(i):
        return calls, recording
    chain = np.unique(_chains(len(calls), i, j), return_inverse=True)[1]
    member = np.unique(chain, return_index=True)[1]
    sign = np.array([-1, 1, -1, 1, 1])
    joined = calls[member] * sign
    np.maximum.at(joined, chain, calls * sign)
    return joined * sign, recording[member]


def _chains(count: int, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The first row that each is linked to, directly or not. SciPy's would take longer to import."""
    first = np.arange(count)
    while (apart := first[i] != first[j]).any():
        i, j = first[i[apart]], first[j[apart]]
        np.minimum.at(first, np.maximum(i, j), np.minimum(i, j))
        while (first != first[first]).any():
            first = first[first]
    return first
