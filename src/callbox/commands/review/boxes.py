"""The boxes under review: a table with a row for each, indexed by a number that the box keeps."""

from typing import Any

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, CHANNEL, DOUBTFUL, REJECTED, REVIEW
from callbox.core.geometry import EDGES

ANNOTATION = "annotation_id"
VIEW = "view"  # derived, and never written
OURS = ["recording", *EDGES, "label", "confidence", ANNOTATION, REVIEW, CHANNEL]
NUMBERS = [*EDGES, "confidence", CHANNEL]

Row = dict[str, Any]
"""One box, with None for NaN."""


def typed(boxes: pd.DataFrame, own: list[str]) -> pd.DataFrame:
    """With just our columns and the user's `own`, as numbers or as text. Missing ones are empty."""
    boxes = boxes.reindex(columns=[*OURS, *own])
    texts = [name for name in boxes if name not in NUMBERS]
    types = dict.fromkeys(NUMBERS, "float64") | dict.fromkeys(texts, "str")
    return boxes.astype(types).fillna(dict.fromkeys(texts, ""))


def own_columns(boxes: pd.DataFrame) -> list[str]:
    return [name for name in boxes.columns if name not in (*OURS, VIEW)]


def rows(boxes: pd.DataFrame) -> dict[int, Row]:
    """Each box by its number."""
    names = list(boxes.columns)
    columns = [[None if value != value else value for value in boxes[name].tolist()] for name in names]
    return {
        box: dict(zip(names, values, strict=True))
        for box, *values in zip(boxes.index.tolist(), *columns, strict=True)
    }


def is_reviewed(boxes: pd.DataFrame) -> np.ndarray:
    """Whether a person has judged each box. A doubt is a person's if it has no confidence."""
    state = boxes[REVIEW]
    return (state.isin([ACCEPTED, REJECTED]) | ((state == DOUBTFUL) & boxes["confidence"].isna())).to_numpy()


def reviewed(row: Row | None) -> bool:
    """`is_reviewed` for one box."""
    return row is not None and (
        row[REVIEW] in (ACCEPTED, REJECTED) or (row[REVIEW] == DOUBTFUL and row["confidence"] is None)
    )


def is_unsplit(boxes: pd.DataFrame) -> np.ndarray:
    """Whether each box is a bout that has no calls yet, marked as `refine` marks one."""
    return ((boxes[REVIEW] == DOUBTFUL) & (boxes["confidence"] == 0)).to_numpy()


def recording_numbers(*tables: pd.DataFrame) -> list[np.ndarray]:
    """For each table, a number for each row's recording, which is the same in all of them."""
    numbers = pd.factorize(pd.concat([table["recording"] for table in tables]))[0]
    return np.split(numbers, np.cumsum([len(table) for table in tables[:-1]]))


def edges(boxes: pd.DataFrame) -> np.ndarray:
    return boxes[EDGES].to_numpy(float, copy=True)
