"""The consensus rule: one recording's calls, from what several views of it agree on."""

from typing import NamedTuple

import numpy as np

from callbox.core.geometry import (
    at_least,
    in_mel,
    intersection,
    iou,
    only_band,
    stacked,
    weighted_means,
)
from callbox.core.image import Image
from callbox.labels.outcomes import outcome_codes
from callbox.labels.pairing import pair
from callbox.labels.rule import Rule
from callbox.labels.verdict import Found, agree, as_drawn, concatenated, one_at_a_time, settle

DOUBT_SHARE = 0.3  # of rule.conf: a weaker box is not even in doubt
MIN_RESEMBLANCE = 0.15  # so that a clear note of a varied song stays a call
FALLS_SHORT_SHARE = 0.5


class Verdict(NamedTuple):
    """Boxes in seconds and Hz, and for each of them its confidence, annotation and whether it is in doubt."""

    boxes: np.ndarray
    confidence: np.ndarray
    annotation: np.ndarray
    doubtful: np.ndarray
    outcome: np.ndarray
    """For each annotation, a position in `outcomes.OUTCOMES`."""


def decide(human: np.ndarray, seen: list[np.ndarray], rule: Rule, image: Image) -> Verdict:
    """`human` holds whole annotations within the image's band, and `seen` each view's detections."""
    length_s = human[:, 1] - human[:, 0]
    has_band = ~image.is_time_only(human)

    # 1. A call-sized annotation with frequency limits is a call as drawn.
    trusted = _trusted(length_s, has_band, rule)

    # 2. Boxes that the views agree on become one. A view that misses it counts as confidence 0.
    pooled, view = stacked(seen, 5)
    found, confidence, _ = agree(Found(pooled[:, :4], pooled[:, 4], np.zeros_like(view)), view, len(seen))
    confident = at_least(confidence, DOUBT_SHARE * rule.conf)
    found, confidence = found[confident], confidence[confident]

    # 3. They qualify for an annotation as in the published rule, and are trimmed to it.
    a, f, overlapped = pair(human, found, length_s, rule)
    a, f = a[~trusted[a]], f[~trusted[a]]
    boxes, confidence = intersection(human[a], found[f]), confidence[f]

    # 4. A bout's box is as tall as its calls, so a box that fills less of its band counts for less.
    confidence = confidence * np.where(has_band[a], _band_fit(boxes, human, a), 1)

    # 5. One bird makes one call at a time: of boxes at one time, the best stays. That drops nested ones.
    kept = one_at_a_time(Found(boxes, confidence, a))

    # 6. The calls of one bout resemble each other, so a box unlike the others counts for less.
    confidence = confidence * _resemblance(boxes, confidence, a, kept)
    kept = one_at_a_time(Found(boxes, confidence, a))
    boxes, confidence, a = boxes[kept], confidence[kept], a[kept]
    sure = at_least(confidence, rule.conf)

    # 7. If the calls fall far short of the annotation's band, the teacher saw only a part of each.
    short = _falls_short(boxes[sure], human, a[sure]) & has_band
    boxes[short[a], 2:] = human[a[short[a]], 2:]

    # 8 and 9. Near-duplicates merge. Weak boxes are in doubt, and so is an annotation without a call.
    replaced, found_in = (
        trusted | (np.bincount(a[sure], minlength=len(human)) > 0),
        Found(boxes, confidence, a),
    )
    calls, recording = (
        concatenated(as_drawn(human, trusted, 1), found_in.take(sure)),
        np.zeros(len(human), int),
    )
    final, doubtful = settle(calls, found_in.take(~sure), human, replaced, recording, rule.merge_iou)
    return Verdict(*final, doubtful, outcome_codes(replaced, overlapped))


def _trusted(length_s: np.ndarray, has_band: np.ndarray, rule: Rule) -> np.ndarray:
    return rule.is_call_sized(length_s) & has_band


def _band_fit(boxes: np.ndarray, human: np.ndarray, annotation: np.ndarray) -> np.ndarray:
    """Against the annotation's tallest box, so that a loosely drawn band costs nothing."""
    return _against_best(iou(only_band(in_mel(boxes)), only_band(in_mel(human[annotation]))), annotation)


def _resemblance(
    boxes: np.ndarray, confidence: np.ndarray, annotation: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """The IoU of each box with its annotation's typical one, when both are at the same time."""
    shapes = in_mel(boxes)
    shapes[:, :2] -= shapes[:, :2].mean(axis=1, keepdims=True)
    typical = weighted_means(shapes[kept], confidence[kept] ** 2, annotation[kept])
    return np.maximum(_against_best(iou(shapes, typical[annotation]), annotation), MIN_RESEMBLANCE)


def _falls_short(calls: np.ndarray, human: np.ndarray, annotation: np.ndarray) -> np.ndarray:
    """All calls together count, since the notes of a song each fill only a part of its band."""
    top_hz = _largest(calls[:, 3], annotation, len(human))
    span_hz = _largest(top_hz[annotation] - calls[:, 2], annotation, len(human))
    return (span_hz > 0) & (span_hz < FALLS_SHORT_SHARE * (human[:, 3] - human[:, 2]))


def _against_best(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    best = _largest(values, group, group.max(initial=0) + 1)[group]
    return np.divide(values, best, out=np.ones_like(values), where=best > 0)


def _largest(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    largest = np.zeros(groups)
    np.maximum.at(largest, group, values)
    return largest
