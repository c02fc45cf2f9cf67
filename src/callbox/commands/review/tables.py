"""The files of a review: the tables that it starts from, and the reviewed table that it writes."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.own_columns import free_name, unmeasured
from callbox.annotations.reading import read_annotations, table_files
from callbox.annotations.review import by_person, states
from callbox.annotations.types import ACCEPTED, CHANNEL, DOUBTFUL, FILE_START, REVIEW, Annotations
from callbox.annotations.unnamed import for_only_recording
from callbox.annotations.writing import carried_over, format_annotations
from callbox.audio.recording import Unopened
from callbox.commands.review.boxes import ANNOTATION, VIEW, is_unsplit, own_columns, typed
from callbox.commands.review.views import in_parts, placed, views_of
from callbox.core.errors import CallboxError
from callbox.core.files import replacing
from callbox.datasets.limits import MAX_DETECTIONS, check_density

BOX, REVISION = "box", "revision"
UNKNOWN_CONFIDENCE = 1.0

Stamp = tuple[tuple[int, int, int], ...]


class Source(NamedTuple):
    """The boxes to review, not yet numbered, and the views of their bouts as far as those are known."""

    boxes: pd.DataFrame
    views: pd.DataFrame


class Saved(NamedTuple):
    """The reviewed table. A box without a number of its own has -1."""

    boxes: pd.DataFrame
    revision: int | None
    digest: str


def stamp(path: Path | None) -> Stamp:
    """It changes when a table does, and is empty if there is none."""
    with suppress(FileNotFoundError):
        files = table_files(path) if path and path.exists() else []
        return tuple((info.st_ino, info.st_size, info.st_mtime_ns) for info in map(os.stat, files))
    return ()


@dataclass
class Tables:
    """`table` is only read, and is None where `out` itself is under review.

    `columns` and `where` are for the `bouts`, or without them for `table`.
    """

    table: Path | None
    out: Path
    files: Unopened
    bouts: Path | None = None
    columns: Mapping[str, str] | None = None
    where: Mapping[str, Sequence[str]] | None = None
    notes: list[str] = field(default_factory=list)
    file_starts_s: dict[str, float] = field(default_factory=dict)

    @property
    def format(self) -> str:
        return "csv" if self.out.suffix.lower() == ".csv" else "raven"

    def read(self, path: Path, as_asked: bool = False) -> Annotations:
        """Every row, located. Recordings are opened only when they are looked at."""
        columns, where = (self.columns, self.where) if as_asked else (None, None)
        read = read_annotations(
            path, columns=columns, where=where, doubtful=True, rejected=True, sounds=self.files
        )
        if path.is_file():
            read = for_only_recording(read, self.files, self.files)
        read = locate(read, dict.fromkeys(self.files, math.inf))
        check_density(read.boxes, MAX_DETECTIONS)
        self.notes += [note for note in read.notes if note not in self.notes]
        if FILE_START in read.boxes:
            starts_s = read.boxes.groupby("recording")[FILE_START].first().dropna()
            self.file_starts_s.update(zip(starts_s.index, starts_s, strict=True))
        return read

    def source(self, read: Annotations | None = None) -> Source:
        """A table that a person drew and has not marked holds bouts, unless those are given apart."""
        read = read or (self.read(self.table, self.bouts is None) if self.table else None)
        bouts = _as_bouts(self.read(self.bouts, as_asked=True)) if self.bouts else None
        if read is None:
            boxes = typed(pd.DataFrame(), []) if bouts is None else bouts
        elif bouts is None and not _has_calls(read):
            boxes = bouts = _as_bouts(read)
        else:
            boxes = _as_calls(read)
        views = views_of(boxes[:0] if bouts is None else bouts)
        boxes = _long_bouts_cut(boxes.reset_index(drop=True))
        if self.bouts and self.table and bouts is not None:
            # No annotation vanishes, not even one whose calls `refine` did not write.
            named = views.loc[views.index.intersection(pd.Index(placed(boxes, views)[0][VIEW]))]
            keys = [pd.MultiIndex.from_frame(table[["recording", ANNOTATION]]) for table in (bouts, named)]
            missing = typed(_long_bouts_cut(bouts[~keys[0].isin(keys[1])]), own_columns(boxes))
            boxes = pd.concat([boxes, missing], ignore_index=True)
        return Source(boxes, views)

    def saved(self) -> Saved:
        digest = hashlib.sha1(self.out.read_bytes()).hexdigest()
        read = self.read(self.out)
        numbers, revisions = (
            pd.to_numeric(read.boxes.get(name, pd.Series(np.nan, read.boxes.index)), errors="coerce")
            for name in (BOX, REVISION)
        )
        numbers, revisions = (column.where(column.between(0, 2**48)) for column in (numbers, revisions))
        boxes = typed(_renamed(read.boxes, [VIEW]), _own(read, [VIEW], [BOX, REVISION]))
        boxes = boxes.set_axis(pd.Index(numbers.mask(numbers.duplicated()).fillna(-1).astype(np.int64)))
        revision = None if revisions.isna().all() else int(revisions.max())
        return Saved(boxes.rename_axis(None), revision, digest)

    def content(self, boxes: pd.DataFrame, revision: int) -> bytes:
        """The reviewed table, by recording and time."""
        table = boxes.drop(columns=VIEW).assign(box=boxes.index, revision=revision)
        table = table.sort_values(["recording", "start_s", BOX])
        if table[CHANNEL].isna().all():
            table = table.drop(columns=CHANNEL)
        durations_s = {}
        if self.format == "raven":
            table[FILE_START] = table["recording"].map(self.file_starts_s).astype(float)
            for name in table["recording"].unique() if table[FILE_START].isna().any() else []:
                with suppress(CallboxError):
                    durations_s[name] = self.files[name].duration_s
        return format_annotations(
            table, self.format, durations_s=durations_s, paths=self.files.paths
        ).encode()

    def write(self, content: bytes, expected: Stamp) -> Stamp:
        """The new stamp. If someone has saved the table since `expected`, it stays, and that is returned.

        The guard's ledger is not told: it would let other commands replace a person's work without asking.
        """
        with suppress(InterruptedError), replacing(self.out.resolve()) as partial:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if stamp(self.out) != expected:
                raise InterruptedError
            expected = stamp(partial)
        return expected


def _has_calls(read: Annotations) -> bool:
    state = states(read.boxes)
    return bool((state.isin([DOUBTFUL, ACCEPTED]) | ((state == "") & ~by_person(read.boxes))).any())


def _as_bouts(read: Annotations) -> pd.DataFrame:
    """Each as a box without calls, unless it has a mark already."""
    taken = [ANNOTATION, VIEW, BOX, REVISION]
    boxes, _ = carried_over(_renamed(read.boxes, taken), read.format, "csv", [])
    own = _own(read, taken, [])
    if "confidence" in boxes and boxes["confidence"].notna().any():  # a person's rating
        own.append(free_name("confidence", boxes.columns))
        boxes[own[-1]] = boxes["confidence"].map("{:g}".format, na_action="ignore")
    boxes = boxes.assign(**{ANNOTATION: boxes["id"], REVIEW: states(boxes).replace("", DOUBTFUL)})
    return typed(boxes.assign(confidence=0.0), unmeasured(own) if read.format == "raven" else own)


def _as_calls(read: Annotations) -> pd.DataFrame:
    is_ours = {BOX, REVISION} <= set(read.own)
    taken = [VIEW] if is_ours else [VIEW, BOX, REVISION]
    boxes, _ = carried_over(_renamed(read.boxes, taken), read.format, "csv", [])
    boxes = typed(boxes, _own(read, taken, [BOX, REVISION] if is_ours else []))
    if "confidence" in read.boxes:
        boxes.loc[(boxes[REVIEW] == "") & boxes["confidence"].isna(), REVIEW] = ACCEPTED  # drawn by a person
    else:
        boxes.loc[boxes[REVIEW] == DOUBTFUL, "confidence"] = 0  # or it would pass for a person's doubt
        # Likewise an unmarked box, which readers would take for one that a person has drawn.
        boxes.loc[boxes[REVIEW] == "", "confidence"] = UNKNOWN_CONFIDENCE
    return boxes


def _renamed(boxes: pd.DataFrame, taken: list[str]) -> pd.DataFrame:
    return boxes.rename(columns={name: free_name(name, boxes.columns) for name in taken})


def _own(read: Annotations, taken: list[str], ours: list[str]) -> list[str]:
    """The user's columns, named as by `_renamed`."""
    names = [free_name(name, read.boxes.columns) if name in taken else name for name in read.own]
    return [name for name in names if name not in (ANNOTATION, *ours)]


def _long_bouts_cut(boxes: pd.DataFrame) -> pd.DataFrame:
    """So that each view of a bout without calls has a box of its own."""
    unsplit = is_unsplit(boxes)
    return pd.concat([boxes[~unsplit], in_parts(boxes[unsplit])]).sort_index(kind="stable", ignore_index=True)
