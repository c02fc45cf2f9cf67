"""Raven's file sequences, in which Begin Time runs on from one file to the next.

Each function finds where files start in the sequence, from the best evidence that a table has.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from callbox.annotations.types import DECIMALS, ROUNDING_S
from callbox.core.bands import USUAL_RATES_HZ

# File Offset has only four decimals.
SAME_S = 1e-3
# A Begin Time that is this near its File Offset, or within its box's length, has been edited.
EDIT_S = 2.0


class Sound(Protocol):
    @property
    def rate_hz(self) -> int: ...

    @property
    def duration_s(self) -> float: ...


class Audio(NamedTuple):
    """The recordings at hand, and the key among them of each file's number. None if it has none."""

    sounds: Mapping[str, Sound]
    key: Callable[[int], str | None]

    def sound(self, file: int) -> Sound | None:
        key = self.key(file)
        return None if key is None else self.sounds[key]


def starts_by_offset(
    start: np.ndarray, end: np.ndarray, offset: np.ndarray, file: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """For each row, the start of its file. NaN where Begin Time and File Offset contradict each other.

    People edit Begin Time in a spreadsheet and leave File Offset, so the rows of one file settle it together.
    """
    shift = (start - offset).round(DECIMALS)
    shift[np.abs(shift) < 1e-4] = 0
    if not shift.any():
        return shift
    count = np.bincount(file)
    lowest, highest = np.full(len(count), np.inf), np.full(len(count), -np.inf)
    np.minimum.at(lowest, file, shift)
    np.maximum.at(highest, file, shift)
    first_s = np.full(table.max() + 1, np.inf)
    table_of = np.zeros(len(count), int)
    table_of[file] = table
    np.minimum.at(first_s, table_of, lowest)
    lone = (count == 1) & (lowest < EDIT_S) & (lowest != 0) & (lowest == first_s[table_of])
    unsure = np.flatnonzero(((highest - lowest > SAME_S) | (lowest < 0) | lone)[file])
    unsure = unsure[np.argsort(file[unsure], kind="stable")]
    for rows in np.split(unsure, np.flatnonzero(np.diff(file[unsure])) + 1) if len(unsure) else []:
        own = shift[rows]
        middle = np.sort(own)[len(own) // 2]
        agreeing = np.count_nonzero(np.abs(own - middle) <= SAME_S)
        if middle > 0 and agreeing > 1 and 2 * agreeing >= len(own) and own.all():
            file_s = middle
        else:
            file_s = 0 if own.min() < EDIT_S else np.nan
        off = np.abs(own - file_s)
        edited = np.where(off <= np.maximum(EDIT_S, end[rows] - start[rows]), file_s, np.nan)
        shift[rows] = np.where(off <= SAME_S, own, edited)
    return shift


def starts_by_sample(start: np.ndarray, sample: np.ndarray, file: np.ndarray, audio: Audio) -> np.ndarray:
    """From Beg File Samp, which counts from 1. NaN where neither audio nor table gives the sample rate."""
    rows = {number: np.flatnonzero(file == number) for number in np.unique(file).tolist()}
    rates_hz = {}
    for number, own in rows.items():
        sound = audio.sound(number)
        rates_hz[number] = sound.rate_hz if sound else _rate_hz(start[own], sample[own] - 1)
    # Raven opens a sequence only if its files have one rate.
    common_hz = next(filter(None, rates_hz.values()), np.nan)
    shift = np.empty(len(start))
    for number, own in rows.items():
        rate_hz = rates_hz[number] or common_hz
        shift[own] = np.median(start[own] - (sample[own] - 1) / rate_hz).round(DECIMALS)
    return np.where(shift < SAME_S, 0, shift)


def _rate_hz(start: np.ndarray, sample: np.ndarray) -> int | None:
    """From two selections in one file, or from one in the sequence's first file."""
    for seconds, samples in [(np.ptp(start), np.ptp(sample)), (start.max(), sample.max())]:
        fits = [rate for rate in USUAL_RATES_HZ if abs(seconds * rate - samples) <= 2 + rate * 1e-4]
        if len(fits) == 1:
            return fits[0]
    return None


def starts_by_length(start: np.ndarray, file: np.ndarray, audio: Audio) -> np.ndarray:
    """For a table that names several files and no time in them. NaN unless just one reading fits.

    Times may be each file's own, or run on through the files named, or through those and the ones between.
    """
    numbers, code = np.unique(file, return_inverse=True)
    first_s, last_s = np.full(len(numbers), np.inf), np.zeros(len(numbers))
    np.minimum.at(first_s, code, start)
    np.maximum.at(last_s, code, start)
    order = np.argsort(first_s)
    if (first_s[order][1:] <= last_s[order][:-1]).any():
        return np.zeros(len(start))  # in a sequence, one file's selections follow the other's
    keys = [key for number in numbers.tolist() if (key := audio.key(number))]
    if len(keys) < len(numbers):
        return np.full(len(start), np.nan)
    lengths_s = np.array([audio.sounds[key].duration_s for key in keys])
    folders, last = {key.rpartition("/")[0] for key in keys}, max(keys)
    beside = sorted(key for key in audio.sounds if key <= last and key.rpartition("/")[0] in folders)
    readings = [np.zeros(len(keys))]
    for sequence in ([keys[k] for k in order], beside, beside[beside.index(min(keys)) :]):
        ends_s = np.cumsum([0, *(audio.sounds[key].duration_s for key in sequence)])
        starts_s = dict(zip(sequence, ends_s, strict=False))
        readings.append(np.array([starts_s[key] for key in keys]).round(DECIMALS))
    fitting = {tuple(s) for s in readings if ((first_s > s - ROUNDING_S) & (last_s < s + lengths_s)).all()}
    return np.array(fitting.pop())[code] if len(fitting) == 1 else np.full(len(start), np.nan)
