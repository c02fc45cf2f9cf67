"""A round's label set: the call labels, plus the bouts as the rule refines them."""

import sys

import numpy as np
import pandas as pd

from callbox.core.geometry import at_least
from callbox.core.parquet import read_table, write_table
from callbox.core.paths import CLIPS, LABELS, MODELS, PROPOSALS, SPECTROGRAMS
from callbox.datasets.labelset import OUTCOMES_FILE, LabelSet
from callbox.datasets.splits import random_keys
from callbox.inference.detector import Detector
from callbox.labels.relabel import by_consensus, by_published_rule
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    everything = LabelSet.read(CLIPS)
    bouts = everything.of(params.training_sets("bout"))
    rule = params.rule_for(name)
    if rule.method == "consensus":
        teacher = Detector.for_hardware(MODELS / params.rounds[name].teacher)
        refined, outcomes = by_consensus(bouts, teacher, SPECTROGRAMS, rule)
    else:
        proposals = read_table(PROPOSALS / f"{name}.parquet")
        proposals = proposals[at_least(proposals["confidence"].to_numpy(), rule.conf)]  # most are weaker
        refined, outcomes = by_published_rule(bouts, proposals, rule)

    # The bouts come first, so that their clips keep the numbers that proposals and outcomes use.
    labels = refined + everything.of(params.training_sets("call", "background"))
    clips = labels.clips
    _thin(clips, params.rounds[name].fraction)
    planned = (clips["use"] == "train") & clips["clip"].isin(outcomes["clip"])
    outcome = outcomes.loc[planned.to_numpy()[outcomes["clip"]], "outcome"]
    failed = outcome != "replaced"
    if rule.method == "consensus":
        fate = f"{failed.sum():,} of {len(outcome):,} human boxes in training clips are masked"
        all_lost = bool(failed.all())
    else:
        discarded = clips["clip"].isin(outcomes.loc[outcome.index[failed], "clip"])
        clips.loc[discarded, "use"] = "discarded"
        fate = f"{discarded.sum():,} of {planned.sum():,} training clips with bout boxes are discarded"
        all_lost = discarded.equals(planned)
    labels.write(LABELS / name)
    write_table(outcomes, LABELS / name / OUTCOMES_FILE)

    print(
        f"{name}: {fate}: {(outcome == 'no_teacher_box').sum():,} human boxes have no teacher box, "
        f"and at {(outcome == 'sticks_out').sum():,} the teacher boxes stick out."
    )
    if planned.any() and all_lost:
        _warn(params, name)


def _thin(clips: pd.DataFrame, fraction: float) -> None:
    """Train on only a fraction of each dataset's recordings, rounded up."""
    recordings = clips.loc[clips["use"] == "train", ["dataset", "recording"]].drop_duplicates()
    by_dataset = recordings.assign(random_key=random_keys("fraction", recordings["recording"])).groupby(
        "dataset"
    )["random_key"]
    dropped = recordings[by_dataset.rank() > np.ceil(fraction * by_dataset.transform("size"))]
    is_dropped = pd.MultiIndex.from_frame(clips[dropped.columns]).isin(pd.MultiIndex.from_frame(dropped))
    clips.loc[is_dropped & (clips["use"] == "train"), "use"] = "none"


def _warn(params: Params, name: str) -> None:
    rule, teacher = params.rule_for(name), params.rounds[name].teacher
    best = read_table(PROPOSALS / f"{name}.parquet")["confidence"].to_numpy().max(initial=0)
    loss = "masks every bout box" if rule.method == "consensus" else "discards every clip with a bout box"
    print(
        f"WARNING: {name} {loss}, and learns its calls from the call labels alone. "
        f"The most confident box of its teacher, {teacher}, has {best:.3f}; rule.conf is {rule.conf} and "
        f"rule.half_inside is {rule.half_inside}. Lower them, or give the teacher more labels or epochs.",
        file=sys.stderr,
    )
