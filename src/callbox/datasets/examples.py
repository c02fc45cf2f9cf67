"""Reading a user's example calls."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from callbox.annotations.reading import read_annotations
from callbox.annotations.review import by_person
from callbox.annotations.sequences import Sound
from callbox.annotations.types import Annotations
from callbox.annotations.unnamed import for_only_recording
from callbox.core.errors import CallboxError
from callbox.datasets.limits import check_density


def read_examples(
    path: Path,
    columns: Mapping[str, str] | None,
    recordings: Mapping[str, Sound],
    with_bouts: Collection[str],
) -> Annotations:
    """Not yet located. The bouts' `columns` apply if the examples have those headers too."""
    try:
        read = read_annotations(path, columns=columns, sounds=recordings)
    except CallboxError:
        read = read_annotations(path, sounds=recordings)
    if (drawn := by_person(read.boxes)).any() and not drawn.all():
        note = f"Boxes left out that a model made and nobody accepted: {(~drawn).sum():,}."
        read = replace(read, boxes=read.boxes[drawn].reset_index(drop=True), notes=[*read.notes, note])
    if read.boxes.empty:
        raise CallboxError(f"{path} holds no examples")
    check_density(read.boxes)
    return for_only_recording(read, recordings, with_bouts)
