"""What one round did to one clip, and why: the boxes to draw, and the reason in words."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES, TOLERANCE, area, at_least, in_mel, overlap
from callbox.datasets.labelset import CORRECTION
from callbox.labels.pairing import pair
from callbox.labels.rule import Rule
from callbox.results.analysis.rounds import RoundResult
from callbox.results.report.excerpts import Box, Panel, drawn
from callbox.results.report.wording import counted

MAX_REASONS = 3  # in one panel


def panel(name: str, result: RoundResult, clip: int, captions: Mapping[Hashable, str] | None = None) -> Panel:
    """One round's view of a clip. Each human box that was not replaced is marked as a `cause`.

    Args:
        name: The round's.
        result: Its labels and outcomes.
        clip: The clip's number.
        captions: For human boxes by their row. They are shown if the clip has several.
    """

    def own(table: pd.DataFrame) -> pd.DataFrame:
        numbers = table["clip"].to_numpy()  # which are sorted
        return table.iloc[numbers.searchsorted(clip) : numbers.searchsorted(clip, "right")]

    human, final, masks = own(result.outcomes), own(result.labels.boxes), own(result.labels.masks)
    rule, use = result.rule, result.labels.clips["use"].iloc[clip]
    captions = captions if captions and len(human) > 1 else {}
    human = human.assign(caption=[captions.get(row, "") for row in human.index])
    is_replaced = human["outcome"] == "replaced"
    causes = human[~is_replaced]
    if len(causes) > 1:
        causes = causes.assign(caption=[f"{k} {text}".strip() for k, text in enumerate(causes["caption"], 1)])
    boxes = [*drawn(masks, "mask"), *drawn(human[is_replaced], "human"), *drawn(causes, "cause")]
    proposals = own(result.proposals)
    teacher = proposals[at_least(proposals["confidence"].to_numpy(), rule.conf)]
    if not rule.masks:  # the other methods ask their teacher anew, and do not store its boxes
        boxes += drawn(teacher, "teacher")

    fate = counted(len(final), "box", "boxes") + (f", {len(masks):,} masked" if len(masks) else "")
    if use == "none":
        fate, reason = "not used", "This round trains on a fraction of the recordings, without this one."
    elif rule.masks:
        reason = _masked(len(final), len(masks), len(causes))
    elif len(causes):
        fate, (reason, nearest) = "discarded", _discarded(causes, proposals, rule)
        boxes += nearest
    else:
        reason = _kept(human, teacher, rule)
    if CORRECTION in final and (corrected := final[CORRECTION].count()):
        reason += f" A person drew or accepted {corrected:,} of the refined boxes."
    return Panel(f"{name}: {fate}", boxes + drawn(final, "final"), reason)


def _kept(human: pd.DataFrame, teacher: pd.DataFrame, rule: Rule) -> str:
    edges = human[EDGES].to_numpy(float), teacher[EDGES].to_numpy(float)
    if len(set(pair(*edges, human["annotation_s"].to_numpy(float), rule).human)) < len(human):
        return "Kept: a person has checked each bout that no teacher box replaces."
    return f"Kept: each human box gets a teacher box with a confidence of {rule.conf:g} or more."


def _discarded(causes: pd.DataFrame, proposals: pd.DataFrame, rule: Rule) -> tuple[str, list[Box]]:
    """The reason, and the teacher boxes that it speaks of."""
    clauses, boxes = [], []
    for k in range(min(len(causes), MAX_REASONS)):
        called = "the red box" if len(causes) == 1 else f"red box {k + 1}"
        clause, nearest = _why(causes.iloc[[k]], called, proposals, rule)
        clauses.append(clause)
        boxes += drawn(nearest, "nearest")
    if more := len(causes) - len(clauses):
        clauses.append(f"{more:,} more {'gets' if more == 1 else 'get'} no call either")
    return f"Discarded: {'; '.join(clauses)}.", boxes


def _why(human: pd.DataFrame, called: str, proposals: pd.DataFrame, rule: Rule) -> tuple[str, pd.DataFrame]:
    """Why the published rule did not replace one human box, and the teacher box that came nearest."""
    teacher = in_mel(proposals[EDGES].to_numpy(float))
    common = overlap(teacher, in_mel(human[EDGES].to_numpy(float)).repeat(len(teacher), 0))
    touching = proposals.assign(inside=common / np.maximum(area(teacher), TOLERANCE))[common > TOLERANCE]
    if touching.empty:
        return f"the teacher finds nothing at all in {called}", touching
    confident = touching[at_least(touching["confidence"].to_numpy(), rule.conf)]
    # Rounded down, or a near miss would read as the limit itself.
    if confident.empty:
        nearest = touching.nlargest(1, "confidence")
        confidence = math.floor(nearest["confidence"].item() * 1000) / 1000
        return (
            f"the best teacher box in {called} has a confidence of {confidence:g}, and the rule asks for "
            f"{rule.conf:g}"
        ), nearest
    nearest = confident.nlargest(1, "inside")
    percent = math.floor(nearest["inside"].item() * 100 + 1e-8)
    return (
        f"the nearest teacher box sticks out of {called}, with {percent}% of it inside where the rule asks "
        f"for {rule.half_inside * 100:g}%"
    ), nearest


def _masked(calls: int, masks: int, causes: int) -> str:
    """The methods that mask decide on whole annotations, which may reach beyond the clip."""
    kept = f"Kept, with {counted(calls, 'sure call')} in this clip." if calls else "Kept, without a call."
    if causes:
        which = (
            "The annotation of the red box holds" if causes == 1 else "The annotation of each red box holds"
        )
        return f"{kept} {which} no sure call, so training ignores all of it."
    if masks:
        return f"{kept} Training ignores {counted(masks, 'doubtful box', 'doubtful boxes')}."
    return kept
