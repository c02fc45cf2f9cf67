"""`callbox convert`: annotations in another format."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from callbox.annotations.locating import locate
from callbox.annotations.output import Output
from callbox.annotations.reading import read_annotations
from callbox.annotations.types import CHANNEL
from callbox.annotations.writing import carried_over, format_annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Unopened


def convert(
    tables: Path,
    out: str | None,
    format: str | None,
    *,
    audio: Path | None,
    columns: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    overwrite: bool,
) -> tuple[str, list[str]]:
    """The text for standard output, if there is no `out`, and the notes."""
    output = None if out is None else Output(out, [tables], overwrite)
    paths = find_recordings(audio) if audio else {}
    read = read_annotations(
        tables, columns=columns, where=where, doubtful=True, rejected=True, sounds=Unopened(paths)
    )
    if audio:
        read = locate(read, dict.fromkeys(paths, math.inf))
    format = output.format(format, read.format) if output else format or "csv"
    boxes, lost = carried_over(read.boxes, read.format, format, ["confidence", CHANNEL, *read.own])
    notes = read.notes + lost
    if output is None:
        return format_annotations(boxes, format, paths=paths), notes
    output.write(boxes, format, read.mentioned, paths=paths)
    return "", notes
