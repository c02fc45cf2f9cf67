"""What `detect` has done in an output folder: finished recordings, and the files that it wrote."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from callbox.core.errors import CallboxError, newer_format, raise_problems

FILE = ".callbox-journal"
FORMAT = 1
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


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path):
        self.database, self.folder = database, folder

    def finished(self, recording: str, inputs: str) -> tuple[float, int] | None:
        """The duration and count of detections from an earlier run, if all of its `inputs` were the same."""
        query = "SELECT duration_s, length(boxes) / ? FROM finished WHERE recording = ? AND inputs = ?"
        return self.database.execute(query, (BOX.itemsize, recording, inputs)).fetchone()

    def detections(self, recording: str) -> np.ndarray:
        query = "SELECT boxes FROM finished WHERE recording = ?"
        return np.frombuffer(self.database.execute(query, (recording,)).fetchone()[0], BOX)

    def finish(self, recording: str, inputs: str, duration_s: float, boxes: np.ndarray) -> None:
        with self.database:
            values = (recording, inputs, duration_s, boxes.astype(BOX.base).tobytes())
            self.database.execute("REPLACE INTO finished VALUES (?, ?, ?, ?)", values)

    def publish(self, staging: Path) -> None:
        """Move the files below `staging` into the folder, in place of those of the run before.

        A file that callbox did not write, or that someone has edited since, is never replaced or removed.
        """
        new = {
            path.relative_to(staging).as_posix(): _digest(path)
            for path in staging.rglob("*")
            if path.is_file()
        }
        ours = set(self.database.execute("SELECT path, digest FROM written"))
        names = {*new, *(name for name, _ in ours)}
        present = {name: _digest(self.folder / name) for name in names if (self.folder / name).is_file()}
        foreign = {
            name for name, digest in present.items() if (name, digest) not in ours and new.get(name) != digest
        }
        raise_problems(
            "detect would overwrite files that are not its own. Move them, or choose another folder",
            [str(self.folder / name) for name in sorted(foreign & set(new))],
        )
        with self.database:  # first, so that the files are known whenever the moves are interrupted
            self.database.executemany("REPLACE INTO written VALUES (?, ?)", new.items())
        for name in set(present) - foreign - set(new):
            if (self.folder / name).resolve().is_relative_to(self.folder.resolve()):
                (self.folder / name).unlink()
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.folder / name)
        with self.database:
            self.database.executemany(
                "DELETE FROM written WHERE path = ? AND digest = ?", ours - set(new.items())
            )


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """It also locks the folder against a second run, until this process ends in whatever way."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / FILE, timeout=0.2)) as database:
            database.executescript(SETUP)
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise newer_format(folder / FILE, version, FORMAT)
            database.execute(f"PRAGMA user_version = {FORMAT}")
            yield Journal(database, folder)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise CallboxError(f"Another `callbox detect` is writing to {folder}") from None
        raise CallboxError(f"{folder / FILE}: {error}") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()
