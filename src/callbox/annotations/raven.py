"""What is particular to Raven's selection tables."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import delimited
from callbox.annotations.columns import RAVEN
from callbox.annotations.names import TABLE_EXTENSIONS, split_name
from callbox.annotations.own_columns import renamed
from callbox.annotations.types import CHANNEL, FILE_START, Layout
from callbox.core.bands import banded
from callbox.core.files import as_text
from callbox.core.geometry import EDGES


def may_repeat(selections: pa.Array, table: np.ndarray) -> bool:
    """False when each table's Selection numbers count up, which is quick to see."""
    try:
        return bool(((np.diff(pc.cast(selections, pa.int64())) <= 0) & (np.diff(table) == 0)).any())
    except pa.ArrowInvalid:
        return True


def repeated_views(boxes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat a selection in another view, and those whose selection is on several channels.

    One number can also stand for two different boxes.
    """
    spans = boxes[["mention", "id", "start_s", "end_s", "label"]]
    span = spans.groupby(list(spans), sort=False, dropna=False).ngroup().to_numpy()
    has_band = ~np.isnan(banded(boxes[EDGES].to_numpy(float))[:, 3])
    bare_view = ~has_band & (np.bincount(span, has_band)[span] > 0)
    channels = boxes.get(CHANNEL, pd.Series(1, boxes.index)).groupby(span).transform("nunique").to_numpy()
    return bare_view | boxes[["low_hz", "high_hz"]].assign(span=span).duplicated().to_numpy(), channels > 1


def running_offsets(boxes: pd.DataFrame, durations_s: Mapping[str, float]) -> np.ndarray | float:
    """Where each box's recording starts in the sequence: as the input said, or by the recordings' lengths.

    Where neither is known, each time is its recording's own.
    """
    codes, names = pd.factorize(boxes["recording"])
    given = boxes.get(FILE_START)
    if given is not None and given.notna().all() and given.groupby(codes).first().round(2).is_unique:
        return given.to_numpy(float)
    lengths = np.array([durations_s.get(name, math.nan) for name in names], dtype=float)
    starts = np.concatenate([[0], np.cumsum(lengths)])[codes]
    return starts if np.isfinite(starts).all() else 0.0


def layout(
    boxes: pd.DataFrame, numbers: np.ndarray, offsets_s: np.ndarray | float, files: pd.DataFrame
) -> Layout:
    """`files` is from `file_columns`."""
    table = pd.DataFrame(
        {
            "id": numbers,
            "view": "Spectrogram 1",
            CHANNEL: boxes[CHANNEL].fillna(1).astype(int) if CHANNEL in boxes else 1,
            "start_s": boxes["start_s"].astype(float) + offsets_s,
            "end_s": boxes["end_s"].astype(float) + offsets_s,
            # Raven needs numbers here. A band from 0 to 0 reads back as time only.
            "low_hz": boxes["low_hz"].fillna(0),
            "high_hz": boxes["high_hz"].fillna(0),
        }
    )
    named = files.take(files.index.get_indexer(pd.Index(boxes["recording"]))).reset_index(drop=True)
    if len(files.columns):
        table = table.join(named.filter(["file", "recording"])).assign(
            offset_s=boxes["start_s"].astype(float)
        )
    table = table.join(boxes[[name for name in boxes if name not in (*table, "recording", FILE_START)]])
    table = renamed(table, RAVEN)
    if "name" in named:
        table["recording"] = named["name"]
    return delimited.layout(table, "\t")


def file_columns(recordings: Sequence[str], paths: Mapping[str, Path], alone: bool) -> pd.DataFrame:
    """By recording, what is known of its `file`, of its full path (`recording`), and our `name` for it.

    Raven opens the sound from Begin Path, so that is a real, absolute path or absent. A table that is `alone`
    is named after its recording.
    """
    rows = []
    for recording in recordings:
        name = split_name(recording)
        is_audio = bool(name.extension) and recording.endswith(name.extension)
        file = name.stem + name.extension
        path = as_text(str(paths[recording].absolute())) if recording in paths else ""
        path = path or (recording if name.absolute and is_audio else "")
        ours = "/".join([*name.folders, file]) if recording.lower().endswith(TABLE_EXTENSIONS) else recording
        implied = ours == (path or file) if name.extension else alone
        rows.append([file if name.extension else "", path, ours, implied])
    files = pd.DataFrame(
        rows, pd.Index(list(recordings), dtype="str"), ["file", "recording", "name", "implied"]
    )
    known = [column for column in ("file", "recording") if (files[column] != "").any()]
    needs_name = not files["implied"].all() or (known and (files["file"] == "").any())
    return files[[*known, *(["name"] if needs_name else [])]].astype("str")
