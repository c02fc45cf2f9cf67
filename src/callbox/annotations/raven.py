"""What is particular to Raven's selection tables."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import delimited
from callbox.annotations.columns import RAVEN
from callbox.annotations.types import DECIMALS, Layout


def times_in_file(start: np.ndarray, end: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Begin Time runs on across the files of a sequence, and File Offset does not."""
    # File Offset has only four decimals, so Begin Time is better where they agree.
    shift = start - offset
    agree = np.abs(shift) < 1e-4
    start, end = (np.where(agree, time, (time - shift).round(DECIMALS)) for time in (start, end))
    return start, end


def may_repeat(selections: pa.Array, table: np.ndarray) -> bool:
    """False when each table's Selection numbers count up, which is quick to see."""
    try:
        return bool(((np.diff(pc.cast(selections, pa.int64())) <= 0) & (np.diff(table) == 0)).any())
    except pa.ArrowInvalid:
        return True


def repeated_views(boxes: pd.DataFrame) -> np.ndarray:
    """Raven lists a selection once per view. One number can also stand for two different boxes."""
    spans = boxes[["mention", "id", "start_s", "end_s", "label"]]
    span = spans.groupby(list(spans), sort=False, dropna=False).ngroup().to_numpy()
    has_band = boxes["high_hz"].notna().to_numpy()
    bare_view = ~has_band & (np.bincount(span, has_band)[span] > 0)
    return bare_view | boxes[["low_hz", "high_hz"]].assign(span=span).duplicated().to_numpy()


def running_offsets(boxes: pd.DataFrame, durations_s: Mapping[str, float]) -> np.ndarray:
    """Where each box's recording starts, when the recordings are opened as one sequence."""
    codes, names = pd.factorize(boxes["recording"])
    lengths = np.array([durations_s.get(name, math.inf) for name in names], dtype=float)
    lengths = np.where(np.isfinite(lengths), lengths, np.ceil(boxes["end_s"].groupby(codes).max()))
    return np.concatenate([[0], np.cumsum(lengths)])[codes]


def layout(boxes: pd.DataFrame, numbers: np.ndarray, offsets_s: np.ndarray | float) -> Layout:
    codes, paths = pd.factorize(boxes["recording"])
    table = pd.DataFrame(
        {
            "id": numbers,
            "view": "Spectrogram 1",
            "Channel": 1,
            "start_s": boxes["start_s"].astype(float) + offsets_s,
            "end_s": boxes["end_s"].astype(float) + offsets_s,
            # Raven needs numbers here. A band from 0 to 0 reads back as time only.
            "low_hz": boxes["low_hz"].fillna(0),
            "high_hz": boxes["high_hz"].fillna(0),
            "file": paths.astype("str").str.replace(r"^.*[/\\]", "", regex=True).take(codes),
            "recording": boxes["recording"],
            "offset_s": boxes["start_s"].astype(float),
        }
    )
    table = table.join(boxes[[name for name in boxes if name not in table]])
    return delimited.layout(table.rename(columns=RAVEN), "\t")
