"""From frames of samples to mel power, its noise floor, and levels above that floor."""

from functools import cache

import numpy as np

from callbox.core.image import SAMPLE_RATE_HZ, Image

FLOOR_SHARE = 0.2
# A band that the recorder never reached holds only rounding noise, which must not be shown as sound.
FLOOR_RANGE_DB = 70
SILENT_POWER = 1e-18
FFT_BATCH = 2**17  # samples whose transforms stay in the processor's cache
FILTER_BATCH = 8  # bands: they share few FFT bins, and BLAS multiplies so small a matrix on one thread
COSINE_TERMS = {
    "hann": [0.5, 0.5],
    "flattop": [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368],
}


def mel_power(frames: np.ndarray, image: Image) -> np.ndarray:
    """The power of shape (bands, frames). Each row of `frames` holds the samples of one FFT."""
    window, filters = _analysis(image, frames.shape[1])
    power, batch = np.empty((image.bands, len(frames)), np.float32), FFT_BATCH // len(window)
    for first in range(0, len(frames), batch):
        # Only a scaled transform stays in float32. SciPy's is no faster, and slow to import.
        spectrum = np.abs(np.fft.rfft(frames[first : first + batch] * window, norm="forward"))
        spectrum *= spectrum
        for bands, bins, weights in filters:
            np.matmul(weights, spectrum[:, bins].T, out=power[bands, first : first + batch])
    return power


def noise_floor(power: np.ndarray, step: int = 1) -> np.ndarray:
    """Each band's floor, of shape (bands, 1), from every `step`-th frame that is not digital silence.

    Where all are silent it is infinite, so that nothing shows above it.
    """
    sounding = np.flatnonzero(power.max(axis=0) > SILENT_POWER)
    if not len(sounding):
        return np.full((len(power), 1), np.inf, np.float32)
    sample = power.take(sounding[::step], axis=1)
    rank = int(FLOOR_SHARE * sample.shape[1])
    sample.partition(rank, axis=1)
    floor = sample[:, rank : rank + 1]
    floor = np.maximum(floor, floor.max() * np.float32(10 ** (-FLOOR_RANGE_DB / 10)))
    return np.maximum(floor, np.float32(SILENT_POWER**1.5))


def to_levels(power: np.ndarray, floor: np.ndarray, image: Image) -> np.ndarray:
    """uint8 levels of shape (frames, bands). `power` is overwritten."""
    power /= floor * np.float32(10 ** (image.min_db / 10))
    np.clip(power, 1, 10 ** ((image.max_db - image.min_db) / 10), out=power)
    np.log(power, out=power)
    power *= np.float32(10 / np.log(10) * 255 / (image.max_db - image.min_db))
    power += np.float32(0.5)
    return np.ascontiguousarray(power.astype(np.uint8).T)


@cache
def _analysis(image: Image, fft: int) -> tuple[np.ndarray, list[tuple[slice, slice, np.ndarray]]]:
    """The window, and in batches a triangular filter for each band, never narrower than an FFT bin."""
    phase = 2 * np.pi * np.arange(fft) / fft
    terms = enumerate(COSINE_TERMS[image.window])
    window = np.sum([(-1) ** k * term * np.cos(k * phase) for k, term in terms], axis=0)
    bin_hz = SAMPLE_RATE_HZ / fft
    centres_hz = image.hz_at(np.arange(-1, image.bands + 1) + 0.5)[:, None]
    offset_hz = np.arange(fft // 2 + 1) * bin_hz - centres_hz[1:-1]
    reach_hz = np.where(offset_hz > 0, centres_hz[:-2] - centres_hz[1:-1], centres_hz[1:-1] - centres_hz[2:])
    filters = np.maximum(1 - np.abs(offset_hz) / np.maximum(reach_hz, bin_hz), 0)
    filters = (filters / filters.sum(1, keepdims=True) * fft**2).astype(np.float32)
    batches = []
    for first in range(0, image.bands, FILTER_BATCH):
        bands = slice(first, first + FILTER_BATCH)
        used = np.flatnonzero(filters[bands].any(axis=0))
        bins = slice(used[0], used[-1] + 1)
        batches.append((bands, bins, filters[bands, bins].copy()))
    return window.astype(np.float32), batches
