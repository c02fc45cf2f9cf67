"""CSV and TSV, which includes Raven's tables."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from callbox.annotations.cells import TEXT, concat, guarded, is_number, written
from callbox.annotations.columns import RAVEN, find_columns, has_times, position_of
from callbox.annotations.model import Layout, Sheet, check_size
from callbox.errors import CallboxError

MAX_TITLE_LINES = 100
_MAX_HEADER_CHARACTERS = 100_000
# Below this, starting Arrow's parser costs more than it saves.
_ARROW_CHARACTERS = 20_000


def first_lines(text: str) -> list[re.Match[str]]:
    return list(islice(re.finditer(r".+", text), MAX_TITLE_LINES + 1))


def parse(text: str, mapping: Mapping[str, str], problem: Callable[[int, str], None]) -> Sheet | None:
    """The rows below the first line that has time columns, or None if there is no such line."""
    for line in first_lines(text):
        if found := _header(line[0][:_MAX_HEADER_CHARACTERS], tuple(mapping.items())):
            break
    else:
        return None
    header, separator = found
    body = text[line.end() + 1 :]
    first_row = text.count("\n", 0, line.start()) + 2
    lines = body.count("\n") + (not body.endswith("\n"))
    check_size(lines, len(header))
    if cells := _regular_cells(body, separator, len(header), lines):
        rows = np.arange(first_row, first_row + lines)
    else:
        cells, rows = _any_cells(body, separator, len(header), first_row, problem)
    is_raven = separator == "\t" and position_of(header, RAVEN["start_s"]) is not None
    return Sheet("raven" if is_raven else "csv", header, cells, rows, separator)


@lru_cache(maxsize=256)
def _header(line: str, mapping: tuple[tuple[str, str], ...]) -> tuple[tuple[str, ...], str] | None:
    for separator in "\t;,|":
        if separator in line:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            header = tuple(cell.strip() for cell in cells)
            if has_times(find_columns(header, dict(mapping))):
                return header, separator
    return None


def _regular_cells(body: str, separator: str, width: int, lines: int) -> list[pa.Array] | None:
    """The fast way, for a large table with one full row on each line."""
    if len(body) < _ARROW_CHARACTERS or ('"' in body and (separator == "\t" or f'{separator} "' in body)):
        return None
    names = [str(i) for i in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns] if len(table) == lines else None


def _any_cells(
    body: str, separator: str, width: int, first_row: int, problem: Callable[[int, str], None]
) -> tuple[list[pa.Array], np.ndarray]:
    records, rows = [], []
    for row, record in _records(body, separator, first_row):
        if len(record) > width and "".join(record[width:]).strip():
            problem(row, f"{len(record)} cells under {width} headers; quote cells that hold {separator!r}")
        elif record:
            records.append(record[:width])
            rows.append(row)
    columns = zip_longest(range(width), *records, fillvalue="")
    return [pa.array(column[1:], TEXT) for column in columns], np.array(rows, dtype=np.int64)


def _records(body: str, separator: str, first_row: int) -> list[tuple[int, list[str]]]:
    if '"' in body:
        reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
        records, row = [], first_row
        try:
            for record in reader:
                records.append((row, record))
                if separator == "\t" and any("\n" in cell and "\t" in cell for cell in record):
                    raise csv.Error("a quotation mark swallowed rows")
                row = first_row + reader.line_num
            return records
        except csv.Error as error:
            # Raven quotes nothing, so between tabs a stray quotation mark is part of the text.
            if separator != "\t":
                raise CallboxError(f"a quotation mark in row {row} is not closed rightly ({error})") from None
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
