"""The rows of tables as columns of text. Tables with one header go through together, as one batch."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations.cells import TEXT, is_empty, mask, read_numbers, unguarded, whole
from callbox.annotations.columns import (
    NUMBERS,
    RAVEN,
    XENO_CANTO,
    find_columns,
    has_times,
    may_name_recordings,
    position_of,
)
from callbox.annotations.names import split_name, xc_number
from callbox.annotations.types import Mention, Report, Sheet

MAX_CHANNELS = 1024
_TOTALS = pa.array(["total", "totals", "sum", "mean", "average"], TEXT)
_DATED_NAME = re.compile(r"\d{8}[_T-]\d{6}")
_LABEL_HEADERS = ("label", RAVEN["label"].lower(), XENO_CANTO["label"])


class Batch:
    """The rows of tables that share a header. `keep` marks those that may still become boxes."""

    def __init__(self, sheets: Mapping[str, Sheet], mapping: Mapping[str, str], report: Report) -> None:
        self.tables, self.sheets, self.report = list(sheets), list(sheets.values()), report
        self.format, self.header, _, _, self.separator, self.empty = self.sheets[0]
        self.mapping, self.found = mapping, find_columns(self.header, mapping, self.empty)
        self.sizes = np.array([len(sheet.rows) for sheet in self.sheets])
        self.table = np.repeat(np.arange(len(self.sheets)), self.sizes)
        self.rows = np.concatenate([sheet.rows for sheet in self.sheets])
        self.keep = np.ones(len(self.rows), dtype=bool)
        self._columns: dict[int, pa.Array] = {}
        self._check_header()
        self._drop_non_rows()
        self.counted = self.keep.copy()  # so that a box has the same number whatever the filters
        self._check_confidence()
        self.channels = self._channels()
        self.labels = self._labels()
        self.mentions, self.mention = self._find_mentions()

    def stored(self, position: int) -> pa.Array:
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

    def is_number(self, position: int) -> bool:
        return self.stored(position).type == pa.float64()

    def _distinct(self, position: int) -> tuple[pa.Array, np.ndarray]:
        """A column's different texts, and which of them each row has."""
        cells = self.stored(position)
        cells = cells if pa.types.is_dictionary(cells.type) else self.cells(position).dictionary_encode()
        return cells.dictionary, mask(cells.indices)

    def test(self, position: int, test: Callable[[pa.Array], pa.Array]) -> np.ndarray:
        """Apply `test` to a column's text without expanding it. Numbers never pass."""
        cells = self.stored(position)
        if cells.type == TEXT:
            return mask(test(cells))
        if self.is_number(position) or not (passed := mask(test(cells.dictionary))).any():
            return np.zeros(len(cells), dtype=bool)
        return passed[mask(cells.indices)]

    def cells(self, position: int) -> pa.Array:
        cells = pc.cast(self.stored(position), TEXT)
        return pc.fill_null(cells, "") if cells.null_count else cells

    def column(self, ours: str) -> pa.Array:
        if ours in self.found:
            return self.cells(self.found[ours].position)
        return pa.repeat(pa.scalar("", TEXT), len(self.rows))

    def quote(self, ours: str, i: int) -> str:
        position = self.found[ours].position
        cell = self.stored(position)[i].as_py()
        return f"{self.header[position]} {'' if cell is None else str(cell)[:60]!r}"

    def reject(self, bad: np.ndarray, describe: Callable[[int], str]) -> None:
        if not bad.any():
            return
        self.report.problems_at(
            bad & self.keep, lambda i: (self.tables[self.table[i]], int(self.rows[i]), describe(i))
        )
        self.keep &= ~bad

    def reject_tables(self, bad: np.ndarray | bool, text: str) -> None:
        bad = bad & (np.bincount(self.table, self.keep, len(self.tables)) > 0)
        self.report.problems_at(bad, lambda i: (self.tables[i], 0, text))
        self.keep &= ~bad[self.table]

    def leave_out(self, rows: np.ndarray, why: str) -> None:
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
        for ours, (position, factor, *_) in self.found.items():
            theirs = self.header[position]
            if factor is None:
                problems.append(f"unknown unit in the header {theirs!r}; use s, ms, Hz or kHz")
            twins = [i for i, name in enumerate(self.header) if name == theirs]
            if ours in NUMBERS and any(self.cells(i) != self.cells(position) for i in twins[1:]):
                problems.append(f"two different columns are called {theirs!r}")
        if problems:
            self.reject_tables(True, "; ".join(problems))

    def _drop_non_rows(self) -> None:
        if "start_s" not in self.found:
            return
        start = self.found["start_s"].position
        blank = mask(self.stored(start).is_null()) | self.test(start, lambda cells: pc.equal(cells, ""))
        for position in range(len(self.header)):
            if blank.any():
                cells = pc.cast(self.stored(position).filter(blank), TEXT)
                blank[blank] = is_empty(pc.fill_null(cells, ""))
        self.keep &= ~blank
        repeated = self.test(start, lambda cells: pc.equal(cells, self.header[start]))
        self.leave_out(repeated, "Repeated header rows left out")
        if self.stored(0).type == TEXT and pc.all(pc.ascii_is_decimal(self.stored(0))).as_py():
            return  # Selection numbers, which take long to search
        comments = self.test(0, lambda cells: pc.starts_with(cells, "#"))
        if comments.any():
            self.leave_out(comments & ~np.isfinite(read_numbers(self.cells(start), "s")), "Comments left out")
        if "label" not in self.found or self.found["label"].position != 0:
            totals = self.test(0, lambda cells: pc.is_in(pc.ascii_lower(cells), _TOTALS))
            self.leave_out(totals, "Rows of totals left out")

    def _check_confidence(self) -> None:
        """An empty column, or one of words such as "high", is the user's own."""
        column = self.found.get("confidence")
        if column is None or "confidence" in self.mapping:
            return
        is_words = False
        if not self.is_number(column.position):
            texts = self.cells(column.position).filter(self.keep).unique()
            numbers = read_numbers(texts)
            no_digit = ~mask(pc.match_substring_regex(texts, r"\d"))
            is_words = bool((np.isinf(numbers) & no_digit).any()) or not np.isfinite(numbers).any()
        if (is_words and self.keep.any()) or column.position in self.empty:
            del self.found["confidence"]

    def _channels(self) -> np.ndarray | None:
        """NaN, for a mix, where a cell is empty. A column of other values than 1, 2, ... is the user's."""
        if "channel" not in self.found:
            return None
        texts, indices = self._distinct(self.found["channel"].position)
        numbers = read_numbers(texts)
        is_other = ~np.isnan(numbers) & ~np.isin(numbers, np.arange(1, MAX_CHANNELS + 1))
        if is_other.any() and (is_other[indices] & self.keep).any():
            del self.found["channel"]
            return None
        return np.where(is_other, np.nan, numbers)[indices]

    def _labels(self) -> pa.Array:
        """For each row, the first of the label columns that is filled."""
        labels = self.column("label")
        for position in self.found["label"].rivals if "label" in self.found else ():
            if position not in self.empty and (missing := is_empty(labels)).any():
                labels = pc.if_else(missing, self.cells(position), labels)
        return labels

    def own_positions(self) -> list[int]:
        """The columns that would be lost if only ours were written. A label's column keeps its name too."""
        used = {column.position for ours, column in self.found.items() if ours not in ("label", "id")}
        ravens = {ours: position_of(self.header, RAVEN[ours]) for ours in ("id", "view", "file", "recording")}
        if ravens["id"] is None:
            del ravens["view"]
        used |= {position for position in ravens.values() if position is not None}
        if "label" in self.found:
            label = self.found["label"]
            if "label" in self.mapping or self.header[label.position].lower() in _LABEL_HEADERS:
                used.add(label.position)
            used |= {i for i in self.empty if self.header[i].lower() in _LABEL_HEADERS}
        used |= {i for i in self.empty if self.header[i] == RAVEN["offset_s"]}
        used -= {self.found[ours].position for ours in ("xc_number", "end_file") if ours in self.found}
        if "xc_number" in self.found and XENO_CANTO["recording"] in self.header:
            used.discard(self.header.index(XENO_CANTO["recording"]))
        is_nameless = [not name or name.isdecimal() for name in self.header]
        return [
            i
            for i in range(len(self.header))
            if i not in used and not (is_nameless[i] and is_empty(self.cells(i)).all())
        ]

    def _check_unknown_names(self) -> None:
        """Stop where a column that callbox does not know may tell recordings apart."""
        for position in self.own_positions() if "recording" not in self.mapping else []:
            theirs, filled = self.header[position], self.keep.argmax() if self.keep.any() else None
            first = "" if filled is None else str(self.stored(position)[int(filled)].as_py() or "")
            is_audio = bool(split_name(first).extension)
            is_dated = _DATED_NAME.search(first) and not re.search("time|date", theirs, re.IGNORECASE)
            if not (is_audio or is_dated or may_name_recordings(theirs)):
                continue
            texts, indices = self._distinct(position)
            pairs = pd.DataFrame({"table": self.table, "text": indices})[self.keep].drop_duplicates()
            names = [split_name(text) for text in texts.take(pairs["text"].to_numpy()).to_pylist()]
            bad = np.bincount(pairs["table"], minlength=len(self.tables)) > 1
            for table, name in zip(pairs["table"].tolist(), names, strict=True):
                bad[table] |= is_audio and name.stem != split_name(self.tables[table]).stem
            if all(name.extension for name in names) or not is_audio or may_name_recordings(theirs):
                self.reject_tables(
                    bad,
                    f"the column {theirs!r} may name the recordings: use --column 'recording={theirs}'. "
                    "If the table is named after its recording, use --column recording=",
                )

    def _find_mentions(self) -> tuple[list[Mention], np.ndarray]:
        """Each recording that each table names, and for each row which of those it is about."""
        naming = [ours for ours in ("recording", "file", "folder", "xc_number") if ours in self.found]
        if not {"recording", "xc_number"} & set(naming):
            self._check_unknown_names()
            return [Mention(table, table, 0, table) for table in self.tables], self.table
        is_upload = "recording" in self.found and self.header[self.found["recording"].position] != "recording"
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
            name, number = _recording_name({ours: parts[ours][code] for ours in naming})
            upload = ""
            if number and xc_number(name) != number and (is_upload or not name):
                name, upload = f"XC{number}", name
            if name and self.keep[i]:
                numbers[code] = len(mentions)
                table, row = self.tables[self.table[i]], int(self.rows[i])
                mentions.append(Mention(name, table, row, name, number, upload=upload))
        named = {mention.table for mention in mentions}
        mentions += [
            Mention(table, table, 0, table, optional=True) for table in self.tables if table not in named
        ]
        return mentions, np.repeat(numbers[codes], np.diff(runs, append=len(self.rows)))

    def has_column(self, name: str) -> bool:
        return name == "label" or position_of(self.header, name) is not None

    def matching(self, name: str, values: Sequence[str]) -> tuple[np.ndarray, set[str]]:
        """The rows whose column `name` has one of the `values`, and the values that occur."""
        position = position_of(self.header, name)
        if name != "label" and position is not None:
            texts, indices = self._distinct(position)
        else:
            encoded = (self.labels if name == "label" else self.column("")).dictionary_encode()
            texts, indices = encoded.dictionary, mask(encoded.indices)
        wanted = {unicodedata.normalize("NFC", value): value for value in values}
        hits = [wanted.get(unicodedata.normalize("NFC", text)) for text in texts.to_pylist()]
        matches = np.array([hit is not None for hit in hits], dtype=bool)[indices] & self.counted
        return matches, {hits[i] or "" for i in pd.unique(indices[matches])}

    def apply_filter(self, key: str, values: Sequence[str]) -> set[str]:
        """Keep the rows that `key` chooses, and return the `values` that occur."""
        name, leaves_out = key.removesuffix("!"), key.endswith("!")
        if not self.has_column(name):
            self.reject_tables(True, f"--where: no column {name!r} among {self._headers()}")
            return set()
        may_hide_labels = "label" not in self.found and bool(self.own_positions())
        if name == "label" and "" not in values and (may_hide_labels or not leaves_out):
            labelled = np.bincount(self.table, self.counted & ~is_empty(self.labels), len(self.tables)) > 0
            timed = np.bincount(self.table, ~is_empty(self.column("start_s")), len(self.tables)) > 0
            self.reject_tables(
                ~labelled & timed,
                f"--where {key}=: it has no labels to choose by, among {self._headers()}; "
                "label its boxes, or use --column label=HEADER",
            )
        matches, seen = self.matching(name, values)
        self.leave_out(matches if leaves_out else ~matches, "Rows left out by --where")
        return seen


def _recording_name(cells: Mapping[str, str]) -> tuple[str, str]:
    """The fullest name that a row gives its recording, and its xeno-canto number."""
    number = re.fullmatch(r"(?:xc)?\s*(\d+)(?:\.0)?", cells.get("xc_number", ""), re.IGNORECASE)
    name = cells.get("recording") or cells.get("file", "")
    if name and cells.get("folder") and not split_name(name).folders:
        name = "/".join([*split_name(cells["folder"] + "/_").folders, name])
    return name, number[1] if number else ""
