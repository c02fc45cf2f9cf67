"""A round's label set: the call labels, plus the bouts as the rule refines and a person corrects them."""

import sys
from dataclasses import replace
from functools import cache, partial

import pandas as pd

from callbox.core.parquet import read_table, write_table
from callbox.core.paths import CLIPS, DECISIONS_FILE, LABELS, PROPOSALS
from callbox.datasets.labelset import OUTCOMES_FILE, LabelSet
from callbox.datasets.store import Store
from callbox.datasets.tables import optional_table
from callbox.datasets.training_calls import training_calls
from callbox.labels.corrected import relabel_corrected
from callbox.labels.driver import relabel
from callbox.labels.outcomes import in_training, unreplaced_share
from callbox.labels.rule import Rule
from callbox.labels.selection import select_clips
from callbox.project.params import Params
from callbox.project.roles import rule_for, training_sets
from callbox.project.round_teachers import teacher_of


def run(params: Params, name: str) -> None:
    everything, rule, round_ = LabelSet.read(CLIPS), rule_for(params, name), params.rounds[name]
    teacher = partial(teacher_of, params, name)
    proposals = partial(read_table, PROPOSALS / f"{name}.parquet")
    bouts = everything.of(training_sets(params, "bout"))
    store = Store(params.datasets, params.spectrogram)
    calls = cache(lambda: training_calls(everything.of(training_sets(params, "call"))))
    method = partial(relabel, rule=rule, teacher=teacher, proposals=proposals, store=store, call_labels=calls)
    decided = optional_table(DECISIONS_FILE, training_sets(params, "bout"))
    refined, outcomes = relabel_corrected(bouts, decided, method, rule, params.spectrogram)

    # The bouts come first, so that their clips keep the numbers that proposals and outcomes use.
    labels = refined + everything.of(training_sets(params, "call", "background"))
    labels = replace(labels, clips=select_clips(labels.clips, outcomes, rule, round_.fraction))
    labels.write(LABELS / name)
    write_table(outcomes, LABELS / name / OUTCOMES_FILE)

    if _tell_losses(name, rule, in_training(outcomes, labels.clips), len(labels.used_for("discarded"))):
        loss = "masks every bout box" if rule.masks else "discards every clip with a bout box"
        advice = f"rule.conf is {rule.conf}. Lower it, or add examples."
        if len(confidence := proposals()["confidence"]):
            advice = (
                f"The most confident box of its teacher, {round_.teacher}, has {confidence.max():.3f}; "
                f"rule.conf is {rule.conf} and rule.half_inside is {rule.half_inside}. Lower them, or give "
                "the teacher more labels or epochs."
            )
        print(
            f"WARNING: {name} {loss}, and learns its calls from the call labels alone. {advice}",
            file=sys.stderr,
        )


def _tell_losses(name: str, rule: Rule, human: pd.DataFrame, discarded: int) -> bool:
    """Print what is masked or discarded, and return whether that is everything."""
    outcome, clips = human["outcome"], human["clip"].nunique()
    if rule.masks:
        share = unreplaced_share(outcome)
        fate = f"{share:.1%} of the {len(human):,} human boxes in training clips are masked"
    else:
        share = discarded / max(clips, 1)
        fate = f"{discarded:,} of {clips:,} training clips with bout boxes are discarded"
    print(
        f"{name}: {fate}: {(outcome == 'no_teacher_box').sum():,} human boxes have no teacher box, "
        f"and at {(outcome == 'sticks_out').sum():,} the teacher boxes stick out."
    )
    return share == 1
