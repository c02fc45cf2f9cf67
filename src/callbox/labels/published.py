"""The published rule: teacher boxes replace each human box, or its clip is discarded."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from callbox.core.errors import CallboxError, raise_problems
from callbox.core.geometry import (
    EDGES,
    TOLERANCE,
    area,
    at_least,
    in_mel,
    intersection,
    of_pairs,
    overlap,
    simultaneous,
    survivors,
)
from callbox.core.image import Image
from callbox.core.settings import PositiveShare, Settings
from callbox.datasets.limits import MAX_ANNOTATIONS, MAX_DETECTIONS

# Proposals are stored down to this confidence, so that a change of rule never reruns a teacher.
LOWEST_CONFIDENCE = 0.001
OUTCOMES = ["replaced", "no_teacher_box", "sticks_out"]


class Rule(Settings):
    """The `rule` section. The defaults are the published ones."""

    method: Literal["published", "consensus"] = "published"
    conf: Annotated[float, Field(ge=LOWEST_CONFIDENCE, le=1)] = 0.05
    half_inside: PositiveShare = 0.5
    call_cover: bool = False
    cover_share: PositiveShare = 0.5
    call_sized_s: Annotated[float, Field(gt=0)] = 0.5
    merge_iou: PositiveShare = 0.6

    def is_call_sized(self, annotation_s: np.ndarray) -> np.ndarray:
        return annotation_s <= self.call_sized_s + TOLERANCE

    def qualifies(
        self, common: np.ndarray, teacher_area: np.ndarray, human_area: np.ndarray, annotation_s: np.ndarray
    ) -> np.ndarray:
        """Half of a teacher box lies inside the human box or, by choice, it covers a call-sized one."""
        qualifies = at_least(common / teacher_area, self.half_inside)
        if self.call_cover:
            qualifies |= self.is_call_sized(annotation_s) & at_least(common / human_area, self.cover_share)
        return qualifies


@dataclass(frozen=True)
class RuleResult:
    boxes: pd.DataFrame
    """The call boxes, with the columns of the proposals. None is from a discarded clip."""
    outcomes: pd.DataFrame
    """The human boxes, in order, plus `outcome`: replaced, no_teacher_box or sticks_out."""
    replaces: np.ndarray
    """For each call box, the position of the human box that it was trimmed to."""


def apply_rule(human: pd.DataFrame, proposals: pd.DataFrame, rule: Rule | None = None) -> RuleResult:
    """Replace human boxes by a teacher's call boxes, clip by clip. Areas are in seconds × HTK mel.

    `human` has clip, start_s, end_s, low_hz, high_hz and annotation_s, the length of the whole annotation.
    `proposals` has clip, start_s, end_s, low_hz, high_hz and confidence. Neither is changed.
    """
    rule = rule or Rule()
    if rule.method != "published":
        raise CallboxError("apply_rule is the published rule. Consensus needs the audio: use callbox.refine")
    human_hz, teacher_hz = (
        _edges(human, "human", "annotation_s"),
        _edges(proposals, "proposals", "confidence"),
    )
    human_clip, clips = pd.factorize(human["clip"])
    teacher_clip = pd.Index(clips).get_indexer(pd.Index(proposals["clip"]))
    confidence = proposals["confidence"].to_numpy(float)

    for name, clip, limit in [
        ("human", human_clip, MAX_ANNOTATIONS),
        ("proposals", teacher_clip, MAX_DETECTIONS),
    ]:
        if (counts := np.bincount(clip[clip >= 0], minlength=1)).max() > limit:
            crowded = f"{counts.max():,} boxes in clip {clips[int(counts.argmax())]}"
            raise CallboxError(f"{name} has {crowded}, and the limit is {limit:,}")

    # 1. Teacher boxes that are confident enough, each paired with the human boxes of its clip.
    confident = np.flatnonzero(at_least(confidence, rule.conf) & (teacher_clip >= 0))
    human_mel, teacher_mel = in_mel(human_hz), in_mel(teacher_hz.take(confident, 0))
    h, t = simultaneous(human_mel, teacher_mel, human_clip, teacher_clip[confident])
    common = of_pairs(overlap, human_mel, h, teacher_mel, t)
    touch = common > TOLERANCE
    h, t, common = h[touch], t[touch], common[touch]
    overlapped = np.bincount(h, minlength=len(human)) > 0

    # 2. One qualifies if half of it lies inside the human box or, by choice, it covers a call-sized one.
    annotation_s = human["annotation_s"].to_numpy(float)
    qualifies = rule.qualifies(common, area(teacher_mel)[t], area(human_mel)[h], annotation_s[h])
    # In the order of the two tables, which settles ties in step 4.
    t, h = np.divmod(np.sort(confident[t[qualifies]] * len(human) + h[qualifies]), max(len(human), 1))

    # 3. Qualifying boxes are trimmed to the human box and replace it.
    trimmed = intersection(human_hz.take(h, 0), teacher_hz.take(t, 0))
    replaced = np.bincount(h, minlength=len(human)) > 0

    # 4. Near-duplicates in a clip merge into the most confident. Their human boxes stay replaced.
    kept = merged(trimmed, confidence[t], rule.merge_iou, human_clip[h])

    # 5. A human box that was not replaced is discarded, and its whole clip with it.
    discarded_clip = np.bincount(human_clip[~replaced], minlength=len(clips)) > 0
    kept = kept[~discarded_clip[human_clip[h[kept]]]]
    outcome = pd.array(OUTCOMES, dtype="str").take(np.where(replaced, 0, 1 + overlapped))

    boxes = proposals.take(t[kept]).reset_index(drop=True)
    boxes[EDGES] = trimmed.take(kept, 0)
    return RuleResult(boxes, human.assign(outcome=outcome), h[kept])


def merged(boxes: np.ndarray, confidence: np.ndarray, min_iou: float, group: np.ndarray) -> np.ndarray:
    """The rows that are left. A teacher box inside many human boxes repeats, and is compared only once."""
    repeats = (np.diff(group) == 0) & (np.diff(confidence) == 0) & (boxes[1:] == boxes[:-1]).all(axis=1)
    first = np.flatnonzero(np.append(True, ~repeats)[: len(boxes)])
    return first[survivors(in_mel(boxes.take(first, 0)), confidence[first], min_iou, group[first])]


def _edges(table: pd.DataFrame, name: str, measure: str) -> np.ndarray:
    """The boxes of an argument, checked."""
    if missing := [column for column in ["clip", *EDGES, measure] if column not in table]:
        raise CallboxError(f"{name} has no column {', '.join(missing)}")
    boxes = np.ascontiguousarray(table[EDGES].to_numpy(float))
    if np.isnan(boxes).any():
        boxes = Image().fill_band(boxes)
    sound = (boxes[:, 0] <= boxes[:, 1]) & (boxes[:, 2] >= 0) & (boxes[:, 2] <= boxes[:, 3])
    sound &= np.isfinite(boxes[:, 1] - boxes[:, 0] + boxes[:, 3])
    sound &= table["clip"].notna().to_numpy() & table[measure].notna().to_numpy()
    rows = [f"row {row}" for row in table.index[~sound]]
    raise_problems(f"{name} has missing values, or edges in the wrong order", rows)
    return boxes
