"""A dataset's annotations, with a person's decisions applied."""

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW
from callbox.datasets.corrections import decisions, overruled
from callbox.datasets.tables import COLUMNS


def corrected_calls(calls: pd.DataFrame, reviewed: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Call labels with the decisions in place of the boxes that they are about, and those decisions."""
    decided = decisions(reviewed, calls)
    named = decided.loc[decided["named"], "annotation"]
    # To reject one of two boxes of a call must leave the other.
    gives_way, accounted_for = overruled(calls, decided[~decided["named"] | (decided[REVIEW] == ACCEPTED)])
    kept = calls.assign(doubtful=calls["doubtful"] | gives_way)
    kept = kept[~(gives_way & accounted_for) & ~calls.index.isin(named)]
    new = decided[decided[REVIEW] != REJECTED]
    new = new.assign(id=new["annotation"].map(calls["id"]).fillna(""), doubtful=new[REVIEW] == DOUBTFUL)
    return pd.concat([kept, new[[*COLUMNS, "doubtful"]]], ignore_index=True), decided


def corrected_bouts(bouts: pd.DataFrame, reviewed: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The bouts, and the decisions about them. A call that lies in none becomes a bout of its own."""
    doubts, bouts = bouts[bouts["doubtful"]], bouts[~bouts["doubtful"]]
    decided = decisions(reviewed, bouts)
    alone = (decided["annotation"] < 0) & (decided[REVIEW] == ACCEPTED)
    decided.loc[alone, "annotation"] = len(bouts) + np.arange(alone.sum())
    decided["checked"] |= alone
    new = decided[alone].assign(id="", doubtful=False)[[*COLUMNS, "doubtful"]]
    doubts = doubts[~np.logical_and(*overruled(doubts, decided))]
    return pd.concat([bouts, new, doubts], ignore_index=True), decided
