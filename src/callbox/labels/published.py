"""The published rule: teacher boxes replace each human box, or its clip is discarded."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError, raise_problems
from callbox.core.geometry import (
    EDGES,
    at_least,
    intersection,
)
from callbox.core.image import Image
from callbox.datasets.limits import MAX_ANNOTATIONS, MAX_DETECTIONS
from callbox.labels.outcomes import OUTCOMES, outcome_codes
from callbox.labels.pairing import merged, pair
from callbox.labels.rule import Rule


@dataclass(frozen=True)
class RuleResult:
    """The result of `apply_rule`."""

    boxes: pd.DataFrame
    """The call boxes, with the columns of the proposals. None is from a discarded clip."""
    outcomes: pd.DataFrame
    """The human boxes, in order, plus `outcome`: replaced, no_teacher_box or sticks_out."""
    replaces: np.ndarray
    """For each call box, the position of the human box that it was trimmed to."""


def apply_rule(human: pd.DataFrame, proposals: pd.DataFrame, rule: Rule | None = None) -> RuleResult:
    """Replace human boxes by a teacher's call boxes, clip by clip. Areas are in seconds × HTK mel.

    Args:
        human: The human boxes, with clip, start_s, end_s, low_hz, high_hz and annotation_s, the length
            of the whole annotation. It is not changed.
        proposals: The teacher boxes, with clip, the four edges and confidence. It is not changed.
        rule: The thresholds. Default: the published ones.

    Returns:
        The call boxes, and the outcome of each human box.

    Raises:
        CallboxError: If a table lacks a column or holds an impossible box, or the rule is of another method.
    """
    rule = rule or Rule()
    if rule.masks:
        raise CallboxError(
            f"apply_rule is the published rule. The method {rule.method} needs the audio: use callbox.refine"
        )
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
            fullest = f"{counts.max():,} boxes in clip {clips[int(counts.argmax())]}"
            raise CallboxError(f"{name} has {fullest}, and the limit is {limit:,}")

    # 1. Teacher boxes that are confident enough.
    confident = np.flatnonzero(at_least(confidence, rule.conf) & (teacher_clip >= 0))

    # 2. One qualifies if half of it lies inside the human box or, by choice, it covers a call-sized one.
    annotation_s = human["annotation_s"].to_numpy(float)
    h, t, overlapped = pair(
        human_hz, teacher_hz.take(confident, 0), annotation_s, rule, human_clip, teacher_clip[confident]
    )
    t = confident[t]

    # 3. Qualifying boxes are trimmed to the human box and replace it.
    trimmed = intersection(human_hz.take(h, 0), teacher_hz.take(t, 0))
    replaced = np.bincount(h, minlength=len(human)) > 0

    # 4. Near-duplicates in a clip merge into the most confident. Their human boxes stay replaced.
    kept = merged(trimmed, confidence[t], rule.merge_iou, human_clip[h])

    # 5. A human box that was not replaced is discarded, and its whole clip with it.
    discarded_clip = np.bincount(human_clip[~replaced], minlength=len(clips)) > 0
    kept = kept[~discarded_clip[human_clip[h[kept]]]]
    outcome = pd.array(OUTCOMES, dtype="str").take(outcome_codes(replaced, overlapped))

    boxes = proposals.take(t[kept]).reset_index(drop=True)
    boxes[EDGES] = trimmed.take(kept, 0)
    return RuleResult(boxes, human.assign(outcome=outcome), h[kept])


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
