"""The column `review`, and how a box that a person vouches for is told from a model's."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW, Annotations

NO_CALLS = (DOUBTFUL, REJECTED)
MAX_RATING = 10  # whole numbers up to this are a person's rating, as in "confidence from 1 to 5"


def states(boxes: pd.DataFrame) -> pd.Series:
    """For each box: "", DOUBTFUL, ACCEPTED or REJECTED."""
    return boxes[REVIEW].fillna("") if REVIEW in boxes else pd.Series("", boxes.index, "str")


def confidences(boxes: pd.DataFrame) -> pd.Series:
    """For each box, NaN if it has none."""
    return boxes["confidence"] if "confidence" in boxes else pd.Series(np.nan, boxes.index)


def by_person(boxes: pd.DataFrame, refined: bool = False) -> np.ndarray:
    """Whether a person drew or accepted each box.

    An unmarked box is a model's if it has a confidence. One that is drawn into such a table has none.

    Args:
        boxes: As `read_annotations` gives them.
        refined: The table began as a model's, which `annotation_id` beside `review` shows too. If it has
            no confidences, as in Audacity's format, all its unmarked boxes count as the model's.
    """
    state, confidence = states(boxes), confidences(boxes)
    refined = refined or ("annotation_id" in boxes and REVIEW in boxes)
    if "confidence" not in boxes:
        drawn = np.full(len(boxes), not refined)
    elif not refined and confidence.dropna().isin(range(MAX_RATING + 1)).all():
        drawn = np.ones(len(boxes), bool)
    else:
        drawn = confidence.isna().to_numpy()
    return (state == ACCEPTED).to_numpy() | ((state == "").to_numpy() & drawn)


def vouched_for(read: Annotations) -> np.ndarray:
    """`by_person` for what was read. Marks after Audacity's labels show that `refine` wrote them."""
    return by_person(read.boxes, refined=read.format == "audacity" and REVIEW in read.boxes)


def left_out(doubtful: bool = False, rejected: bool = False) -> Collection[str]:
    """NO_CALLS, less those that are asked for."""
    return [state for state, wanted in {DOUBTFUL: doubtful, REJECTED: rejected}.items() if not wanted]


def without_states(boxes: pd.DataFrame, without: Collection[str], notes: list[str]) -> pd.DataFrame:
    """The boxes with none of these marks. The others are counted in `notes`."""
    state = states(boxes)
    notes += [
        f"Boxes left out that are marked as {mark}: {count:,}. --{mark} keeps them."
        for mark in without
        if (count := (state == mark).sum())
    ]
    return boxes[~state.isin(without)].reset_index(drop=True)
