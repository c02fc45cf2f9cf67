"""The noise floor of one block of a recording, which follows changes of gain and near-silent stretches.

Frames are grouped by the level of their background, and each group has its own floor. Ordinary audio is
one group.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from callbox.core.image import Image
from callbox.spectrograms.power import FLOOR_SHARE, SILENT_POWER, noise_floor

# Every recorder reaches this, and few birds fill all the bands below it.
COMMON_HZ = 3800
BACKGROUND_BANDS = 10
# Two groups are apart if this share of the common bands has floors that differ by STEP.
STEP, STEP_SHARE = 10 ** (7 / 10), 0.75
# What is louder for a shorter time is a sound, and no change of the background.
LOUDER_S = 4
# A quieter group with less than this is a fade or a dropout, and stays dark.
QUIETER_S = 1.5
# A sound up to this long stays visible, however much of its recording it fills.
LONGEST_SOUND_S = 10
WIDEST_SOUND = 0.5  # of the bands
PAUSE_S = 0.07
# In noise alone, the quietest pause is never this far below the floor.
NOISE_DEPTH = 10 ** (-10 / 10)
FADED = 10 ** (-3 / 10)


class Floor(NamedTuple):
    power: np.ndarray
    """Of shape (bands, groups)."""
    group: np.ndarray
    """Of each frame."""

    def at(self, frames: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The floor of these frames, in a shape that fits their power."""
        return self.power if self.power.shape[1] == 1 else self.power[:, self.group[frames]]


def find_floor(power: np.ndarray, frame_s: float, image: Image, step: int = 1) -> Floor:
    """The floor of `power`, of shape (bands, frames). Percentiles use every `step`-th frame."""
    group = np.zeros(power.shape[1], int)
    sounding = np.flatnonzero(power.max(axis=0) > SILENT_POWER)
    if not len(sounding):
        return Floor(noise_floor(power), group)
    # The highest band comes first.
    first = min(int((image.hz_at(np.arange(image.bands)) > COMMON_HZ).sum()), image.bands * 3 // 4)
    common = power[first:]
    reach = round(LOUDER_S / frame_s / 2)
    groups = _groups(common, sounding, _without_peaks(_level(common)[sounding], reach), 2 * reach + 1)
    floors: list[np.ndarray] = []
    for frames in groups:
        length_s = len(frames) * frame_s
        if not floors or length_s >= QUIETER_S:
            own = power if len(frames) == power.shape[1] else power.take(frames, axis=1)
            floor = noise_floor(own, step)
            if length_s * (1 - FLOOR_SHARE) <= LONGEST_SOUND_S:
                floor = _lowered_to_pauses(floor, own, math.ceil(PAUSE_S / frame_s))
            floors.append(floor)
        group[frames] = len(floors) - 1
    return Floor(np.hstack(floors), group)


def _level(common: np.ndarray) -> np.ndarray:
    """Each frame's geometric mean over a few wide bands."""
    parts = np.array_split(common, min(BACKGROUND_BANDS, len(common)))
    return np.exp(np.log(np.stack([part.sum(axis=0) for part in parts]) + SILENT_POWER).mean(axis=0))


def _without_peaks(values: np.ndarray, reach: int) -> np.ndarray:
    """Cut off each peak that is at most twice `reach` wide. Steps stay where they are."""
    return _running(np.maximum, _running(np.minimum, values, reach), reach)


def _running(extreme: np.ufunc, values: np.ndarray, reach: int) -> np.ndarray:
    """The extreme within `reach` on either side. Importing scipy.ndimage would slow every start."""
    values, width, covered = np.pad(values, reach, "edge"), 2 * reach + 1, 1
    while covered < width:
        more = min(covered, width - covered)
        values, covered = extreme(values[:-more], values[more:]), covered + more
    return values


def _groups(common: np.ndarray, frames: np.ndarray, level: np.ndarray, reach: int) -> list[np.ndarray]:
    """Set apart each stretch above the middle of the levels whose floor is a step up. The rest comes last.

    Each is judged alone, against the `reach` frames on either side: a passing car is as loud as a raised
    gain, and has quite another floor.
    """
    lowest, highest = float(level.min()), float(level.max())
    if highest < STEP * lowest:
        return [frames]
    middle = math.sqrt(lowest * highest)
    is_loud, apart = level > middle, []
    for first, stop in np.flatnonzero(np.diff(is_loud, prepend=False, append=False)).reshape(-1, 2):
        near = slice(max(first - reach, 0), stop + reach)
        own, around = (
            common.take(side, axis=1) for side in (frames[first:stop], frames[near][~is_loud[near]])
        )
        if (noise_floor(own) > STEP * noise_floor(around)).mean() >= STEP_SHARE:
            apart.append(np.arange(first, stop))
    if not apart:  # they are sounds, which may hide a smaller step
        return _groups(common, frames, np.minimum(level, middle), reach)
    rest = np.delete(np.arange(len(frames)), np.concatenate(apart))
    return [part for side in (*apart, rest) for part in _groups(common, frames[side], level[side], reach)]


def _lowered_to_pauses(floor: np.ndarray, power: np.ndarray, pause: int) -> np.ndarray:
    """Where a sound fills most frames of a band, lower the floor towards the band's quietest pause."""
    frames = np.ascontiguousarray(power.T)
    pauses = sliding_window_view(frames, min(pause, len(frames)), axis=0).mean(axis=2) / floor.T
    # A fade, or a codec's padding, lowers most bands at once.
    pauses = pauses[(pauses < FADED).mean(axis=1) < 0.5]
    depth = pauses.min(axis=0, initial=1)[:, None]
    # It sets in gradually, or neighbouring bands would show as stripes.
    lowered = floor * np.clip((depth / NOISE_DEPTH) ** 2, depth, 1)
    # Only peaks can be sounds. Elsewhere a pause is a hole that a codec has left.
    return np.maximum(lowered, _without_peaks(floor[:, 0], round(WIDEST_SOUND * len(floor) / 2))[:, None])
