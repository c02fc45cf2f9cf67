"""The models of one run in order of their F1 on the hold-out, and how sure that order is."""

import numpy as np
import pandas as pd

from callbox.results.analysis.intervals import MIN_RECORDINGS, difference, f1_interval
from callbox.scores.matching import f1_score

COUNTS = ["matches_f1_at_val_threshold", "detections_f1_at_val_threshold", "annotations"]
# It learns from true calls, which no user of the recipe has.
REFERENCE = "ceiling"


def best_first(f1: pd.Series) -> list[str]:
    """The models that compete, by their F1. Of equals, the earlier step of the recipe comes first."""
    return list(f1.drop(REFERENCE, errors="ignore").sort_values(ascending=False, kind="stable").index)


def standings(counts: pd.DataFrame) -> pd.DataFrame:
    """Each model's result at its threshold from validation.

    Args:
        counts: metrics/holdout.csv, in which each model has the same recordings in the same order.

    Returns:
        A row for each model, by name: recordings, calls, found, missed, false, precision, recall, and f1
        with its 95% interval from f1_low to f1_high. `behind` is the best model's lead over it, with
        behind_low and behind_high. With too few recordings, the intervals are NaN.
    """
    sides = {str(name): rows[COUNTS].to_numpy(float) for name, rows in counts.groupby("model", sort=False)}
    found, detections, calls = np.array([side.sum(axis=0) for side in sides.values()], int).T
    recordings = len(counts) // len(sides)
    table = pd.DataFrame(
        {
            "recordings": recordings,
            "calls": calls,
            "found": found,
            "missed": calls - found,
            "false": detections - found,
            "precision": found / np.where(detections, detections, np.nan),
            "recall": found / np.maximum(calls, 1),
            "f1": f1_score(found, detections, calls),
        },
        index=pd.Index(sides, name="model"),
    )
    best, *others = best_first(table["f1"])
    table["behind"] = table["f1"][best] - table["f1"][others]
    table[["f1_low", "f1_high", "behind_low", "behind_high"]] = np.nan
    if recordings >= MIN_RECORDINGS:
        table[["f1_low", "f1_high"]] = [f1_interval(side) for side in sides.values()]
        for name in others:
            lead = difference(sides[name][None], sides[best][None])
            table.loc[name, ["behind_low", "behind_high"]] = [lead.low, lead.high]
    return table
