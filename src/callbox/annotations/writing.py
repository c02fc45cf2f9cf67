"""Writing boxes as one table, or as one table per recording."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations import audacity, delimited, raven, xeno_canto
from callbox.annotations.names import folded, split_name
from callbox.annotations.reading import DETECT_LOG
from callbox.annotations.types import BOX_COLUMNS, FORMATS, ORIGIN_COLUMNS, Layout
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike, replacing, write_bytes

_ENDINGS = {"csv": ".csv", "raven": ".Table.1.selections.txt", "audacity": ".txt", "json": ".json"}


def format_annotations(
    boxes: pd.DataFrame, format: str, *, durations_s: Mapping[str, float] | None = None
) -> str:
    """One table. `durations_s` lets Raven's Begin Time run on from one recording to the next."""
    boxes = _arranged(boxes, format)
    if format == "audacity" and (count := boxes["recording"].nunique()) > 1:
        raise CallboxError(
            f"An Audacity label file holds one recording, and these boxes are from {count:,}. "
            "Give a folder as the output, for one file per recording."
        )
    offsets_s = raven.running_offsets(boxes, durations_s or {}) if format == "raven" else 0.0
    layout = _layout(boxes, format, np.arange(1, len(boxes) + 1), offsets_s)
    return _table(layout, layout.lines.to_pylist())


def write_annotations(
    boxes: pd.DataFrame,
    format: str,
    out: PathLike,
    *,
    recordings: Sequence[str] = (),
    durations_s: Mapping[str, float] | None = None,
) -> list[Path]:
    """Write boxes as one table, or as a table for each recording.

    Args:
        boxes: A pandas table with recording, start_s, end_s, low_hz, high_hz and label. Further columns
            are written where the format has room for them.
        format: "csv", "raven", "audacity" or "json".
        out: A file. A folder, or a path without a suffix, gets a table for each recording.
        recordings: In a folder, these get a table even if they have no boxes.
        durations_s: The recordings' lengths, by which Raven's Begin Time runs on from one to the next.

    Returns:
        The files written.

    Raises:
        CallboxError: If the format is unknown or cannot hold the boxes, or a file cannot be written.
    """
    out = Path(out)
    if out.suffix and not out.is_dir():
        return [_write(out, format_annotations(boxes, format, durations_s=durations_s))]
    boxes = _arranged(boxes, format)
    names = sorted({*boxes["recording"].unique(), *recordings})
    return _write_each(boxes, format, dict(zip(names, _table_names(names, format), strict=True)), out)


def write_detections(
    parts: Iterable[tuple[Sequence[str], pd.DataFrame]], recordings: Sequence[str], format: str, folder: Path
) -> None:
    """One part at a time, of at least one. Each is some of the `recordings` and their boxes."""
    if format in {"raven", "audacity"}:
        tables = dict(zip(recordings, _table_names(recordings, format), strict=True))
        for names, boxes in parts:
            _write_each(_arranged(boxes, format), format, {name: tables[name] for name in names}, folder)
        return
    with replacing(folder / f"detections.{format}") as path, path.open("wb") as file:
        count = 0
        for number, (_, boxes) in enumerate(parts):
            layout = _layout(_arranged(boxes, format), format, count + np.arange(1, len(boxes) + 1), 0.0)
            before = layout.head if number == 0 else layout.between if count and len(boxes) else ""
            file.write((before + layout.between.join(layout.lines.to_pylist())).encode())
            count += len(boxes)
        file.write(layout.tail.encode())


def _write_each(boxes: pd.DataFrame, format: str, tables: Mapping[str, str], out: Path) -> list[Path]:
    codes = pd.Index(list(tables), dtype="str").get_indexer(pd.Index(boxes["recording"]))
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(tables) + 1))
    numbers = np.arange(1, len(boxes) + 1) - bounds[codes[order]]
    layout = _layout(boxes.take(order).reset_index(drop=True), format, numbers, 0.0)
    lines = layout.lines.to_pylist()
    return [
        _write(out / table, _table(layout, lines[bounds[i] : bounds[i + 1]]))
        for i, table in enumerate(tables.values())
    ]


def write_detect_log(recordings: pd.DataFrame, folder: Path) -> None:
    """The list of recordings that `detect` leaves beside its tables."""
    layout = delimited.layout(recordings)
    _write(folder / DETECT_LOG, _table(layout, layout.lines.to_pylist()))


def _arranged(boxes: pd.DataFrame, format: str) -> pd.DataFrame:
    if format not in FORMATS:
        raise CallboxError(f"Unknown format {format!r}: choose from {', '.join(FORMATS)}")
    first = [*BOX_COLUMNS, *(["confidence"] if "confidence" in boxes else [])]
    boxes = boxes.reindex(columns=first + [name for name in boxes if name not in (*first, *ORIGIN_COLUMNS)])
    types = {name: "float64" for name in BOX_COLUMNS[1:5] if boxes[name].dtype.kind != "f"}
    return boxes.astype(types | {"recording": "str", "label": "str"}).reset_index(drop=True)


def _layout(boxes: pd.DataFrame, format: str, numbers: np.ndarray, offsets_s: np.ndarray | float) -> Layout:
    if format == "raven":
        return raven.layout(boxes, numbers, offsets_s)
    if format == "json":
        return xeno_canto.layout(boxes, numbers)
    return audacity.layout(boxes) if format == "audacity" else delimited.layout(boxes)


def _table(layout: Layout, lines: list[str]) -> str:
    return layout.head + layout.between.join(lines) + layout.tail


def _table_names(recordings: Sequence[str], format: str) -> list[str]:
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
    return tables


def _write(path: Path, text: str) -> Path:
    try:
        write_bytes(text.encode(), path)
    except OSError as error:
        raise CallboxError(f"Cannot write {path}: {error.strerror}") from error
    return path
