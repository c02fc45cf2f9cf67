"""The result in a few sentences, computed from the tables."""

from collections.abc import Mapping

import pandas as pd

from callbox.project.params import Params
from callbox.results.analysis.label_tables import TOTAL


def findings(params: Params, tables: Mapping[str, pd.DataFrame], counts: pd.DataFrame) -> list[str]:
    last, hinted = list(params.rounds)[-1], tables["label_style"].dropna(subset="hint").head(5)
    sentences = [
        *_scores(params, last, tables["steps"].set_index("model"), counts[counts["model"] == last]),
        *_labels(last, tables["rounds"][tables["rounds"]["round"] == last].set_index("dataset")),
        *(f"In {row.dataset}, {row.hint}." for row in hinted.itertuples()),
    ]
    if params.simulate.sites:
        sentences.append("Simulated sites are among the data: these figures say nothing about real birds.")
    return sentences


def _scores(params: Params, last: str, steps: pd.DataFrame, site: pd.DataFrame) -> list[str]:
    if not params.holdout and pd.isna(steps["val_f1_iou50"][last]):
        return [
            "Nobody has labelled single calls here, so no F1 can be given.",
            f"The threshold of {last}, {steps['threshold'][last]:.2f}, comes from its own refined labels.",
            "Add a call-labelled site with --holdout to score the models.",
        ]
    f1 = steps["f1_at_val_threshold" if params.holdout else "val_f1_iou50"]
    baselines = {"calls": "the call labels alone", "human": "the bout boxes as drawn"}
    others = " and ".join(f"{f1[name]:.3f} with {labels}" for name, labels in baselines.items() if name in f1)
    result = f"{last} reaches an F1 of {f1[last]:.3f}" + (others and f", against {others}")
    if not params.holdout:
        return [f"On validation, {result}.", "No site is held out, so nothing is known about new places."]
    size = f"{len(site):,} recordings, {site['annotations'].sum():,} calls"
    return [
        f"On the unseen site, {params.holdout} ({size}), {result}.",
        f"{f1.idxmax()} scores highest, with this one seed: callbox compare tells real gains from noise.",
    ]


def _labels(last: str, rows: pd.DataFrame) -> list[str]:
    if rows.empty:
        return ["There are no bout labels to train on, so the rounds had nothing to refine."]
    share, total = rows["discarded"] / rows["training_clips"], rows.loc[TOTAL].to_dict()
    lost = f"{last} discards {share[TOTAL]:.0%} of the {total['training_clips']:,} training clips with bouts"
    if pd.notna(total["masked_share"]):
        lost = (
            f"{last} keeps all {total['training_clips']:,} training clips with bouts, "
            f"and masks {total['masked_share']:.1%} of their human boxes from the loss"
        )
    elif len(rows) > 2 and share[TOTAL]:
        worst = str(share.drop(TOTAL).idxmax())
        lost += f", most in {worst} ({share[worst]:.0%})"
    if pd.isna(total["median_box_s"]):
        return [f"{lost}."]
    before_s, after_s = total["median_human_box_s"], total["median_box_s"]
    return [f"{lost}.", f"It takes the median box from {before_s:.2f} s to {after_s:.2f} s."]
