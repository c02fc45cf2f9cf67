"""The splitter's spectrograms, whose time is scaled so that any call has about the same width."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from callbox.core.image import SAMPLE_RATE_HZ, Image
from callbox.spectrograms.power import mel_power

IMAGE = Image(max_db=57)  # near birds keep their shape
CALL_FRAMES = 17
MIN_CALL_S, MAX_CALL_S = 0.01, 10
MAX_HOP = 512


class Zoom(NamedTuple):
    """Short calls get a shorter hop and FFT. For long ones, each frame is the mean of `pool` transforms."""

    hop: int
    fft: int
    pool: int

    @classmethod
    def for_calls(cls, length_s: float) -> Zoom:
        """The zoom at which a call of this length is CALL_FRAMES wide."""
        samples = length_s * SAMPLE_RATE_HZ / CALL_FRAMES
        pool = math.ceil(samples / MAX_HOP)
        hop = round(samples / pool)
        return cls(hop, 1024 if hop >= 256 else 512 if hop >= 110 else 256, pool)

    @property
    def samples(self) -> int:
        """From one frame to the next."""
        return self.hop * self.pool

    @property
    def frame_s(self) -> float:
        return self.samples / SAMPLE_RATE_HZ

    @property
    def lead(self) -> int:
        """The samples that a frame takes from before its pixel."""
        return (self.fft - self.hop) // 2

    def power(self, samples: np.ndarray, frames: int) -> np.ndarray:
        """Of shape (bands, frames). `samples` begin `lead` before the first frame."""
        power = mel_power(sliding_window_view(samples, self.fft)[:: self.hop][: frames * self.pool], IMAGE)
        return power.reshape(IMAGE.bands, frames, self.pool).mean(axis=2) if self.pool > 1 else power
