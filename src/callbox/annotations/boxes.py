"""From a batch of rows to checked boxes, in each recording's own time."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import raven
from callbox.annotations.audacity import UNDEFINED_HZ
from callbox.annotations.cells import TEXT, doubtful_numbers, is_empty, mask, read_numbers
from callbox.annotations.columns import NUMBERS, RAVEN, XENO_CANTO, position_of
from callbox.annotations.marks import read_marks
from callbox.annotations.names import split_name
from callbox.annotations.own_columns import free_name, inert
from callbox.annotations.placing import file_starts, split_at_file_ends
from callbox.annotations.rows import Batch
from callbox.annotations.sequences import Sound
from callbox.annotations.types import (
    BOX_COLUMNS,
    CHANNEL,
    DECIMALS,
    FILE_START,
    ORIGIN_COLUMNS,
    REVIEW,
    ROUNDING_S,
    Report,
    Sheet,
)
from callbox.core.image import SAMPLE_RATE_HZ

MAX_NUMBER = 1e9
MAX_HZ = 1e6
# A table whose boxes all end below this many "Hz" is likelier to be in kHz.
_DOUBTFUL_HZ = 100
OUR_COLUMNS = (*BOX_COLUMNS, "confidence", REVIEW, CHANNEL, FILE_START, *ORIGIN_COLUMNS, "mention")


class Boxes(Batch):
    """A batch that makes its boxes."""

    def __init__(self, sheets: Mapping[str, Sheet], mapping: Mapping[str, str], report: Report) -> None:
        super().__init__(sheets, mapping, report)
        self.marks = read_marks(self)

    def boxes(self, without: Collection[str], sounds: Mapping[str, Sound], root: str) -> pd.DataFrame:
        """The rows that pass every check, with `mention`, an index into `mentions`, for the recording.

        Those with one of the marks in `without` are left out.
        """
        self._drop_non_calls()
        values = self._numbers()
        start, end = self._times(values)
        file_start_s = file_starts(self, start, end, values, sounds, root)
        if file_start_s is not None:
            start, end = ((time - file_start_s).round(DECIMALS) for time in (start, end))
        self.reject(start < -ROUNDING_S, lambda i: f"the box starts before the recording, at {start[i]:g} s")
        low, high = values["low_hz"], values["high_hz"]
        self.reject((low < 0) & (low != UNDEFINED_HZ), lambda i: f"{self.quote('low_hz', i)} is negative")
        self.reject((high < 0) & (high != UNDEFINED_HZ), lambda i: f"{self.quote('high_hz', i)} is negative")
        self.reject(self.mention < 0, lambda i: "no recording is named")
        self.reject(high > MAX_HZ, lambda i: f"{self.quote('high_hz', i)} is over 1 MHz; is its unit right?")
        self._check_frequency_unit(high)

        columns: dict[str, object] = {
            "mention": self.mention,
            "start_s": start,
            "end_s": end,
            "low_hz": low,
            "high_hz": high,
        }
        columns["label"] = self.labels.to_pandas()
        if "confidence" in self.found:
            columns["confidence"] = values["confidence"]
        if self.marks:
            columns |= {REVIEW: self.marks[0]}
            for state in without:
                marked = (self.marks[0] == state).to_numpy()
                self.leave_out(marked, f"Boxes left out that are marked as {state}")
        if self.channels is not None:
            columns[CHANNEL] = self.channels
        if file_start_s is not None:
            columns[FILE_START] = file_start_s
        ids = self._ids()
        boxes = pd.DataFrame(
            columns | self._own_columns() | {"id": ids.to_pandas(), "row": self.rows}, copy=False
        )
        is_raven = "id" in self.found and self.found["id"].position == position_of(self.header, RAVEN["id"])
        if is_raven and self.keep.any() and raven.may_repeat(ids, self.table):
            repeated = np.zeros_like(self.keep)
            repeated[self.keep], on_several = raven.repeated_views(boxes[self.keep])
            if on_several.any():
                boxes[CHANNEL] = boxes[CHANNEL].mask(boxes.index.isin(boxes.index[self.keep][on_several]))
            self.leave_out(repeated, "Rows left out that repeat a selection in another view")
        self.leave_out(start == end, "Points (selections of zero length) left out")
        self.reject(end <= 0, lambda i: "the box ends before the recording starts")
        boxes = self._mended(boxes if self.keep.all() else boxes[self.keep])
        return split_at_file_ends(self, boxes, sounds, root)

    def _drop_non_calls(self) -> None:
        """Their recordings stay mentioned."""
        if "label" not in self.found:
            return
        label = self.found["label"].position
        if "confidence" in self.found:
            dummy = self.test(label, lambda cells: pc.equal(cells, "nocall"))
            self.leave_out(dummy, "BirdNET's nocall rows left out")
        if self.header[label] == XENO_CANTO["label"] or "xc_number" in self.found:
            abiotic = self.test(label, lambda cells: pc.match_substring_regex(cells, r"(?i)^abiotic\b"))
            self.leave_out(abiotic, "Abiotic sounds left out")

    def _own_columns(self) -> dict[str, pd.Series]:
        own: dict[str, pd.Series] = {}
        for position in self.own_positions():
            name, cells = self.header[position] or f"column {position + 1}", self.cells(position)
            if self.marks and position == position_of(self.header, REVIEW):
                if self.marks[1].all():
                    continue
                cells = pc.if_else(self.marks[1], pa.scalar("", TEXT), cells)
            name = REVIEW if name.casefold() == REVIEW else name
            if self.marks and name.casefold().replace(" ", "_") == "annotation_id":
                name = "annotation_id"
            name = f"column {name}" if name.isdecimal() else inert(name)
            own[free_name(name, (*OUR_COLUMNS, *own))] = cells.to_pandas()
        return own

    def _numbers(self) -> dict[str, np.ndarray]:
        values = dict.fromkeys(NUMBERS, np.broadcast_to(np.nan, len(self.rows)))
        present = [ours for ours in NUMBERS if ours in self.found]
        texts = {ours: self.column(ours) for ours in present if not self.is_number(self.found[ours].position)}
        doubts = dict(
            zip(texts, doubtful_numbers(list(texts.values()), self.table, self.separator), strict=True)
        )
        return values | {ours: self._number(ours, doubts.get(ours)) for ours in present}

    def _number(self, ours: str, doubtful: np.ndarray | None) -> np.ndarray:
        position, factor = self.found[ours].position, self.found[ours].factor or 1.0
        if doubtful is None:
            values = mask(self.stored(position))
        else:
            values = read_numbers(self.cells(position), ours.partition("_")[2] if factor == 1 else "")
            advice = "could have a decimal mark or a thousands separator; write it like 1234 or 1.2340"
            self.reject(doubtful, lambda i: f"{self.quote(ours, i)} {advice}")
        if (too_large := (values > MAX_NUMBER / factor) | (values < -MAX_NUMBER / factor)).any():
            self.reject(np.isinf(values), lambda i: f"{self.quote(ours, i)} is not a number")
            self.reject(too_large, lambda i: f"{self.quote(ours, i)} is over the limit of {MAX_NUMBER:,.0f}")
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
            bare &= is_audio[self.mention] & is_empty(self.labels) & np.isnan(values["high_hz"])
            self.leave_out(bare, "Rows that name a recording and no box")
        self.reject(np.isnan(start), lambda i: f"{self.quote('start_s', i)} is not a time")
        self.reject(np.isnan(end), lambda i: f"{self.quote(until, i)} is not a time")
        if until == "duration_s":
            self.reject(end < 0, lambda i: f"{self.quote(until, i)} is negative")
            end = np.where(end == 0, start, (start + end).round(DECIMALS))
        self.reject(end < start, lambda i: f"{self.quote(until, i)} is before {self.quote('start_s', i)}")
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
        self.reject_tables(low & ~high, f"unknown unit: {theirs!r} is always under {_DOUBTFUL_HZ}; {advice}")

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
        open_top = (low > 0) & np.isnan(high)
        count(f"Boxes without a high frequency, which reach {SAMPLE_RATE_HZ // 2:,} Hz", open_top.sum())
        high = np.where(open_top, np.where(low < SAMPLE_RATE_HZ / 2, SAMPLE_RATE_HZ / 2, MAX_HZ), high)
        low = np.nan_to_num(low)
        low, high = np.minimum(low, high), np.maximum(low, high)
        no_band = ~(high > low)
        count("Boxes without a frequency range, which span the whole band", no_band.sum())
        low[no_band] = high[no_band] = np.nan
        return boxes.assign(start_s=np.maximum(start, 0), low_hz=low, high_hz=high)
