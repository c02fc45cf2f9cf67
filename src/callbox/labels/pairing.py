"""Pairing teacher boxes with the human boxes that they may replace. Areas are in seconds × HTK mel."""

from typing import NamedTuple

import numpy as np

from callbox.core.geometry import (
    TOLERANCE,
    Measure,
    area,
    at_least,
    in_mel,
    iou,
    of_pairs,
    overlap,
    simultaneous,
    survivors,
)
from callbox.labels.rule import Rule


class Pairing(NamedTuple):
    """The qualifying pairs as rows of the two sides, sorted by teacher box and then by human box."""

    human: np.ndarray
    teacher: np.ndarray
    overlapped: np.ndarray
    """For each human box, whether any teacher box overlaps it, qualifying or not."""


def pair(
    human_hz: np.ndarray,
    teacher_hz: np.ndarray,
    annotation_s: np.ndarray,
    rule: Rule,
    human_clip: np.ndarray | None = None,
    teacher_clip: np.ndarray | None = None,
) -> Pairing:
    """Find the teacher boxes that qualify for each human box, within each clip if clips are given.

    One qualifies if half of it lies inside the human box or, with `rule.call_cover`, if it covers a
    call-sized one. `annotation_s` is the length of each human box's whole annotation.
    """
    human, teacher = in_mel(human_hz), in_mel(teacher_hz)
    h, t = simultaneous(human, teacher, human_clip, teacher_clip)
    common = of_pairs(overlap, human, h, teacher, t)
    touch = common > TOLERANCE
    h, t, common = h[touch], t[touch], common[touch]
    overlapped = np.bincount(h, minlength=len(human)) > 0

    qualifies = at_least(common / area(teacher)[t], rule.half_inside)
    if rule.call_cover:
        qualifies |= rule.is_call_sized(annotation_s[h]) & at_least(common / area(human)[h], rule.cover_share)
    # The order settles ties when boxes merge.
    t, h = np.divmod(np.sort(t[qualifies] * len(human) + h[qualifies]), max(len(human), 1))
    return Pairing(h, t, overlapped)


def merged(
    boxes: np.ndarray, confidence: np.ndarray, min_iou: float, group: np.ndarray, measure: Measure = iou
) -> np.ndarray:
    """The rows that are left when near-duplicates in each group merge into the most confident.

    A teacher box inside many human boxes repeats, and is compared only once.
    """
    repeats = (np.diff(group) == 0) & (np.diff(confidence) == 0) & (boxes[1:] == boxes[:-1]).all(axis=1)
    first = np.flatnonzero(np.append(True, ~repeats)[: len(boxes)])
    return first[survivors(in_mel(boxes.take(first, 0)), confidence[first], min_iou, group[first], measure)]
