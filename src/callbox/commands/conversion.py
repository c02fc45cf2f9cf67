"""`callbox convert`: annotations in another format."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.output import Output
from callbox.annotations.reading import read_annotations
from callbox.annotations.review import left_out
from callbox.annotations.types import CHANNEL
from callbox.annotations.writing import carried_over, format_annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Unopened
from callbox.commands.export.label_set import LabelSetSource
from callbox.labels.whole import find_label_set


def convert(
    tables: Path,
    out: str | None,
    format: str | None,
    *,
    audio: Path | None,
    columns: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    overwrite: bool,
    doubtful: bool = False,
    rejected: bool = False,
) -> tuple[str, list[str]]:
    """The text for standard output, if there is no `out`, and the notes.

    A table keeps all its rows, with their marks. `doubtful` and `rejected` are for a label set.
    """
    if folder := find_label_set(tables):
        source = LabelSetSource(folder, left_out(doubtful, rejected), where)
        output = None if out is None else Output(out, [folder], overwrite)
        format = output.format(format, "csv") if output else format or "csv"
        boxes, lost = carried_over(source.table(), "csv", format, ["confidence", "annotation_id", "dataset"])
        return _written(boxes, format, output, (), source.paths()), source.notes + lost
    output = None if out is None else Output(out, [tables], overwrite)
    paths = find_recordings(audio) if audio else {}
    read = read_annotations(
        tables, columns=columns, where=where, doubtful=True, rejected=True, sounds=Unopened(paths)
    )
    if audio:
        read = locate(read, dict.fromkeys(paths, math.inf))
    format = output.format(format, read.format) if output else format or "csv"
    boxes, lost = carried_over(read.boxes, read.format, format, ["confidence", CHANNEL, *read.own])
    return _written(boxes, format, output, read.mentioned, paths), read.notes + lost


def _written(
    boxes: pd.DataFrame,
    format: str,
    output: Output | None,
    recordings: Sequence[str],
    paths: Mapping[str, Path],
) -> str:
    if output is None:
        return format_annotations(boxes, format, paths=paths)
    output.write(boxes, format, recordings, paths=paths)
    return ""
