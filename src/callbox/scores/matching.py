"""Precision, recall and F1 of boxes against true boxes, matched one to one with the most matches."""

from dataclasses import dataclass

import numpy as np

from callbox.core.geometry import at_least, iou, only_time, simultaneous

IOUS = {"iou25": 0.25, "iou50": 0.5, "iou75": 0.75}


def f1_score(matches: np.ndarray, detections: np.ndarray, annotations: np.ndarray | int) -> np.ndarray:
    return 2 * matches / np.maximum(detections + annotations, 1)


@dataclass(frozen=True)
class Curve:
    """One entry for each threshold, from the highest down."""

    threshold: np.ndarray
    detections: np.ndarray
    matches: np.ndarray
    annotations: int

    @property
    def precision(self) -> np.ndarray:
        return self.matches / np.maximum(self.detections, 1)

    @property
    def recall(self) -> np.ndarray:
        return self.matches / max(self.annotations, 1)

    @property
    def f1(self) -> np.ndarray:
        return f1_score(self.matches, self.detections, self.annotations)

    @property
    def best(self) -> int:
        """The entry with the highest F1. Of equals it is the middle one, the furthest from a worse."""
        top = np.flatnonzero(self.f1 == self.f1.max())
        return int(top[len(top) // 2])

    @property
    def average_precision(self) -> float:
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope @ np.diff(self.recall, prepend=0))


class Overlaps:
    """The IoU of each detection with the true boxes of its group, in the boxes' own units.

    Where either box has no frequencies, the IoU is that of the times alone.
    """

    def __init__(self, found: np.ndarray, found_group: np.ndarray, true: np.ndarray, true_group: np.ndarray):
        self.found_count, self.true_count = len(found), len(true)
        self.found, self.true = simultaneous(found[:, :4], true, found_group, true_group)
        a, b = found[self.found, :4], true[self.true]
        missing = np.isnan(a[:, 2] + b[:, 2])
        a[missing], b[missing] = only_time(a[missing]), only_time(b[missing])
        self.iou = iou(a, b)

    def matched(self, min_iou: float, rank: np.ndarray | None = None) -> np.ndarray:
        """Which detections a largest matching holds.

        Those of lower rank are served first and never unmatched, so the matching is also a largest one
        for the first n detections, whatever n. One pass thus answers for every threshold.
        """
        rank = np.arange(self.found_count) if rank is None else rank
        near = at_least(self.iou, min_iou)
        order = np.argsort(rank[self.found[near]], kind="stable")
        found, true = self.found[near][order], self.true[near][order]
        # Most true boxes are wanted only by detections with no other choice: the first of them gets it.
        has_choice = np.bincount(found, minlength=self.found_count)[found] > 1
        contested = np.bincount(true[has_choice], minlength=self.true_count)[true] > 0
        matched = np.zeros(self.found_count, bool)
        matched[found[~contested][np.unique(true[~contested], return_index=True)[1]]] = True
        matched[_augment(found[contested].tolist(), true[contested].tolist())] = True
        return matched

    def curve(self, confidence: np.ndarray, min_iou: float) -> Curve:
        """The scores at every confidence that a detection has."""
        if not len(confidence):
            return Curve(np.zeros(1), np.zeros(1, int), np.zeros(1, int), self.true_count)
        order = np.argsort(-confidence)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        matches = np.cumsum(self.matched(min_iou, rank)[order])
        last = np.flatnonzero(np.diff(confidence[order], append=-np.inf))
        return Curve(confidence[order[last]], last + 1, matches[last], self.true_count)


def _augment(found: list[int], true: list[int]) -> list[int]:
    """Match detections in turn along augmenting paths, and return those that found one."""
    choices: dict[int, list[int]] = {}
    for detection, box in zip(found, true, strict=True):
        choices.setdefault(detection, []).append(box)
    holder: dict[int, int] = {}
    held: dict[int, int] = {}
    full: set[int] = set()  # true boxes from which no path leads to a free one, now or later
    for detection in choices:
        reached_by: dict[int, int] = {}
        queue, free = [detection], None
        for asking in queue:
            new = [box for box in choices[asking] if box not in reached_by and box not in full]
            reached_by.update(dict.fromkeys(new, asking))
            free = next((box for box in new if box not in holder), None)
            if free is not None:
                break
            queue.extend(holder[box] for box in new)
        else:
            full.update(reached_by)
        while free is not None:
            taker = reached_by[free]
            holder[free], held[taker], free = taker, free, held.get(taker)
    return list(held)
