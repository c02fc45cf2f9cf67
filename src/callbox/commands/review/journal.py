"""The journal of a review, which has each edit on disk before the page is told that it is saved."""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from callbox.commands.review.changes import Change
from callbox.core.errors import CallboxError, newer_format

FORMAT = 1
SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS edits (revision INTEGER PRIMARY KEY, highest_box INTEGER, changes TEXT);
CREATE TABLE IF NOT EXISTS written (digest TEXT PRIMARY KEY, revision INTEGER);
CREATE TABLE IF NOT EXISTS source (only INTEGER PRIMARY KEY, boxes BLOB);
COMMIT;
"""


class Journal:
    """Edits are numbered by *revision*. The reviewed table says which revision it has reached."""

    def __init__(self, database: sqlite3.Connection, path: Path):
        self.database, self.path = database, path

    def latest(self) -> tuple[int, int]:
        """The last revision, and the highest number that a box had by then."""
        query = "SELECT revision, highest_box FROM edits ORDER BY revision DESC LIMIT 1"
        return self.database.execute(query).fetchone() or (0, 0)

    def changes_after(self, revision: int) -> Iterator[Change]:
        query = "SELECT changes FROM edits WHERE revision > ? ORDER BY revision"
        for (text,) in self.database.execute(query, (revision,)):
            yield from (Change(*change) for change in json.loads(text))

    def add(
        self, revision: int, highest_box: int, changes: list[Change], source: pd.DataFrame | None = None
    ) -> None:
        """Record an edit, together with the `source` if it comes from a change of that."""
        with self._writing():
            entry = revision, highest_box, json.dumps(changes, separators=(",", ":"))
            self.database.execute("INSERT INTO edits VALUES (?, ?, ?)", entry)
            if source is not None:
                self.database.execute("REPLACE INTO source VALUES (0, ?)", (source.to_parquet(index=True),))

    def source(self) -> pd.DataFrame | None:
        """The table under review as it last was, with the numbers that its boxes got."""
        found = self.database.execute("SELECT boxes FROM source").fetchone()
        return pd.read_parquet(io.BytesIO(found[0])) if found else None

    def last_written(self) -> int:
        """The revision that the reviewed table has been brought to, or 0."""
        return int(self.database.execute("SELECT max(revision) FROM written").fetchone()[0] or 0)

    def wrote(self, digest: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM written WHERE digest = ?", (digest,)).fetchone())

    def add_written(self, digest: str, revision: int) -> None:
        with self._writing():
            self.database.execute("REPLACE INTO written VALUES (?, ?)", (digest, revision))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self.database:
                yield
        except sqlite3.Error as error:
            raise CallboxError(f"{self.path}: {error}") from None


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """It also keeps a second review from the same table, until this process ends in whatever way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0.2, check_same_thread=False)) as database:
            database.executescript(SETUP)
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise newer_format(path, version, FORMAT)
            database.execute(f"PRAGMA user_version = {FORMAT}")
            yield Journal(database, path)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise CallboxError(
                "Another `callbox review` has this table open. Use the address that it printed, in as many "
                "tabs as you like"
            ) from None
        if error.sqlite_errorcode in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
            raise CallboxError(f"Cannot write {path}. Give --out in a folder that can be written") from None
        raise CallboxError(f"{path}: {error}") from None
