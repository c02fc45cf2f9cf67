"""Boxes as the text of one table, or of a table per recording."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations import audacity, delimited, raven, xeno_canto
from callbox.annotations.folder import DETECT_LOG
from callbox.annotations.names import folded, split_name
from callbox.annotations.types import (
    BOX_COLUMNS,
    CHANNEL,
    FILE_START,
    FORMATS,
    ORIGIN_COLUMNS,
    Layout,
    some,
)
from callbox.core.errors import CallboxError
from callbox.core.files import write_bytes

_ENDINGS = {"csv": ".csv", "raven": ".Table.1.selections.txt", "audacity": ".txt", "json": ".json"}


def format_annotations(
    boxes: pd.DataFrame,
    format: str,
    *,
    durations_s: Mapping[str, float] | None = None,
    paths: Mapping[str, Path] | None = None,
) -> str:
    """One table. For Raven, `durations_s` lets Begin Time run on, and `paths` gives Begin Path."""
    boxes = _arranged(boxes, format)
    check_fits_one_table(boxes["recording"].nunique(), format)
    offsets_s = raven.running_offsets(boxes, durations_s or {}) if format == "raven" else 0.0
    layout = _layout(boxes, format, np.arange(1, len(boxes) + 1), paths or {}, offsets_s)
    return _table(layout, layout.lines.to_pylist())


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise CallboxError(f"Unknown format {format!r}: choose from {', '.join(FORMATS)}")


def check_fits_one_table(recordings: int, format: str) -> None:
    if format == "audacity" and recordings > 1:
        raise CallboxError(
            f"An Audacity label file holds one recording, and these boxes are from {recordings:,}. "
            "Give a folder as the output, for one file per recording."
        )


def carried_over(
    boxes: pd.DataFrame, source: str, format: str, own: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Boxes from the format `source`, to be written in `format`, and a note if `own` columns are lost."""
    # Raven has no way to leave the channel out, so 1 throughout says nothing.
    if source == "raven" and CHANNEL in boxes and not (boxes[CHANNEL] > 1).any():
        boxes = boxes.drop(columns=CHANNEL)
    lost = [name for name in own if name in boxes and name != FILE_START]
    notes = [f"Audacity's format has no room for the columns {some(lost)}."]
    return boxes, notes if lost and format == "audacity" else []


def write_in_parts(parts: Iterable[pd.DataFrame], format: str, path: Path) -> None:
    """One CSV or JSON table from at least one part, of which only one is in memory at a time."""
    with path.open("wb") as file:
        count = 0
        for number, boxes in enumerate(parts):
            layout = _layout(_arranged(boxes, format), format, count + np.arange(1, len(boxes) + 1), {})
            before = layout.head if number == 0 else layout.between if count and len(boxes) else ""
            file.write((before + layout.between.join(layout.lines.to_pylist())).encode())
            count += len(boxes)
        file.write(layout.tail.encode())


def write_each(
    boxes: pd.DataFrame, format: str, tables: Mapping[str, str], folder: Path, paths: Mapping[str, Path]
) -> None:
    """A table for each recording in `tables`, under the name given there."""
    boxes = _arranged(boxes, format)
    codes = pd.Index(list(tables), dtype="str").get_indexer(pd.Index(boxes["recording"]))
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(tables) + 1))
    numbers = np.arange(1, len(boxes) + 1) - bounds[codes[order]]
    layout = _layout(boxes.take(order).reset_index(drop=True), format, numbers, paths, alone=list(tables))
    lines = layout.lines.to_pylist()
    for i, table in enumerate(tables.values()):
        write_bytes(_table(layout, lines[bounds[i] : bounds[i + 1]]).encode(), folder / table)


def write_detect_log(recordings: pd.DataFrame, folder: Path) -> None:
    """The list of recordings that `detect` leaves beside its tables."""
    layout = delimited.layout(recordings)
    write_bytes(_table(layout, layout.lines.to_pylist()).encode(), folder / DETECT_LOG)


def _arranged(boxes: pd.DataFrame, format: str) -> pd.DataFrame:
    check_format(format)
    first = [*BOX_COLUMNS, *(["confidence"] if "confidence" in boxes else [])]
    boxes = boxes.reindex(columns=first + [name for name in boxes if name not in (*first, *ORIGIN_COLUMNS)])
    types = {name: "float64" for name in BOX_COLUMNS[1:5] if boxes[name].dtype.kind != "f"}
    return boxes.astype(types | {"recording": "str", "label": "str"}).reset_index(drop=True)


def _layout(
    boxes: pd.DataFrame,
    format: str,
    numbers: np.ndarray,
    paths: Mapping[str, Path],
    offsets_s: np.ndarray | float = 0.0,
    alone: Sequence[str] = (),
) -> Layout:
    """`alone` lists the recordings, silent ones too, if each gets a table of its own."""
    if format == "raven":
        files = raven.file_columns(alone or boxes["recording"].unique().tolist(), paths, bool(alone))
        return raven.layout(boxes, numbers, offsets_s, files)
    boxes = boxes.drop(columns=FILE_START, errors="ignore")
    if CHANNEL in boxes and boxes[CHANNEL].dtype.kind == "f":
        boxes = boxes.astype({CHANNEL: "Int64"})
    if format == "json":
        return xeno_canto.layout(boxes, numbers)
    return audacity.layout(boxes) if format == "audacity" else delimited.layout(boxes)


def _table(layout: Layout, lines: list[str]) -> str:
    return layout.head + layout.between.join(lines) + layout.tail


def table_names(recordings: Sequence[str], format: str) -> dict[str, str]:
    """A relative path for each recording's table: none hidden, and no two alike in any letter case."""
    ending = _ENDINGS[format]
    names = [split_name(recording) for recording in recordings]
    stems = [
        "/".join(re.sub(r"^\.|^[A-Za-z]:|[\0-\x1f]|^$", "_", part) for part in (*name.folders, name.stem))
        for name in names
    ]
    uses = Counter(folded(stem + ending) for stem in stems) + Counter([DETECT_LOG])
    taken: Counter[str] = Counter()
    tables = []
    for stem, name in zip(stems, names, strict=True):
        if uses[folded(stem + ending)] > 1:
            stem += name.extension
        while taken[key := folded(stem)]:
            taken[key] += 1
            stem += f"~{taken[key]}"
        taken[key] = 1
        tables.append(stem + ending)
    return dict(zip(recordings, tables, strict=True))
