"""The files of an annotation folder: tables, what is plainly none, and what callbox cannot read."""

import csv
import os
import re
from pathlib import Path
from typing import NamedTuple

from callbox.annotations.names import TABLE_EXTENSIONS
from callbox.core.errors import CallboxError
from callbox.core.files import files_below
from callbox.core.outputs import UNFINISHED
from callbox.core.suffixes import AUDIO_SUFFIXES

DETECT_LOG = "recordings.csv"
UNREPLACED = ".unreplaced.csv"  # what `refine` leaves beside its output
REVIEWED = ".reviewed"  # before the suffix
_DETECT_LOG_HEADER = b"recording,status,duration_s,detections,problem"
# Files that often lie beside tables or audio. CONFIG and Summary are recorders', and params BirdNET's.
ASIDE = re.compile(
    r"read_?me.*|notes?|licen[cs]e|credits|citation|config|.*_summary|.*birdnet.*[_-]params", re.IGNORECASE
)
_NO_ANNOTATIONS = (
    *AUDIO_SUFFIXES,
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".py",
    ".r",
    ".sh",
    ".dvc",
    ".onnx",
    ".pt",
)
# Office's lock files, and what Windows leaves in a folder.
_LITTER = re.compile(r"~\$.*|thumbs\.db|desktop\.ini")


class Listing(NamedTuple):
    tables: list[Path]
    unread: list[Path]
    """Files that could hold annotations, in a format that callbox does not read."""


def list_files(path: Path) -> Listing:
    """The file itself, or those in and below a folder, sorted."""
    if not path.is_dir():
        if not path.exists():
            raise CallboxError(f"{path}: no such file or folder")
        return Listing([path], [])
    listing = Listing([], [])
    files = sorted(files_below(path), key=Path.as_posix)
    for file in files:
        name = file.name.lower()
        if _LITTER.fullmatch(name) or (name == DETECT_LOG and _is_detect_log(file)):
            continue
        if name.endswith(TABLE_EXTENSIONS):
            listing.tables.append(file)
        elif not name.endswith(_NO_ANNOTATIONS) and not ASIDE.fullmatch(file.stem):
            listing.unread.append(file)
    folders = {str(file).rpartition(os.sep)[0] for file in files}
    for folder in {path, *(above for name in folders for above in Path(name, "_").parents)}:
        if folder.is_relative_to(path) and (folder / UNFINISHED).exists():
            raise CallboxError(
                f"{folder}: the command that wrote these tables was interrupted. Run it again, or delete "
                f"{UNFINISHED} there to read what it left"
            )
    return listing


def reviewed_copies(tables: list[Path]) -> dict[Path, Path]:
    """For each table that has one beside it, the copy with corrections that `callbox review` keeps."""
    copies = {table.with_suffix(""): table for table in tables if table.stem.endswith(REVIEWED)}
    named = (
        (table, copies.get(table.with_name(name + REVIEWED)))
        for table in (tables if copies else [])
        for name in (table.stem, table.name)
    )
    return {table: copy for table, copy in named if copy}


def _is_detect_log(file: Path) -> bool:
    if file.name != DETECT_LOG or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return _DETECT_LOG_HEADER in stream.readline(100)


def detect_statuses(path: Path) -> dict[str, str]:
    """The status of each recording, where `path` is a folder or the table that `detect` wrote."""
    if path.is_dir():
        logs = sorted(path.rglob(DETECT_LOG))
    else:
        logs = [path.with_name(DETECT_LOG)] if path.stem == "detections" else []
    statuses: dict[str, str] = {}
    for log in filter(_is_detect_log, logs):
        with log.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            statuses |= {row["recording"]: row["status"] for row in csv.DictReader(file)}
    return statuses
