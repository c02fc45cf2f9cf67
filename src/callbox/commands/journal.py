"""What `detect` has found in the recordings of an output folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from callbox.core.errors import CallboxError, newer_format
from callbox.core.outputs import Guard

FILE = ".callbox-journal"
FORMAT = 2
BOX = np.dtype(("<f8", 5))

SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS finished (recording TEXT PRIMARY KEY, inputs TEXT, duration_s REAL, boxes BLOB);
CREATE TABLE IF NOT EXISTS written (path TEXT, digest TEXT, PRIMARY KEY (path, digest));
COMMIT;
"""
# A new journal starts at format 1 too. The digests in `written` have moved to the ledger by then.
TO_FORMAT_2 = """
BEGIN EXCLUSIVE;
ALTER TABLE finished ADD COLUMN status TEXT DEFAULT 'done';
ALTER TABLE finished ADD COLUMN problem TEXT DEFAULT '';
ALTER TABLE finished ADD COLUMN path BLOB DEFAULT x'';
ALTER TABLE finished ADD COLUMN sample TEXT DEFAULT '';
PRAGMA user_version = 2;
COMMIT;
"""


class Entry(NamedTuple):
    status: str
    duration_s: float
    detections: int
    problem: str
    inputs: str
    """All that the detections depend on."""
    path: bytes
    sample: str
    """A digest of some of the file, by which it is known in another place."""


class Journal:
    def __init__(self, database: sqlite3.Connection):
        self.database = database

    def entries(self) -> dict[str, Entry]:
        columns = "recording, status, duration_s, length(boxes) / ?, problem, inputs, path, sample"
        query = f"SELECT {columns} FROM finished"
        return {name: Entry(*rest) for name, *rest in self.database.execute(query, (BOX.itemsize,))}

    def detections(self, recording: str) -> np.ndarray:
        query = "SELECT boxes FROM finished WHERE recording = ?"
        return np.frombuffer(self.database.execute(query, (recording,)).fetchone()[0], BOX)

    def finish(self, recording: str, entry: Entry, boxes: np.ndarray) -> None:
        content = boxes.astype(BOX.base).tobytes()
        values = (
            entry.inputs,
            entry.duration_s,
            content,
            entry.status,
            entry.problem,
            entry.path,
            entry.sample,
        )
        with self.database:
            self.database.execute(
                "REPLACE INTO finished VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (recording, *values)
            )

    def forget(self, recordings: list[str]) -> None:
        with self.database:
            self.database.executemany(
                "DELETE FROM finished WHERE recording = ?", [(name,) for name in recordings]
            )

    def tables(self) -> set[str]:
        """The files that `detect` has written here, as opposed to other commands."""
        return {name for (name,) in self.database.execute("SELECT path FROM written")}

    def add_tables(self, names: list[str]) -> None:
        with self.database:
            self.database.executemany("REPLACE INTO written VALUES (?, '')", [(name,) for name in names])


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """It also locks the folder against a second run, until this process ends in whatever way."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=0.2)) as database:
            database.executescript(SETUP)
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise newer_format(folder / FILE, version, FORMAT)
            if version < FORMAT:
                Guard(folder).claim(database.execute("SELECT path, digest FROM written"))
                database.executescript(TO_FORMAT_2)
            yield Journal(database)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise CallboxError(f"Another `callbox detect` is writing to {folder}") from None
        raise CallboxError(f"{folder / FILE}: {error}") from None
