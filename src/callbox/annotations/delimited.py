"""CSV and TSV, which includes Raven's tables."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from callbox.annotations.cells import TEXT, concat, guarded, is_number, written
from callbox.annotations.columns import NUMBERS, RAVEN, find_columns, has_times, is_numbered, position_of
from callbox.annotations.types import Layout, Sheet, check_size
from callbox.core.errors import CallboxError

MAX_TITLE_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000
# Below this, starting Arrow's parser costs more than it saves.
_ARROW_BYTES = 100_000


def first_lines(text: str) -> Iterator[re.Match[str]]:
    return islice(re.finditer(r"[^\r\n]+", text), MAX_TITLE_LINES + 1)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse(
    text: str,
    utf8: bytes,
    mapping: Mapping[str, str],
    filtered: Iterable[str],
    problem: Callable[[int, str], None],
) -> Sheet | None:
    """The rows below the first line that has time columns, or None if there is no such line.

    `utf8` is the same text. The `filtered` columns must keep their spelling, even if they hold numbers.
    """
    if is_numbered(mapping):
        return _numbered(unix_lines(text), mapping, problem)
    for line in first_lines(text):
        if found := _header(line[0][:_MAX_HEADER_CHARACTERS], tuple(mapping.items())):
            break
    else:
        return None
    header, separator = found
    head = text[: line.end()]
    header_row = unix_lines(head).count("\n") + 1
    # The body starts with the header's line break.
    body = memoryview(utf8)[utf8.find(head.encode()) + len(head.encode()) :]
    lines = max(_count(body, mark) if mark in text else 0 for mark in "\n\r") - text.endswith(("\n", "\r"))
    check_size(lines, len(header))
    quoted = '"' in text
    cells = None
    # Arrow treats stray quotation marks otherwise than `records`, which allows for Raven's.
    if len(body) > _ARROW_BYTES and not (quoted and (separator == "\t" or f'{separator} "' in text)):
        cells = _regular_cells(body, separator, _types(header, mapping, filtered), quoted)
        # As text, a table with decimal commas or one mistyped number is still read several times as fast.
        cells = cells or _regular_cells(body, separator, [TEXT] * len(header), quoted)
    if cells and len(cells[0]) == lines:
        rows = np.arange(header_row + 1, header_row + 1 + lines)
    else:
        cells, rows = _any_cells(unix_lines(text[line.end() :]), separator, len(header), header_row, problem)
    is_raven = separator == "\t" and position_of(header, RAVEN["start_s"]) is not None
    return Sheet("raven" if is_raven else "csv", header, cells, rows, separator)


def _numbered(text: str, mapping: Mapping[str, str], problem: Callable[[int, str], None]) -> Sheet | None:
    """The rows from the first whose start is a number, under the headers 1, 2 and so on."""
    start = next(int(theirs) for key, theirs in mapping.items() if key.startswith("start_"))
    for line in first_lines(text):
        separator = next((mark for mark in "\t;|," if mark in line[0]), ",")
        cells = next(csv.reader([line[0][:_MAX_HEADER_CHARACTERS]], delimiter=separator))
        if len(cells) >= max(start, 2) and re.match(r'[ "]*[-.]?\d', cells[start - 1]):
            body, row = text[line.start() :], text.count("\n", 0, line.start()) + 1
            width = max(row.count(separator) for row in body.split("\n")) + 1
            check_size(body.count("\n"), width)
            columns, rows = _any_cells(body, separator, width, row, problem)
            return Sheet("csv", tuple(map(str, range(1, width + 1))), columns, rows, separator)
    return None


def _count(body: memoryview, mark: str) -> int:
    """Several times as fast as `bytes.count`. Blocks keep the temporary arrays in the cache."""
    blocks = [np.frombuffer(body[i : i + (1 << 18)], np.uint8) for i in range(0, len(body), 1 << 18)]
    return sum(int(np.count_nonzero(block == ord(mark))) for block in blocks)


@lru_cache(maxsize=256)
def _header(line: str, mapping: tuple[tuple[str, str], ...]) -> tuple[tuple[str, ...], str] | None:
    for separator in "\t;,|":
        if separator in line:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            header = tuple(cell.strip() for cell in cells)
            if has_times(find_columns(header, dict(mapping))):
                return header, separator
    return None


def _types(header: Sequence[str], mapping: Mapping[str, str], filtered: Iterable[str]) -> list[pa.DataType]:
    types = [TEXT] * len(header)
    verbatim = {position_of(header, name) for name in filtered}
    for ours, column in find_columns(header, mapping).items():
        if ours != "id" and column.position not in verbatim:
            types[column.position] = pa.float64() if ours in NUMBERS else pa.dictionary(pa.int32(), TEXT)
    return types


def _regular_cells(
    body: memoryview, separator: str, types: list[pa.DataType], quoted: bool
) -> list[pa.ChunkedArray] | None:
    """The fast way, for a large table with a full row on each line."""
    columns = {str(i): kind for i, kind in enumerate(types)}
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=list(columns), skip_rows=1),
            pyarrow.csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(column_types=columns, null_values=["", "NA"], check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None


def _any_cells(
    body: str, separator: str, width: int, first_row: int, problem: Callable[[int, str], None]
) -> tuple[list[pa.Array], np.ndarray]:
    kept, rows = [], []
    for row, record in records(body, separator, first_row):
        if len(record) > width and "".join(record[width:]).strip():
            problem(row, f"{len(record)} cells under {width} headers; quote cells that hold {separator!r}")
        elif record:
            kept.append(record[:width])
            rows.append(row)
    # One array for all: for a small table, making one takes longer than filling it.
    cells = pa.array(list(chain.from_iterable(zip_longest([""] * width, *kept, fillvalue=""))), TEXT)
    return [cells.slice(first + 1, len(kept)) for first in range(0, len(cells), len(kept) + 1)], np.array(
        rows, dtype=np.int64
    )


def records(body: str, separator: str, first_row: int) -> list[tuple[int, list[str]]]:
    """The cells of each row, with the line that it starts on."""
    if '"' in body:
        reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
        found, row = [], first_row
        try:
            for record in reader:
                found.append((row, record))
                if separator == "\t" and any(cell.count("\t") > 1 and "\n" in cell for cell in record):
                    raise csv.Error("a quotation mark swallowed rows")
                row = first_row + reader.line_num
            return found
        except csv.Error as error:
            # Raven quotes nothing, so between tabs a stray quotation mark is part of the text.
            if separator != "\t":
                raise CallboxError(f"row {row} has a stray or unclosed quotation mark ({error})") from None
    return split_lines(body, separator, first_row)


def split_lines(body: str, separator: str, first_row: int) -> list[tuple[int, list[str]]]:
    return [(row, line.split(separator)) for row, line in enumerate(body.split("\n"), first_row) if line]


def layout(table: pd.DataFrame, separator: str = ",") -> Layout:
    def cells(column: pd.Series) -> pa.Array:
        if is_number(column):
            return written(column)
        distinct = written(column).dictionary_encode()
        text = guarded(distinct.dictionary)
        # Semicolons too: where a spreadsheet splits at them, a formula could follow one.
        needs_quotes = pc.match_substring_regex(text, '["\r\n\t]' if separator == "\t" else '["\r\n\t,;]')
        quoted = concat('"', pc.replace_substring(text, '"', '""'), '"')
        return pc.if_else(needs_quotes, quoted, text).take(distinct.indices)

    parts = [part for _, column in table.items() for part in (separator, cells(column))]
    head = separator.join(cells(pd.Series(table.columns)).to_pylist())
    return Layout(head + "\n", concat(*parts[1:], "\n"))
