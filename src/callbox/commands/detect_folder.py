"""`detect`'s output folder, which gathers the results of all runs into it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.folder import DETECT_LOG
from callbox.annotations.types import CHANNEL
from callbox.annotations.writing import table_names, write_detect_log, write_each, write_in_parts
from callbox.audio.stream import UNEXPANDED
from callbox.commands.clock import CLOCK, clock_times, start_time
from callbox.commands.journal import Entry, Journal
from callbox.core.errors import raise_problems
from callbox.core.geometry import EDGES, stacked
from callbox.core.outputs import STAGING, Guard

LABEL = "call"
PART_BOXES = 50_000
SAMPLE_BYTES = 2**14


def clock_starts(entries: Mapping[str, Entry]) -> dict[str, datetime]:
    """Of the recordings whose name holds a start, and that leave out no time."""
    starts = {name: start_time(name) for name, entry in entries.items() if UNEXPANDED not in entry.problem}
    return {name: start for name, start in starts.items() if start}


def calls_table(
    names: list[str], detections: Callable[[str], np.ndarray], starts: Mapping[str, datetime]
) -> pd.DataFrame:
    """With any `starts` it has clock times, so that all parts of one table have the same columns."""
    found, recording = stacked([detections(name) for name in names], 5)
    boxes = pd.DataFrame(found, columns=[*EDGES, "confidence"])
    boxes.insert(0, "recording", pd.Series(pd.array(names, dtype="str").take(recording)))
    boxes.insert(5, "label", LABEL)
    if starts:
        boxes[CLOCK] = clock_times([starts.get(name) for name in names], recording, found[:, 0])
    return boxes


def recordings_table(entries: Mapping[str, Entry]) -> pd.DataFrame:
    rows = [(name, *entries[name][:4]) for name in sorted(entries)]
    return pd.DataFrame(rows, columns=["recording", *Entry._fields[:4]]).astype({"duration_s": float})


def sample_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            file.seek(size := file.seek(0, os.SEEK_END) // 2)
            return f"{size}:{hashlib.sha1(file.read(SAMPLE_BYTES)).hexdigest()}"
    except OSError:
        return ""  # reading it will tell what is wrong


class Folder:
    """Opening it refuses, before any work, a run that would lose or mix results or overwrite the user's."""

    def __init__(self, journal: Journal, guard: Guard, paths: Mapping[str, Path], settings: str, format: str):
        """`settings` is the part of an entry's `inputs` that results must share to stand together."""
        self.journal, self.guard, self.paths, self.format = journal, guard, paths, format
        self.earlier = journal.entries()
        self.named = {os.fsencode(path): name for name, path in paths.items()}
        others = {name: e for name, e in self.earlier.items() if name not in paths and e.status != "failed"}
        unlike = [name for name, e in others.items() if settings not in e.inputs and e.path not in self.named]
        if not guard.overwrite:
            raise_problems(
                f"{guard.folder} holds results of another model or other settings, for recordings that are "
                "not in this run. Choose another folder, or give --overwrite to drop them",
                unlike,
            )
            raise_problems(
                f"{guard.folder} holds results of other recordings with the same names. Choose another "
                "folder, or give --overwrite to replace them",
                [
                    f"{name} was {os.fsdecode(self.earlier[name].path)!r}"
                    for name in paths
                    if self._is_another(name)
                ],
            )
        self.dropped = unlike
        self.guard.check(self._files([*paths, *(name for name in others if name not in unlike)]))

    def _is_another(self, name: str) -> bool:
        entry, path = self.earlier.get(name), self.paths[name]
        if not entry or entry.status == "failed" or entry.path in (b"", os.fsencode(path)):
            return False
        return sample_digest(path) not in ("", entry.sample)

    def _tables(self, names: list[str]) -> dict[str, str]:
        """Of each recording, in the formats that give each its own."""
        return table_names(sorted(names), self.format) if self.format in ("raven", "audacity") else {}

    def _is_kept(self, name: str, table: str, ours: set[str]) -> bool:
        """A table of a recording that is not in this run stays, with whatever the user has done to it."""
        return name not in self.paths and table in ours and (self.guard.folder / table).exists()

    def _files(self, names: list[str]) -> list[str]:
        ours = self.journal.tables()
        own = [table for name, table in self._tables(names).items() if not self._is_kept(name, table, ours)]
        return [DETECT_LOG, *(own if self.format in ("raven", "audacity") else [f"detections.{self.format}"])]

    def write(self, run: Mapping[str, Entry], channel: int | None) -> None:
        """From the journal, a part at a time: a year of monitoring has more calls than memory holds."""
        renamed = [
            name
            for name, entry in self.earlier.items()
            if name not in run and entry.path in self.named and run[self.named[entry.path]].status != "failed"
        ]
        self.journal.forget(self.dropped + renamed)
        entries, ours = self.journal.entries(), self.journal.tables()
        tables = self._tables(list({*entries, *run}))
        kept = {name: table for name, table in tables.items() if self._is_kept(name, table, ours)}
        wanted = [name for name in sorted(entries) if name not in kept and entries[name].status != "failed"]
        counts = pd.Series([entries[name].detections for name in wanted], wanted, int)
        groups = [part.index.tolist() for _, part in counts.groupby(counts.cumsum() // PART_BOXES)] or [[]]
        paths = {name: Path(os.fsdecode(entry.path)) for name, entry in entries.items() if entry.path}
        for left in self.guard.folder.glob(f"{STAGING}*"):  # by a run that was killed
            shutil.rmtree(left, ignore_errors=True)
        self.journal.add_tables(self._files(list(tables)))
        with self.guard.staging(retired=ours - set(kept.values())) as staging:
            starts = clock_starts(entries)
            parts = (calls_table(names, self.journal.detections, starts) for names in groups)
            if self.format in ("raven", "audacity"):
                for names, boxes in zip(groups, parts, strict=True):
                    boxes[CHANNEL] = channel or 1
                    write_each(boxes, self.format, {name: tables[name] for name in names}, staging, paths)
            else:
                write_in_parts(parts, self.format, staging / f"detections.{self.format}")
            write_detect_log(recordings_table({**entries, **run}), staging)
