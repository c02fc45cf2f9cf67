"""A project's call labels as the examples of bouts that have the same label and none of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from callbox.annotations.names import folded
from callbox.core.geometry import EDGES
from callbox.datasets.store import Store
from callbox.labels.calls import Guide, Labelled, evenly, rows_by

MOST_BORROWED = 50  # for each label


def with_borrowed_examples(guide: Guide, calls: pd.DataFrame, store: Store) -> Guide:
    """Left to its estimate, the splitter may box songs where the call labels box notes, and teach both.

    `calls` are as `training_calls` gives them. A call length that the user has given prevails.
    """
    lacking = pd.Series(guide.names, dtype="str").drop(guide.examples.label, errors="ignore")
    wanted = lacking[lacking != ""].map(folded).rename_axis("label").reset_index(name="name")
    lent = calls.assign(name=calls["label"].map(folded))[calls["drawn"]].drop(columns="label")
    lent = lent.merge(wanted, on="name")
    if guide.call_length_s or lent.empty:
        return guide
    chosen = [evenly(rows, MOST_BORROWED) for rows in rows_by(lent["label"].to_numpy(int)).values()]
    lent = lent.take(np.concatenate(chosen))
    audio = list(guide.audio)
    for dataset, own in lent.groupby("dataset"):
        number, names = pd.factorize(own["recording"])
        lent.loc[own.index, "number"] = len(audio) + number
        audio += store.open_recordings(str(dataset), names)
    borrowed = lent[EDGES].to_numpy(float), lent["number"].to_numpy(int), lent["label"].to_numpy(int)
    examples = Labelled(*map(np.concatenate, zip(guide.examples, borrowed, strict=True)))
    return replace(guide, audio=audio, examples=examples, holders=np.append(guide.holders, [-1] * len(lent)))
