"""What a spectrogram image shows, and the one mapping between its pixels and seconds × Hz."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from callbox.core.geometry import hz_to_mel, in_mel, intersection, mel_to_hz
from callbox.core.settings import Settings

SAMPLE_RATE_HZ = 32_000
HOP = 375
FRAME_S = HOP / SAMPLE_RATE_HZ
CLIP_FRAMES = 256
STEP_FRAMES = CLIP_FRAMES // 2
CLIP_S = CLIP_FRAMES * FRAME_S
STEP_S = STEP_FRAMES * FRAME_S
# Raven gives a selection on the waveform the recording's whole band, which is at least this wide.
LOWEST_NYQUIST_HZ = 4000


class Image(Settings):
    """The `spectrogram` section. Frames are stored as rows of uint8 levels, the highest band first."""

    bands: Annotated[int, Field(ge=32, le=512, multiple_of=32)] = 128
    fft: Literal[512, 1024, 2048, 4096] = 1024
    window: Literal["hann", "flattop"] = "hann"
    colours: Literal["grey", "inferno"] = "grey"
    low_hz: Annotated[float, Field(ge=0)] = 50
    high_hz: Annotated[float, Field(le=SAMPLE_RATE_HZ / 2)] = 15_000
    min_db: float = -3
    max_db: float = 45

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be below high_hz")
        if self.min_db >= self.max_db:
            raise ValueError("min_db must be below max_db")
        return self

    @property
    def _top_and_band_mel(self) -> tuple[float, float]:
        low, high = float(hz_to_mel(self.low_hz)), float(hz_to_mel(self.high_hz))
        return high, (high - low) / self.bands

    def hz_at(self, y: np.ndarray) -> np.ndarray:
        """The frequency at `y` pixels below the top edge."""
        top, band = self._top_and_band_mel
        return mel_to_hz(top - y * band)

    def to_pixels(self, boxes: np.ndarray) -> np.ndarray:
        """(start_s, end_s, low_hz, high_hz) to (left, right, top, bottom)."""
        top, band = self._top_and_band_mel
        return np.hstack([boxes[:, :2] / FRAME_S, (top - in_mel(boxes)[:, [3, 2]]) / band])

    def from_pixels(self, boxes: np.ndarray) -> np.ndarray:
        return np.hstack([boxes[:, :2] * FRAME_S, self.hz_at(boxes[:, [3, 2]])])

    def is_time_only(self, boxes: np.ndarray) -> np.ndarray:
        """Whether each box says nothing of frequency: it has none, or it spans a recording's whole band."""
        return ~((boxes[:, 2] > self.low_hz) | (boxes[:, 3] < min(LOWEST_NYQUIST_HZ, self.high_hz)))

    def within_band(self, boxes: np.ndarray) -> np.ndarray:
        """The part of each box that the image shows, which may have no area."""
        return intersection(self.fill_band(boxes), np.array([[0, np.inf, self.low_hz, self.high_hz]]))

    def fill_band(self, boxes: np.ndarray) -> np.ndarray:
        """A box without frequencies spans the whole band."""
        return np.where(np.isnan(boxes), [np.nan, np.nan, self.low_hz, self.high_hz], boxes)


def frame_count(duration_s: np.ndarray | float) -> np.ndarray:
    """The last, partial frame counts."""
    return np.maximum(np.ceil(np.round(np.asarray(duration_s) / FRAME_S, 6)), 1).astype(int)


def padded(frames: np.ndarray, length: int) -> np.ndarray:
    """`frames` followed by silence up to `length`."""
    out = np.zeros((length, frames.shape[1]), np.uint8)
    out[: len(frames)] = frames
    return out


def shaded(levels: np.ndarray, contrast: float, brightness: float = 0) -> np.ndarray:
    return (np.arange(256) * contrast + brightness).clip(0, 255).astype(np.uint8).take(levels)


def resampled(levels: np.ndarray, scale: np.ndarray, shift: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel moved to `pixel * scale + shift`, in frames and bands. What comes into view is silent.

    Whole pixels are picked, not blended: blending would smooth the noise, which no recording does.
    """
    out = np.zeros((levels.shape[0] + 1, levels.shape[1] + 1), np.uint8)
    out[:-1, :-1] = levels
    for axis in (0, 1):
        source = np.floor((np.arange(shape[axis]) + 0.5 - shift[axis]) / scale[axis])
        out = out.take(source.clip(-1, levels.shape[axis]).astype(int), axis)
    return out
