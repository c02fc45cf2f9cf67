"""`callbox export`: a table or a project's label set, for other tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from callbox.annotations.reading import table_files
from callbox.annotations.review import left_out
from callbox.commands.export.images import DATA, used_clips, write_images
from callbox.commands.export.label_set import LabelSetSource
from callbox.commands.export.names import INDEX
from callbox.commands.export.sounds import sound_files, write_sounds
from callbox.commands.export.table import TableSource
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike, files_below
from callbox.core.outputs import Guard, keep_apart
from callbox.core.paths import RECORDINGS
from callbox.labels.whole import find_label_set, project_of

MAX_PAD_S = 60
_EXPORTED = ("images/*/*.png", "labels/*/*.txt", "annotations/instances_*.json", "*/*.wav", DATA)


@dataclass(frozen=True)
class Exported:
    """The result of `export`."""

    files: int
    """The images or sound files that were written."""
    boxes: int
    """The boxes in them. Images overlap, so most calls are in two."""
    notes: list[str]


def export(
    source: PathLike,
    to: Literal["yolo", "coco", "clips"],
    out: PathLike,
    audio: PathLike | None = None,
    *,
    doubtful: bool = False,
    rejected: bool = False,
    by_label: bool = False,
    pad_s: float = 0,
    channel: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
    overwrite: bool = False,
) -> Exported:
    """Write labelled calls as images for an object detector, or as sound files.

    Args:
        source: A table or a folder of them. Or a project's label set: its folder, or its name, as "round1".
        to: "yolo" or "coco" for 3 s spectrograms with boxes, or "clips" for a sound file of each call.
        out: The folder to write to. What an earlier export left there is replaced.
        audio: The folder of recordings, or the one recording. A label set needs none.
        doubtful: Also export the doubtful boxes. Otherwise images are silent there.
        rejected: Also export the rejected boxes.
        by_label: In images, give each label a class. Default: one class, "call".
        pad_s: For clips, the seconds to add before and after each call.
        channel: The channel to use, from 1. Default: the table's own, or else a mix of all.
        columns: Headers that callbox does not know, as for `read_annotations`.
        where: The boxes to use, as for `read_annotations`.
        overwrite: Also replace files that callbox did not write, or that have been edited since.

    Returns:
        The counts of files and boxes, and notes on what was left out.

    Raises:
        CallboxError: If the source or a recording cannot be used, or a file may not be written.
    """
    if to not in ("yolo", "coco", "clips"):
        raise CallboxError(f"Cannot export to {to!r}: choose from yolo, coco and clips")
    if not 0 <= pad_s <= MAX_PAD_S:
        raise CallboxError(f"The padding is {pad_s:g} s, and must be from 0 to {MAX_PAD_S}")
    out, without = Path(out), left_out(doubtful, rejected)
    given: TableSource | LabelSetSource
    if folder := find_label_set(Path(source)):
        if channel or columns:
            raise CallboxError("--channel and --column are for tables. A label set has those of its datasets")
        keep_apart(out, folder, project_of(folder) / RECORDINGS, folder.parent)
        given, inputs = LabelSetSource(folder, without, where), []
    else:
        inputs = table_files(Path(source))
        if audio is None:
            raise CallboxError(f"{source} is a table, so the export needs its recordings: give --audio")
        keep_apart(out, Path(source), Path(audio))
        given = TableSource(Path(source), Path(audio), without, channel, columns, where)
    if given.boxes.empty:
        raise CallboxError(" ".join([f"{source} has no calls to export.", *given.notes]))

    guard = Guard(out, inputs, overwrite, sounds=True)
    # Images of an earlier export would go on training, perhaps in the other split.
    present = [path.relative_to(out) for path in files_below(out)] if out.is_dir() else []
    earlier = [path.as_posix() for path in present if any(map(path.match, _EXPORTED))]
    if to == "clips":
        calls, track, recordings = given.calls()
        guard.check([INDEX, *sound_files(calls)])
        with guard.staging(earlier) as staging:
            write_sounds(calls, track, recordings, pad_s, staging)
        return Exported(len(calls), len(calls), given.notes)

    labels = given.labels()
    clips = used_clips(labels)
    if not (boxes := int(labels.boxes["clip"].isin(clips["clip"]).sum())):
        raise CallboxError(f"No box of {source} lies within the frequencies that the images show")
    if not (clips["use"] == "val").any():
        given.notes.append("One recording or minute has all the boxes, so the training images validate too.")
    guard.check([INDEX, DATA, *clips["file"]])
    with guard.staging(earlier) as staging:
        write_images(labels, given.frames(clips), given.image, staging, by_label=by_label, coco=to == "coco")
    return Exported(len(clips), boxes, given.notes)
