"""Columns of text: the numbers that people type in them, and numbers and text as we write them."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations.types import DECIMALS

TEXT = pa.large_string()
_MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "-"], TEXT)
_BLANK = pa.array(["", "NA"], TEXT)
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,5}):([0-5]\d(?:[.,]\d+)?)")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.' \u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
_FORMULA = r"[=+\-@\s]"


def mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


def is_empty(cells: pa.Array) -> np.ndarray:
    return mask(pc.equal(pc.binary_length(cells), 0))


def holds_nothing(cells: pa.Array | pa.ChunkedArray) -> bool:
    def is_blank(part: pa.Array) -> bool:
        texts = pc.fill_null(pc.cast(part, TEXT), "")
        return bool(mask(pc.is_in(pc.utf8_trim_whitespace(whole(texts)), _BLANK)).all())

    first = cells[0].as_py() if len(cells) else "no rows"
    return (first is None or str(first).strip() in ("", "NA")) and is_blank(cells)


def whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def concat(*parts: pa.Array | str) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts)


def read_numbers(cells: pa.Array, unit: str = "") -> np.ndarray:
    """NaN where a cell says nothing, and infinity where it is no number. A lone comma is a decimal one.

    Cells may repeat the `unit`, and with "s" they may be like 1:02.5.
    """
    numbers = pc.if_else(is_empty(cells), None, cells)
    for old in ("", ","):
        numbers = pc.replace_substring(numbers, old, ".") if old else numbers
        with suppress(pa.ArrowInvalid):
            pc.cast(numbers[:100], pa.float64())  # a long cast that fails is slow to say so
            return mask(pc.cast(numbers, pa.float64()))
    plain = pc.fill_null(pc.match_substring_regex(numbers, _PLAIN), False)
    values = mask(pc.cast(pc.if_else(plain, numbers, None), pa.float64())).copy()
    odd = ~mask(plain) & ~mask(pc.is_in(pc.utf8_lower(cells), _MISSING))
    values[odd] = [_odd_number(cell, unit) for cell in cells.filter(odd).to_pylist()]
    return values


def _odd_number(cell: str, unit: str) -> float:
    cell = unicodedata.normalize("NFKC", cell).lower().removesuffix(unit).strip()
    if re.fullmatch(r"-?\d+([.,]\d+)?", cell):
        return float(cell.replace(",", "."))
    if unit == "s" and (time := _CLOCK.fullmatch(cell)):
        return int(time[1] or 0) * 3600 + int(time[2]) * 60 + float(time[3].replace(",", "."))
    if grouped := _GROUPED.fullmatch(cell):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return np.inf


def doubtful_numbers(columns: list[pa.Array], table: np.ndarray, separator: str) -> list[np.ndarray]:
    """For each column, the cells like 1,234 or 1.234 whose table does not show them to be decimals."""
    commas = [mask(pc.match_substring(cells, ",")) for cells in columns]
    if not any(comma.any() for comma in commas):
        return commas
    points = [mask(pc.match_substring(cells, ".")) for cells in columns]
    either = [mask(pc.match_substring_regex(cells, r"^[1-9]\d{0,2}[.,]\d{3}\D*$")) for cells in columns]

    def in_table(marks: list[np.ndarray]) -> np.ndarray:
        return np.bincount(table, np.logical_or.reduce(marks))[table] > 0

    sure_comma = in_table([c & ~p & ~e for c, p, e in zip(commas, points, either, strict=True)])
    sure_point = in_table([p & ~c & ~e for c, p, e in zip(commas, points, either, strict=True)])
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    comma_fits = ~sure_point & (sure_comma | ((separator == ";") & ~in_table(points)))
    point_fits = sure_point | ~in_table(commas)
    return [e & ~np.where(c, comma_fits, point_fits) for c, e in zip(commas, either, strict=True)]


def guarded(cells: pa.Array) -> pa.Array:
    is_negative_number = pc.match_substring_regex(cells, r"^-\d+([.,]\d+)?([eE][+-]?\d+)?$")
    return pc.if_else(
        is_negative_number, cells, pc.replace_substring_regex(cells, f"^('*{_FORMULA})", r"'\1")
    )


def unguarded(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'('*{_FORMULA})", r"\1")


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def written(column: pd.Series, missing: str = "") -> pa.Array:
    """A column as text. Floats always have a point, because other readers take the type from it."""
    if column.dtype.kind == "f":
        values = column.to_numpy(na_value=np.nan)
        values = values.round(DECIMALS) if values.dtype == np.float64 else values
        cells = pc.cast(pa.array(values, mask=~np.isfinite(values)), TEXT)
        cells = pc.if_else(pc.ascii_is_decimal(cells), concat(cells, ".0"), cells)
    else:
        cells = pc.cast(pa.array(column if is_number(column) else column.astype("str")), TEXT)
    return whole(pc.fill_null(cells, missing))
