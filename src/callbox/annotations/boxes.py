"""From cells of text to checked boxes. Tables with one header go through together, as one batch."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import raven
from callbox.annotations.audacity import UNDEFINED_HZ
from callbox.annotations.cells import TEXT, doubtful_numbers, is_empty, mask, read_numbers, unguarded
from callbox.annotations.columns import RAVEN, find_columns, has_times, position_of
from callbox.annotations.model import DECIMALS, ROUNDING_S, Mention, Report, Sheet
from callbox.annotations.names import split_name

MAX_NUMBER = 1e9
# A table whose boxes all end below this many "Hz" is likelier to be in kHz.
_DOUBTFUL_HZ = 100
_NUMBERS = ("start_s", "end_s", "duration_s", "offset_s", "low_hz", "high_hz", "confidence")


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
        self._cells: dict[int, pa.Array] = {}
        self._check_header()
        self._drop_non_rows()
        self.counted = self.keep.copy()  # so that a box has the same number whatever the filters
        self.mentions, self.mention = self._find_mentions()

    def cells(self, position: int) -> pa.Array:
        if position not in self._cells:
            parts = [sheet.cells[position] for sheet in self.sheets]
            cells = pc.utf8_trim_whitespace(pa.concat_arrays(parts) if parts[1:] else parts[0])
            self._cells[position] = unguarded(cells) if self.separator else cells
        return self._cells[position]

    def column(self, ours: str) -> pa.Array:
        if ours in self.found:
            return self.cells(self.found[ours].position)
        return pa.repeat(pa.scalar("", TEXT), len(self.rows))

    def _quote(self, ours: str, i: int) -> str:
        return f"{self.header[self.found[ours].position]} {self.column(ours)[i].as_py()[:60]!r}"

    def _reject(self, bad: np.ndarray, describe: Callable[[int], str]) -> None:
        self.report.problems_at(
            bad & self.keep, lambda i: (self.tables[self.table[i]], int(self.rows[i]), describe(i))
        )
        self.keep &= ~bad

    def _reject_tables(self, bad: np.ndarray | bool, text: str) -> None:
        bad = bad & (np.bincount(self.table, self.keep, len(self.tables)) > 0)
        self.report.problems_at(bad, lambda i: (self.tables[i], 0, text))
        self.keep &= ~bad[self.table]

    def _leave_out(self, rows: np.ndarray, why: str) -> None:
        self.report.count(why, (rows & self.keep).sum())
        self.keep &= ~rows

    def _headers(self) -> str:
        return ", ".join(self.header)[:400]

    def _check_header(self) -> None:
        problems = []
        missing = [] if has_times(self.found) else [ours for ours in _NUMBERS[:2] if ours not in self.found]
        if ("low_hz" in self.found) != ("high_hz" in self.found):
            missing.append("high_hz" if "low_hz" in self.found else "low_hz")
        for ours in missing:
            problems.append(f"no column for {ours} among {self._headers()}; use --column {ours}=HEADER")
        for ours, (position, factor, _) in self.found.items():
            theirs = self.header[position]
            if factor is None:
                problems.append(f"unknown unit in the header {theirs!r}; use s, ms, Hz or kHz")
            twins = [i for i, name in enumerate(self.header) if name == theirs]
            if ours in _NUMBERS and any(self.cells(i) != self.cells(position) for i in twins[1:]):
                problems.append(f"two different columns are called {theirs!r}")
        if problems:
            self._reject_tables(True, "; ".join(problems))

    def _drop_non_rows(self) -> None:
        if "start_s" not in self.found:
            return
        start = self.column("start_s")
        blank = is_empty(start)
        for position in range(len(self.header)):
            if blank.any():
                blank &= is_empty(self.cells(position))
        self.keep &= ~blank
        repeated = mask(pc.equal(start, self.header[self.found["start_s"].position]))
        self._leave_out(repeated, "Repeated header rows left out")
        comments = mask(pc.starts_with(self.cells(0), "#"))
        if comments.any():
            comments = comments & ~np.isfinite(read_numbers(start, clock=True))
            self._leave_out(comments, "Comment rows left out")

    def _find_mentions(self) -> tuple[list[Mention], np.ndarray]:
        """Each recording that each table names, and for each row which of those it is about."""
        naming = [ours for ours in ("recording", "file", "folder", "xc_number") if ours in self.found]
        if not {"recording", "xc_number"} & set(naming):
            return [Mention(table, table, 0, table) for table in self.tables], self.table
        codes = np.where(self.keep, self.table, -1)
        for ours in naming:
            distinct = self.column(ours).dictionary_encode()
            codes = pd.factorize(codes * len(distinct.dictionary) + mask(distinct.indices))[0]
        # Codes count up in order of appearance, so a first row is one that sets a new maximum.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        parts = {ours: self.column(ours).take(firsts).to_pylist() for ours in naming}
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
        return mentions, numbers[codes]

    def apply_filter(self, key: str, values: Sequence[str]) -> set[str]:
        """Keep the rows that `key` chooses, and return the `values` that occur."""
        name = key.removesuffix("!")
        position = position_of(self.header, name)
        if name == "label":
            cells = self.column("label")
        elif position is not None:
            cells = self.cells(position)
        else:
            self._reject_tables(True, f"--where: no column {name!r} among {self._headers()}")
            return set()
        matches = mask(pc.is_in(cells, pa.array(values, TEXT))) & self.counted
        self._leave_out(matches if key.endswith("!") else ~matches, "Rows left out by --where")
        return set(cells.filter(matches).unique().to_pylist())

    def boxes(self) -> pd.DataFrame:
        """The rows that pass every check, with `mention`, an index into `mentions`, for the recording."""
        values = self._numbers()
        start, end = self._times(values)
        low, high = values["low_hz"], values["high_hz"]
        low, high = (np.where(hz == UNDEFINED_HZ, np.nan, hz) for hz in (low, high))
        self._reject(low < 0, lambda i: f"{self._quote('low_hz', i)} is negative")
        self._reject(high < 0, lambda i: f"{self._quote('high_hz', i)} is negative")
        self._reject(self.mention < 0, lambda i: "no recording is named")
        self._check_frequency_unit(np.fmax(low, high))

        columns = {"mention": self.mention, "start_s": start, "end_s": end, "low_hz": low, "high_hz": high}
        columns["label"] = self.column("label")
        if "confidence" in self.found:
            columns["confidence"] = values["confidence"]
        columns["id"] = self._ids()
        boxes = pa.table(columns).to_pandas().assign(row=self.rows)
        if "view" in self.found and "id" in self.found and self.keep.any():
            repeated = np.zeros_like(self.keep)
            repeated[self.keep] = raven.repeated_views(boxes if self.keep.all() else boxes[self.keep])
            self._leave_out(repeated, "Rows left out that repeat a selection in another view")
        self._leave_out(start == end, "Points (selections of zero length) left out")
        self._reject(end <= 0, lambda i: "the box ends before the recording starts")
        return self._mended(boxes if self.keep.all() else boxes[self.keep])

    def _numbers(self) -> dict[str, np.ndarray]:
        values = dict.fromkeys(_NUMBERS, np.full(len(self.rows), np.nan))
        present = [ours for ours in _NUMBERS if ours in self.found]
        doubts = doubtful_numbers([self.column(ours) for ours in present], self.table, self.separator)
        for ours, doubtful in zip(present, doubts, strict=True):
            values[ours] = self._number(ours, doubtful)
        return values

    def _number(self, ours: str, doubtful: np.ndarray) -> np.ndarray:
        factor = self.found[ours].factor or 1.0
        values = read_numbers(self.column(ours), clock=ours.endswith("_s") and factor == 1)
        self._reject(np.isinf(values), lambda i: f"{self._quote(ours, i)} is not a number")
        too_large = np.abs(values) > MAX_NUMBER / factor
        self._reject(too_large, lambda i: f"{self._quote(ours, i)} is over the limit of {MAX_NUMBER:,.0f}")
        advice = "could have a decimal mark or a thousands separator; write 1234 or 1.2340"
        self._reject(doubtful, lambda i: f"{self._quote(ours, i)} {advice}")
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
        if "high_hz" not in self.found or self.found["high_hz"].unit_stated:
            return
        low, high = (
            np.bincount(self.table, rows & self.keep, len(self.tables)) > 0
            for rows in (top_hz > 0, top_hz >= _DOUBTFUL_HZ)
        )
        theirs = self.header[self.found["high_hz"].position]
        advice = "use --column low_khz=HEADER and high_khz=HEADER, or low_hz and high_hz"
        self._reject_tables(low & ~high, f"unknown unit: {theirs!r} is always under {_DOUBTFUL_HZ}; {advice}")

    def _ids(self) -> pa.Array:
        given = self.column("id")
        if not (missing := is_empty(given)).any():
            return given
        counted = np.concatenate([[0], np.cumsum(self.counted)])
        numbers = counted[1:] - counted[np.cumsum(self.sizes) - self.sizes][self.table]
        return pc.if_else(missing, pc.cast(pa.array(numbers), TEXT), given)

    def _mended(self, boxes: pd.DataFrame) -> pd.DataFrame:
        start, low, high = (boxes[name].to_numpy() for name in ("start_s", "low_hz", "high_hz"))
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
