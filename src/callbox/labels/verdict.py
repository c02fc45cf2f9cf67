"""What consensus and the guided method share: joining views, and telling calls from doubtful boxes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from callbox.core.geometry import (
    Measure,
    in_mel,
    iou,
    leaders,
    nesting,
    of_pairs,
    only_time,
    simultaneous,
    survivors,
    weighted_means,
)
from callbox.labels.pairing import merged

AGREE_IOU = 0.5
SAME_TIME_SHARE = 0.3
COVERED_SHARE = 0.5


class Found(NamedTuple):
    """Boxes in seconds and Hz, each with its confidence and the position of its annotation."""

    boxes: np.ndarray
    confidence: np.ndarray
    annotation: np.ndarray

    def take(self, rows: np.ndarray) -> Found:
        return Found(*(column[rows] for column in self))


def concatenated(*parts: Found) -> Found:
    nothing = Found(np.empty((0, 4)), np.empty(0), np.empty(0, int))
    return Found(*(np.concatenate(columns) for columns in zip(nothing, *parts, strict=True)))


def agree(
    found: Found, view: np.ndarray, views: int, space: Callable[[np.ndarray], np.ndarray] = in_mel
) -> Found:
    """An annotation's boxes that overlap in `space` become one. A view that misses it counts as 0.

    Edges are averaged by confidence, and the confidence is the mean of each view's best.
    """
    boxes, confidence, annotation = found
    kept, cluster = np.unique(leaders(space(boxes), confidence, AGREE_IOU, annotation), return_inverse=True)
    best = np.zeros((len(kept), views))
    np.maximum.at(best, (cluster, view), confidence)
    return Found(weighted_means(boxes, confidence, cluster), best.mean(axis=1), annotation[kept])


def one_at_a_time(found: Found) -> np.ndarray:
    """The rows left when, of an annotation's boxes at one time, only the best stays."""
    return survivors(only_time(found.boxes), found.confidence, SAME_TIME_SHARE, found.annotation, nesting)


def as_drawn(human: np.ndarray, chosen: np.ndarray, confidence: float) -> Found:
    return Found(human[chosen], np.full(chosen.sum(), float(confidence)), np.flatnonzero(chosen))


def settle(
    calls: Found,
    weak: Found,
    human: np.ndarray,
    replaced: np.ndarray,
    recording: np.ndarray,
    merge_iou: float,
    measure: Measure = iou,
) -> tuple[Found, np.ndarray]:
    """The final boxes, and whether each is doubtful. `replaced` and `recording` are each annotation's.

    Near-duplicates from overlapping annotations merge, and their annotations stay replaced. A weak box that
    is no part of a call is in doubt, and so is an annotation without a call, as a whole.
    """
    calls = calls.take(merged(calls.boxes, calls.confidence, merge_iou, recording[calls.annotation], measure))
    boxes, others = in_mel(weak.boxes), in_mel(calls.boxes)
    i, j = simultaneous(boxes, others, recording[weak.annotation], recording[calls.annotation])
    covered = (
        np.bincount(i[of_pairs(nesting, boxes, i, others, j) >= COVERED_SHARE], minlength=len(boxes)) > 0
    )
    final = concatenated(
        calls, as_drawn(human, ~replaced, 0), weak.take(replaced[weak.annotation] & ~covered)
    )
    return final, np.arange(len(final.boxes)) >= len(calls.boxes)
