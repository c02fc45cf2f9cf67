"""Drawing power straight onto the spectrogram's grid, which is far quicker than making the sound.

Power has shape (FRAMES, bands), and 1 is the mean of the background. The response to a tone and the grain
of noise are measured with the real spectrogram.
"""

from functools import cache

import numpy as np
from numpy.random import Generator

from callbox.core.geometry import hz_to_mel
from callbox.core.image import SAMPLE_RATE_HZ
from callbox.datasets.scenes.chance import log_between
from callbox.datasets.scenes.scene import FRAMES
from callbox.spectrograms.power import mel_power, noise_floor
from callbox.spectrograms.zoom import IMAGE, Zoom

BANDS = IMAGE.bands
OCTAVES = np.log2(IMAGE.hz_at(np.arange(BANDS) + 0.5)).astype(np.float32)
"""Of each band. All pitches in this package are log2 of Hz."""
ROWS = 3 * BANDS  # the pitches that a tone can have
NOISE_FRAMES = 1024
MAX_NOISE_POOL = 16  # noise is smooth by then
# Numbers too near 0 slow a processor down many times.
TINY = 1e-9


def blank() -> np.ndarray:
    return np.zeros((FRAMES, BANDS), np.float32)


def draw_tones(frame: np.ndarray, hz: np.ndarray, energy: np.ndarray, zoom: Zoom) -> np.ndarray:
    """The power of points of sound. `hz` and `energy` have a column for each harmonic."""
    top, bottom = float(hz_to_mel(IMAGE.high_hz)), float(hz_to_mel(IMAGE.low_hz))
    # The first and last row collect what lies outside the band.
    row = ((top - hz_to_mel(hz)) * (ROWS / (top - bottom)) + 1).clip(0, ROWS + 1).astype(int)
    cell = frame.astype(int)[:, None] * (ROWS + 2) + row
    grid = np.bincount(cell.ravel(), energy.ravel(), FRAMES * (ROWS + 2)).reshape(FRAMES, -1)[:, 1:-1]
    return smear(grid.astype(np.float32) @ _response(zoom.fft), max(0.14 * zoom.fft / zoom.samples, 0.36))


def smear(power: np.ndarray, frames: float) -> np.ndarray:
    """Blur in time, with this standard deviation."""
    reach = int(3 * frames + 0.5)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / np.float32(frames)) ** 2)
    padded = np.zeros((len(power) + 2 * reach, power.shape[1]), np.float32)
    padded[reach:-reach] = power
    return sum((w * padded[k : k + len(power)] for k, w in enumerate(weights / weights.sum())), power * 0)


@cache
def widening(half_octaves: int) -> np.ndarray:
    """A matrix that spreads each band over about 2 ** (half_octaves / 2) octaves."""
    distance = (OCTAVES[:, None] - OCTAVES) / 2 ** (half_octaves / 2)
    weights = np.exp(-np.minimum(2 * (np.sqrt(1 + distance**2) - 1), 30))
    return weights / weights.sum(axis=1, keepdims=True) + TINY


def echo(rng: Generator, power: np.ndarray, decay_frames: float, share: float) -> np.ndarray:
    """Reverberation with `share` of the sound's energy, and a fainter, longer tail."""
    step = min(max(round(3 * np.log2(decay_frames)), -6), 16)
    return (_decay(step) * share + _decay(step + 4) * (share * log_between(rng, 0.003, 0.2))) @ power


def grain(rng: Generator, zoom: Zoom) -> np.ndarray:
    """The speckle of noise, with a mean of 1."""
    first = rng.integers(NOISE_FRAMES - FRAMES)
    return _white_noise(zoom)[0][first : first + FRAMES]


def floor_of_noise(zoom: Zoom) -> np.ndarray:
    """The noise floor that the spectrogram finds in a background with a mean of 1."""
    return _white_noise(zoom)[1]


@cache
def _response(fft: int) -> np.ndarray:
    """What a steady tone in each row gives in each band."""
    hz = IMAGE.hz_at((np.arange(ROWS) + 0.5) * BANDS / ROWS)
    phase = 2 * np.pi * hz[:, None] * np.arange(fft) / SAMPLE_RATE_HZ
    power = (mel_power(np.sin(phase), IMAGE) + mel_power(np.cos(phase), IMAGE)).T
    return power / power.max(axis=1, keepdims=True) + TINY


@cache
def _decay(third_octaves: int) -> np.ndarray:
    frames, lag = 2 ** (third_octaves / 3), np.arange(FRAMES)[:, None] - np.arange(FRAMES)
    weights = np.exp(-np.minimum(np.abs(lag) / frames, 25)) * (lag >= 0)
    return (weights * (1 - np.exp(-1 / frames))).astype(np.float32)


@cache
def _white_noise(zoom: Zoom) -> tuple[np.ndarray, np.ndarray]:
    zoom = zoom._replace(pool=min(zoom.pool, MAX_NOISE_POOL))
    samples = np.random.default_rng(0).standard_normal(NOISE_FRAMES * zoom.samples + zoom.fft, np.float32)
    power = zoom.power(samples, NOISE_FRAMES)
    mean = power.mean(axis=1, keepdims=True)
    floor = noise_floor(zoom._replace(pool=1).power(samples, NOISE_FRAMES * zoom.pool))
    return np.ascontiguousarray((power / mean).T), floor / mean
