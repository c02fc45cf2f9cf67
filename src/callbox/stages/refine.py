"""A round's label set: the call labels, plus the bouts as the rule refines them."""

import sys

import numpy as np
import pandas as pd

from callbox.labelset import LabelSet
from callbox.layout import CLIPS, LABELS, PROPOSALS
from callbox.params import Params
from callbox.rule import apply_rule
from callbox.splits import draw
from callbox.tables import read_table, write_table


def run(params: Params, name: str) -> None:
    everything = LabelSet.read(CLIPS)
    bouts = everything.of(params.training_sets("bout"))
    proposals = read_table(PROPOSALS / f"{name}.parquet")
    result = apply_rule(bouts.boxes, proposals, params.rule_for(name))

    source = bouts.boxes.drop(columns=result.boxes.columns, errors="ignore").take(result.replaces)
    boxes = result.boxes.join(source.reset_index(drop=True)).sort_values("clip", kind="stable")
    discarded = bouts.clips["clip"].isin(
        result.outcomes.loc[result.outcomes["outcome"] != "replaced", "clip"]
    )
    clips = bouts.clips.assign(discarded=discarded, use=bouts.clips["use"].mask(discarded, "none"))

    # The bouts come first, so that their clips keep the numbers that proposals and outcomes use.
    labels = LabelSet(clips, boxes) + everything.of(params.training_sets("call", "background"))
    _thin(labels.clips, params.rounds[name].fraction)
    labels.write(LABELS / name)
    write_table(result.outcomes, LABELS / name / "outcomes.parquet")
    _tell(params, name, result.outcomes, proposals, int(discarded.sum()))


def _thin(clips: pd.DataFrame, fraction: float) -> None:
    """Train on only a fraction of each dataset's recordings, rounded up."""
    recordings = clips.loc[clips["use"] == "train", ["dataset", "recording"]].drop_duplicates()
    by_dataset = recordings.assign(lot=draw("fraction", recordings["recording"])).groupby("dataset")["lot"]
    dropped = recordings[by_dataset.rank() > np.ceil(fraction * by_dataset.transform("size"))]
    is_dropped = pd.MultiIndex.from_frame(clips[dropped.columns]).isin(pd.MultiIndex.from_frame(dropped))
    clips.loc[is_dropped & (clips["use"] == "train"), "use"] = "none"


def _tell(params: Params, name: str, outcomes: pd.DataFrame, proposals: pd.DataFrame, discarded: int) -> None:
    clips, counts = outcomes["clip"].nunique(), outcomes["outcome"].value_counts()
    why = f"{counts.get('no_teacher_box', 0):,} had no teacher box, and at {counts.get('sticks_out', 0):,} the teacher boxes stick out"
    print(
        f"{name}: {discarded:,} of {clips:,} bout clips discarded. Of {len(outcomes):,} human boxes, {why}."
    )
    if clips and discarded == clips:
        rule, teacher = params.rule_for(name), params.rounds[name].teacher
        best = proposals["confidence"].max() if len(proposals) else 0
        print(
            f"WARNING: {name} discards every clip with a bout box, so it learns from the call labels alone. The most "
            f"confident box of its teacher, {teacher}, has {best:.3f}; rule.conf is {rule.conf} and rule.half_inside "
            f"is {rule.half_inside}. Lower them, or give the teacher more call labels or epochs.",
            file=sys.stderr,
        )
