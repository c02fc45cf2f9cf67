"""What the readers and writers hand to each other."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from callbox.core.errors import MAX_LISTED, CallboxError, raise_problems

FORMATS = ("csv", "raven", "audacity", "json")
BOX_COLUMNS = ("recording", "start_s", "end_s", "low_hz", "high_hz", "label")
ORIGIN_COLUMNS = ("id", "table", "row")
# Raven's channel, from 1, and where the recording starts in a Raven file sequence.
CHANNEL, FILE_START = "channel", "file_start_s"
# A box's mark stands in this column or, where a format has none, in brackets after the label.
REVIEW = "review"
DOUBTFUL, ACCEPTED, REJECTED = "doubtful", "accepted", "rejected"

# Tables in steps of 0.1 s can stick out of their audio by this much. The rest allows for floats.
ROUNDING_S = 0.1 + 1e-6
# Raven's precision. Rounding to it keeps the noise of float sums out of tables.
DECIMALS = 9
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
MAX_CELLS = 200_000_000


class Mention(NamedTuple):
    """A table's first word of a recording."""

    recording: str  # as in `Annotations.boxes`
    table: str
    row: int  # 0 when the table names the recording by its own path
    written: str  # as the table has it
    xc_number: str = ""
    # An empty table that could have named recordings, such as `detections.csv`, may stand for none.
    optional: bool = False
    upload: str = ""  # the file's name before xeno-canto gave it a number


@dataclass(frozen=True)
class Annotations:
    """Boxes with 0 <= start_s < end_s, and either 0 <= low_hz < high_hz or both NaN.

    `boxes` has BOX_COLUMNS, then `confidence`, `review`, CHANNEL and FILE_START if a table has them, the
    user's `own` columns as text, and ORIGIN_COLUMNS.
    `mentioned` is sorted, and includes silent recordings. `notes` count whatever was left out or changed.
    """

    boxes: pd.DataFrame
    mentioned: tuple[str, ...]
    format: str
    notes: list[str]
    mentions: tuple[Mention, ...] = field(default=(), repr=False)
    root: str = field(default="", repr=False)  # the folder that `table` is relative to
    own: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    """Files in the folder that could hold annotations, in a format that callbox does not read."""


class Sheet(NamedTuple):
    """A table of any format as columns of text, with the line that each row starts on.

    For speed, a large table's columns may be chunked, and already numbers or dictionary-encoded.
    """

    format: str
    header: tuple[str, ...]
    cells: list[pa.Array]
    rows: np.ndarray
    separator: str = ""
    empty: frozenset[int] = frozenset()  # of the columns that compete to be one of ours


class Layout(NamedTuple):
    """A written table is `head`, some of `lines` with `between` them, and `tail`."""

    head: str
    lines: pa.Array
    between: str = ""
    tail: str = ""


def some(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (", ..." if names[most:] else "")


class NotATable(CallboxError):
    """A file with no sign of annotations, as opposed to a broken table."""


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise CallboxError(
            f"over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


class Report:
    """Gathers problems, to raise them all at once, and counts for the notes."""

    def __init__(self) -> None:
        self.problems: list[tuple[str, int, str]] = []
        self.total = 0
        self.counts: Counter[str] = Counter()

    def problem(self, table: str, row: int, text: str) -> None:
        self.problems.append((table, row, text))
        self.total += 1

    def problems_at(self, bad: np.ndarray, describe: Callable[[int], tuple[str, int, str]]) -> None:
        """A problem wherever `bad` is true. Only those that could be shown are put into words."""
        found = np.flatnonzero(bad)
        self.problems += map(describe, found[:MAX_LISTED].tolist())
        self.total += len(found)

    def count(self, what: str, number: int | np.integer) -> None:
        self.counts[what] += int(number)

    def notes(self) -> list[str]:
        return [f"{what}: {number:,}." for what, number in self.counts.items() if number]

    def raise_problems(self) -> None:
        lines = [
            f"{table}, row {row}: {text}" if row else f"{table}: {text}"
            for table, row, text in sorted(self.problems)
        ]
        raise_problems("The annotations have problems", lines, self.total)
