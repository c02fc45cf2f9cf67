"""A round's label set: the call labels, plus the bouts as the rule refines them."""

import sys

import numpy as np
import pandas as pd

from callbox.labelset import OUTCOMES_FILE, LabelSet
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
    # The bouts come first, so that their clips keep the numbers that proposals and outcomes use.
    labels = LabelSet(bouts.clips, boxes) + everything.of(params.training_sets("call", "background"))
    clips, outcomes = labels.clips, result.outcomes
    _thin(clips, params.rounds[name].fraction)
    planned = (clips["use"] == "train") & clips["clip"].isin(outcomes["clip"])
    discarded = planned & clips["clip"].isin(outcomes.loc[outcomes["outcome"] != "replaced", "clip"])
    clips.loc[discarded, "use"] = "discarded"
    labels.write(LABELS / name)
    write_table(outcomes, LABELS / name / OUTCOMES_FILE)

    counts = outcomes.loc[outcomes["clip"].isin(clips["clip"][planned]), "outcome"].value_counts()
    print(
        f"{name}: {discarded.sum():,} of {planned.sum():,} training clips with bout boxes are discarded: "
        f"{counts.get('no_teacher_box', 0):,} human boxes have no teacher box, "
        f"and at {counts.get('sticks_out', 0):,} the teacher boxes stick out."
    )
    if planned.any() and discarded.equals(planned):
        _warn(params, name, proposals)


def _thin(clips: pd.DataFrame, fraction: float) -> None:
    """Train on only a fraction of each dataset's recordings, rounded up."""
    recordings = clips.loc[clips["use"] == "train", ["dataset", "recording"]].drop_duplicates()
    by_dataset = recordings.assign(lot=draw("fraction", recordings["recording"])).groupby("dataset")["lot"]
    dropped = recordings[by_dataset.rank() > np.ceil(fraction * by_dataset.transform("size"))]
    is_dropped = pd.MultiIndex.from_frame(clips[dropped.columns]).isin(pd.MultiIndex.from_frame(dropped))
    clips.loc[is_dropped & (clips["use"] == "train"), "use"] = "none"


def _warn(params: Params, name: str, proposals: pd.DataFrame) -> None:
    rule, teacher = params.rule_for(name), params.rounds[name].teacher
    best = proposals["confidence"].max() if len(proposals) else 0
    print(
        f"WARNING: {name} discards every clip with a bout box, and learns from the call labels alone. "
        f"The most confident box of its teacher, {teacher}, has {best:.3f}; rule.conf is {rule.conf} and "
        f"rule.half_inside is {rule.half_inside}. Lower them, or give the teacher more labels or epochs.",
        file=sys.stderr,
    )
