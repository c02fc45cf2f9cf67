"""What the last round did to the labels, in a few sentences."""

from collections.abc import Mapping

import pandas as pd

from callbox.project.params import Params
from callbox.results.analysis.label_tables import TOTAL


def findings(params: Params, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The sentences, from the files of metrics/tables by their stems."""
    last, hinted = list(params.rounds)[-1], tables["label_style"].dropna(subset="hint").head(5)
    return [
        *_labels(last, tables["rounds"][tables["rounds"]["round"] == last].set_index("dataset")),
        *(f"In {row.dataset}, {row.hint}." for row in hinted.itertuples()),
    ]


def _labels(last: str, rows: pd.DataFrame) -> list[str]:
    if rows.empty:
        return ["There are no bout labels to train on, so the rounds had nothing to refine."]
    share, total = rows["discarded"] / rows["training_clips"], rows.loc[TOTAL].to_dict()
    lost = (
        f"`{last}` discards {share[TOTAL]:.0%} of the {total['training_clips']:,} training clips with bouts"
    )
    if pd.notna(total.get("masked_share")):
        lost = (
            f"`{last}` keeps all {total['training_clips']:,} training clips with bouts, "
            f"and masks {total['masked_share']:.1%} of their human boxes from the loss"
        )
    elif len(rows) > 2 and share[TOTAL]:
        worst = str(share.drop(TOTAL).idxmax())
        lost += f", most in {worst} ({share[worst]:.0%})"
    before_s, after_s = total.get("median_whole_annotation_s"), total["median_box_s"]
    if pd.isna(before_s) or pd.isna(after_s):
        return [f"{lost}."]
    return [
        f"{lost}.",
        f"The median bout lasts {before_s:.2f} s, and the median refined box {after_s:.2f} s.",
    ]
