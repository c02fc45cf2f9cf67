"""From cells of text to checked boxes. Tables with one header go through together, as one batch."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import raven
from callbox.annotations.audacity import UNDEFINED_HZ
from callbox.annotations.cells import TEXT, doubtful_numbers, is_empty, mask, read_numbers, unguarded, whole
from callbox.annotations.columns import NUMBERS, RAVEN, find_columns, has_times, position_of
from callbox.annotations.names import split_name
from callbox.annotations.types import (
    DECIMALS,
    DOUBTFUL,
    DOUBTFUL_SUFFIX,
    REVIEW,
    ROUNDING_S,
    Mention,
    Report,
    Sheet,
)

MAX_NUMBER = 1e9
MAX_HZ = 1e6
# A table whose boxes all end below this many "Hz" is likelier to be in kHz.
_DOUBTFUL_HZ = 100
_TOTALS = pa.array(["total", "totals", "sum", "mean", "average"], TEXT)


class Batch:
    """The rows of tables that share a header. `keep` marks those that may still become boxes."""

    def __init__(self, sheets: Mapping[str, Sheet], mapping: Mapping[str, str], report: Report) -> None:
        self.tables, self.sheets, self.report = list(sheets), list(sheets.values()), report
        self.format, self.header, _, _, self.separator = self.sheets[0]
        self.found = find_columns(self.header, mapping)
        self.sizes = np.array([len(sheet.rows) for sheet in self.sheets])
        self.table = np.repeat(np.arange(len(self.sheets)), self.sizes)
        self.rows = np.concatenate([sheet.rows for sheet in self.sheets])
        self.keep = np.ones(len(self.rows), dtype=bool)
        self._columns: dict[int, pa.Array] = {}
        self._check_header()
        self._drop_non_rows()
        self.counted = self.keep.copy()  # so that a box has the same number whatever the filters
        self.mentions, self.mention = self._find_mentions()

    def _stored(self, position: int) -> pa.Array:
        """A column of all the tables, trimmed, in the type that the sheets have it."""
        if position not in self._columns:
            parts = [whole(sheet.cells[position]) for sheet in self.sheets]
            cells = pa.concat_arrays(parts) if parts[1:] else parts[0]
            if pa.types.is_dictionary(cells.type):
                cells = pa.DictionaryArray.from_arrays(
                    cells.indices, self._trimmed(cells.dictionary), safe=False
                )
            self._columns[position] = self._trimmed(cells) if cells.type == TEXT else cells
        return self._columns[position]

    def _trimmed(self, cells: pa.Array) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        return unguarded(cells) if self.format in ("csv", "raven") else cells

    def _is_number(self, position: int) -> bool:
        return self._stored(position).type == pa.float64()

    def _distinct(self, position: int) -> tuple[pa.Array, np.ndarray]:
        """A column's different texts, and which of them each row has."""
        cells = self._stored(position)
        cells = cells if pa.types.is_dictionary(cells.type) else self.cells(position).dictionary_encode()
        return cells.dictionary, mask(cells.indices)

    def _test(self, position: int, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
        """Apply `test` to a column's text without expanding it. Numbers never pass."""
        cells = self._stored(position)
        if cells.type == TEXT:
            return mask(test(cells))
        if self._is_number(position) or not (passed := mask(test(cells.dictionary))).any():
            return np.zeros(len(cells), dtype=bool)
        return passed[mask(cells.indices)]

    def cells(self, position: int) -> pa.Array:
        cells = pc.cast(self._stored(position), TEXT)
        return pc.fill_null(cells, "") if cells.null_count else cells

    def column(self, ours: str) -> pa.Array:
        if ours in self.found:
            return self.cells(self.found[ours].position)
        return pa.repeat(pa.scalar("", TEXT), len(self.rows))

    def _quote(self, ours: str, i: int) -> str:
        position = self.found[ours].position
        cell = self._stored(position)[i].as_py()
        return f"{self.header[position]} {'' if cell is None else str(cell)[:60]!r}"

    def _reject(self, bad: np.ndarray, describe: Callable[[int], str]) -> None:
        if not bad.any():
            return
        self.report.problems_at(
            bad & self.keep, lambda i: (self.tables[self.table[i]], int(self.rows[i]), describe(i))
        )
        self.keep &= ~bad

    def _reject_tables(self, bad: np.ndarray | bool, text: str) -> None:
        bad = bad & (np.bincount(self.table, self.keep, len(self.tables)) > 0)
        self.report.problems_at(bad, lambda i: (self.tables[i], 0, text))
        self.keep &= ~bad[self.table]

    def _leave_out(self, rows: np.ndarray, why: str) -> None:
        self.report.count(why, np.count_nonzero(rows & self.keep))
        self.keep &= ~rows

    def _headers(self) -> str:
        return ", ".join(self.header)[:400]

    def _check_header(self) -> None:
        problems = []
        missing = [] if has_times(self.found) else [ours for ours in NUMBERS[:2] if ours not in self.found]
        if ("low_hz" in self.found) != ("high_hz" in self.found):
            missing.append("high_hz" if "low_hz" in self.found else "low_hz")
        for ours in missing:
            problems.append(f"no column for {ours} among {self._headers()}; use --column {ours}=HEADER")
        for ours, (position, factor, _) in self.found.items():
            theirs = self.header[position]
            if factor is None:
                problems.append(f"unknown unit in the header {theirs!r}; use s, ms, Hz or kHz")
            twins = [i for i, name in enumerate(self.header) if name == theirs]
            if ours in NUMBERS and any(self.cells(i) != self.cells(position) for i in twins[1:]):
                problems.append(f"two different columns are called {theirs!r}")
        if problems:
            self._reject_tables(True, "; ".join(problems))

    def _drop_non_rows(self) -> None:
        if "start_s" not in self.found:
            return
        start = self.found["start_s"].position
        blank = mask(self._stored(start).is_null()) | self._test(start, lambda cells: pc.equal(cells, ""))
        for position in range(len(self.header)):
            if blank.any():
                cells = pc.cast(self._stored(position).filter(blank), TEXT)
                blank[blank] = is_empty(pc.fill_null(cells, ""))
        self.keep &= ~blank
        repeated = self._test(start, lambda cells: pc.equal(cells, self.header[start]))
        self._leave_out(repeated, "Repeated header rows left out")
        if self._stored(0).type == TEXT and pc.all(pc.ascii_is_decimal(self._stored(0))).as_py():
            return  # Selection numbers, which take long to search
        comments = self._test(0, lambda cells: pc.starts_with(cells, "#"))
        if comments.any():
            self._leave_out(
                comments & ~np.isfinite(read_numbers(self.cells(start), "s")), "Comments left out"
            )
        if "label" not in self.found or self.found["label"].position != 0:
            totals = self._test(0, lambda cells: pc.is_in(pc.ascii_lower(cells), _TOTALS))
            self._leave_out(totals, "Rows of totals left out")

    def _find_mentions(self) -> tuple[list[Mention], np.ndarray]:
        """Each recording that each table names, and for each row which of those it is about."""
        naming = [ours for ours in ("recording", "file", "folder", "xc_number") if ours in self.found]
        if not {"recording", "xc_number"} & set(naming):
            return [Mention(table, table, 0, table) for table in self.tables], self.table
        columns = {ours: self._distinct(self.found[ours].position) for ours in naming}
        keys = [self.table, self.keep, *(indices for _, indices in columns.values())]
        # Rows come in runs about one recording, so only the first of each run needs a look.
        changes = np.ones(len(self.rows), dtype=bool)
        changes[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
        runs = np.flatnonzero(changes)
        codes = np.zeros(len(runs), dtype=np.int64)
        for key in keys:
            codes = pd.factorize(codes * (int(key.max(initial=0)) + 1) + key[runs])[0]
        # Codes count up in order of appearance, so a first row is one that sets a new maximum.
        firsts = runs[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))]
        parts = {ours: texts.take(indices[firsts]).to_pylist() for ours, (texts, indices) in columns.items()}
        mentions: list[Mention] = []
        numbers = np.full(len(firsts), -1)
        for code, i in enumerate(firsts.tolist()):
            name, xc_number = _recording_name({ours: parts[ours][code] for ours in naming})
            if name and self.keep[i]:
                numbers[code] = len(mentions)
                mentions.append(Mention(name, self.tables[self.table[i]], int(self.rows[i]), name, xc_number))
        named = {mention.table for mention in mentions}
        if self.format == "raven" and "offset_s" not in self.found and len(mentions) > len(named):
            what = f"Rows over several recordings without {RAVEN['offset_s']}, timed from each one's start"
            self.report.count(what, self.keep.sum())
        mentions += [
            Mention(table, table, 0, table, optional=True) for table in self.tables if table not in named
        ]
        return mentions, np.repeat(numbers[codes], np.diff(runs, append=len(self.rows)))

    def apply_filter(self, key: str, values: Sequence[str]) -> set[str]:
        """Keep the rows that `key` chooses, and return the `values` that occur."""
        name = key.removesuffix("!")
        position = position_of(self.header, name)
        if name == "label" and name in self.found:
            position = self.found[name].position
        if position is None and name != "label":
            self._reject_tables(True, f"--where: no column {name!r} among {self._headers()}")
            return set()
        texts, indices = (pa.array([""]), 0 * self.table) if position is None else self._distinct(position)
        wanted = {unicodedata.normalize("NFC", value): value for value in values}
        hits = [wanted.get(unicodedata.normalize("NFC", text)) for text in texts.to_pylist()]
        matches = np.array([hit is not None for hit in hits], dtype=bool)[indices] & self.counted
        self._leave_out(matches if key.endswith("!") else ~matches, "Rows left out by --where")
        return {hits[i] or "" for i in pd.unique(indices[matches])}

    def _doubtful(self) -> np.ndarray:
        if self.format == "audacity":
            return self._test(
                self.found["label"].position, lambda cells: pc.ends_with(cells, DOUBTFUL_SUFFIX)
            )
        if (position := position_of(self.header, REVIEW)) is None:
            return np.zeros_like(self.keep)
        return self._test(position, lambda cells: pc.equal(pc.utf8_lower(cells), DOUBTFUL))

    def boxes(self, keep_doubtful: bool) -> pd.DataFrame:
        """The rows that pass every check, with `mention`, an index into `mentions`, for the recording."""
        values = self._numbers()
        start, end = self._times(values)
        low, high = values["low_hz"], values["high_hz"]
        self._reject((low < 0) & (low != UNDEFINED_HZ), lambda i: f"{self._quote('low_hz', i)} is negative")
        self._reject(
            (high < 0) & (high != UNDEFINED_HZ), lambda i: f"{self._quote('high_hz', i)} is negative"
        )
        self._reject(self.mention < 0, lambda i: "no recording is named")
        self._reject(
            high > MAX_HZ, lambda i: f"{self._quote('high_hz', i)} is over 1 MHz; is its unit right?"
        )
        self._check_frequency_unit(high)

        columns = {"mention": self.mention, "start_s": start, "end_s": end, "low_hz": low, "high_hz": high}
        columns["label"] = self.column("label").to_pandas()
        if "confidence" in self.found:
            columns["confidence"] = values["confidence"]
        doubtful = self._doubtful()
        if not keep_doubtful:
            self._leave_out(doubtful, "Boxes left out that are marked as doubtful")
        elif doubtful.any():
            columns["label"] = self.column("label").to_pandas().str.removesuffix(DOUBTFUL_SUFFIX).str.rstrip()
            columns[REVIEW] = np.where(doubtful, DOUBTFUL, "")
        ids = self._ids()
        boxes = pd.DataFrame(columns | {"id": ids.to_pandas(), "row": self.rows}, copy=False)
        is_raven = "id" in self.found and self.found["id"].position == position_of(self.header, RAVEN["id"])
        if is_raven and self.keep.any() and raven.may_repeat(ids, self.table):
            repeated = np.zeros_like(self.keep)
            repeated[self.keep] = raven.repeated_views(boxes if self.keep.all() else boxes[self.keep])
            self._leave_out(repeated, "Rows left out that repeat a selection in another view")
        self._leave_out(start == end, "Points (selections of zero length) left out")
        self._reject(end <= 0, lambda i: "the box ends before the recording starts")
        return self._mended(boxes if self.keep.all() else boxes[self.keep])

    def _numbers(self) -> dict[str, np.ndarray]:
        values = dict.fromkeys(NUMBERS, np.broadcast_to(np.nan, len(self.rows)))
        present = [ours for ours in NUMBERS if ours in self.found]
        texts = {
            ours: self.column(ours) for ours in present if not self._is_number(self.found[ours].position)
        }
        doubts = dict(
            zip(texts, doubtful_numbers(list(texts.values()), self.table, self.separator), strict=True)
        )
        return values | {ours: self._number(ours, doubts.get(ours)) for ours in present}

    def _number(self, ours: str, doubtful: np.ndarray | None) -> np.ndarray:
        position, factor = self.found[ours].position, self.found[ours].factor or 1.0
        if doubtful is None:
            values = mask(self._stored(position))
        else:
            values = read_numbers(self.cells(position), ours.partition("_")[2] if factor == 1 else "")
            advice = "could have a decimal mark or a thousands separator; write it like 1234 or 1.2340"
            self._reject(doubtful, lambda i: f"{self._quote(ours, i)} {advice}")
        if (too_large := (values > MAX_NUMBER / factor) | (values < -MAX_NUMBER / factor)).any():
            self._reject(np.isinf(values), lambda i: f"{self._quote(ours, i)} is not a number")
            self._reject(
                too_large, lambda i: f"{self._quote(ours, i)} is over the limit of {MAX_NUMBER:,.0f}"
            )
            values = np.where(too_large, np.nan, values)
        return values if factor == 1 else (values * factor).round(DECIMALS)

    def _times(self, values: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        until = "end_s" if "end_s" in self.found else "duration_s"
        start, end = values["start_s"], values[until]
        bare = np.isnan(start) & np.isnan(end) & self.keep
        if bare.any():
            # A row of totals has no times either, so the name must be an audio file's.
            is_audio = np.array(
                [bool(m.row and split_name(m.written).extension) for m in self.mentions] + [False]
            )
            bare &= is_audio[self.mention] & is_empty(self.column("label")) & np.isnan(values["high_hz"])
            self._leave_out(bare, "Rows that name a recording and no box")
        self._reject(np.isnan(start), lambda i: f"{self._quote('start_s', i)} is not a time")
        self._reject(np.isnan(end), lambda i: f"{self._quote(until, i)} is not a time")
        if until == "duration_s":
            self._reject(end < 0, lambda i: f"{self._quote(until, i)} is negative")
            end = np.where(end == 0, start, (start + end).round(DECIMALS))
        self._reject(end < start, lambda i: f"{self._quote(until, i)} is before {self._quote('start_s', i)}")
        if "offset_s" in self.found:
            self._reject(
                np.isnan(values["offset_s"]), lambda i: f"{self._quote('offset_s', i)} is not a time"
            )
            start, end = raven.times_in_file(start, end, values["offset_s"])
        self._reject(start < -ROUNDING_S, lambda i: f"the box starts before the recording, at {start[i]:g} s")
        return start, end

    def _check_frequency_unit(self, top_hz: np.ndarray) -> None:
        if "high_hz" not in self.found or self.found["high_hz"].unit_stated or self.format == "json":
            return
        low, high = (
            np.bincount(self.table, rows & self.keep, len(self.tables)) > 0
            for rows in (top_hz > 0, top_hz >= _DOUBTFUL_HZ)
        )
        theirs = self.header[self.found["high_hz"].position]
        advice = "use --column low_khz=HEADER and high_khz=HEADER, or low_hz and high_hz"
        self._reject_tables(low & ~high, f"unknown unit: {theirs!r} is always under {_DOUBTFUL_HZ}; {advice}")

    def _ids(self) -> pa.Array:
        given = self.column("id") if "id" in self.found else None
        if given is not None and not is_empty(given).any():
            return given
        numbers = np.cumsum(self.counted)
        if self.tables[1:]:
            numbers -= np.concatenate([[0], numbers])[np.cumsum(self.sizes) - self.sizes][self.table]
        ids = pc.cast(pa.array(numbers), TEXT)
        return ids if given is None else pc.if_else(is_empty(given), ids, given)

    def _mended(self, boxes: pd.DataFrame) -> pd.DataFrame:
        start, low, high = (boxes[name].to_numpy() for name in ("start_s", "low_hz", "high_hz"))
        if ((start >= 0) & (low >= 0) & (high > low)).all():
            return boxes
        low, high = (np.where(hz == UNDEFINED_HZ, np.nan, hz) for hz in (low, high))
        count = self.report.count
        count("Boxes trimmed to start at 0 s", (start < 0).sum())
        count("Boxes whose low and high frequency were swapped", (low > high).sum())
        count("Boxes without a low frequency, which start at 0 Hz", (np.isnan(low) & (high > 0)).sum())
        low = np.nan_to_num(low)
        low, high = np.minimum(low, high), np.maximum(low, high)
        no_band = ~(high > low)
        count("Boxes without a frequency range, which span the whole band", no_band.sum())
        low[no_band] = high[no_band] = np.nan
        return boxes.assign(start_s=np.maximum(start, 0), low_hz=low, high_hz=high)


def _recording_name(cells: Mapping[str, str]) -> tuple[str, str]:
    """The fullest name that a row gives its recording, and its xeno-canto number."""
    number = re.fullmatch(r"(?:xc)?\s*(\d+)(?:\.0)?", cells.get("xc_number", ""), re.IGNORECASE)
    name = cells.get("recording") or cells.get("file", "")
    if name and cells.get("folder") and not split_name(name).folders:
        name = "/".join([*split_name(cells["folder"] + "/_").folders, name])
    return name or (f"XC{number[1]}" if number else ""), number[1] if number else ""
