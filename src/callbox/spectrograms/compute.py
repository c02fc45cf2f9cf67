"""Mel spectrograms in decibels above each band's noise floor, a minute at a time."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import pairwise

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from callbox.audio.recording import Recording
from callbox.core.image import HOP, SAMPLE_RATE_HZ, Image, frame_count
from callbox.core.parallel import ordered_map

BLOCK_FRAMES = 60 * SAMPLE_RATE_HZ // HOP
FLOOR_SHARE = 0.2
# A band that the recorder never reached holds only rounding noise, which must not be shown as sound.
FLOOR_RANGE_DB = 70
SILENT_POWER = 1e-18
FFT_BATCH = 64  # frames whose transforms stay in the processor's cache
COSINE_TERMS = {
    "hann": [0.5, 0.5],
    "flattop": [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368],
}


def block_edges(frames: int) -> np.ndarray:
    """Each block has its own noise floor. A rest under half a minute joins the block before it."""
    return np.append(np.arange(0, max(frames - BLOCK_FRAMES // 2, 1), BLOCK_FRAMES), frames)


def lead(image: Image) -> int:
    """The samples that a frame's window takes from before its pixel."""
    return (image.fft - HOP) // 2


def spectrogram_blocks(
    recording: Recording, image: Image, threads: int = 1, wanted: Iterable[int] | None = None
) -> Iterator[np.ndarray]:
    """Levels of shape (frames, bands) for each block in turn, or for the `wanted` ones, ascending.

    Frame t is centred on the middle of pixel t, so a box's times are its pixels times the hop.
    """
    spans = list(pairwise(block_edges(int(frame_count(recording.duration_s))).tolist()))
    if wanted is not None:
        spans = [spans[block] for block in wanted]
    before = lead(image)
    stretches = _stretches(
        recording, [(a * HOP - before, (b - 1) * HOP - before + image.fft) for a, b in spans]
    )
    with closing(stretches):
        yield from ordered_map(lambda samples: levels(samples, image), stretches, min(threads, len(spans)))


def _stretches(recording: Recording, spans: list[tuple[int, int]]) -> Generator[np.ndarray, None, None]:
    """The samples of each span, with zeros outside the recording. Gaps are skipped, not decoded."""
    stream: Iterator[np.ndarray] | None = None
    held, end = np.empty(0, np.float32), 0  # the last samples decoded, and where they end
    for first, stop in spans:
        if stream is None or first > end:
            start_s = max(first // SAMPLE_RATE_HZ - 1, 0)  # a second for decoder and resampler to settle
            stream, held, end = recording.stream(start_s), held[:0], start_s * SAMPLE_RATE_HZ
        parts = [np.zeros(max(-first, 0), np.float32), held]
        while end < stop:
            part = next(stream, None)
            parts.append(np.zeros(stop - end, np.float32) if part is None else part)
            end += len(parts[-1])
        held = np.concatenate(parts)
        held = held[len(held) - (end - first) :]
        yield held[: stop - first]
        held = held[max(stop - first - SAMPLE_RATE_HZ, 0) :]


def levels(samples: np.ndarray, image: Image) -> np.ndarray:
    """One block's levels, which do not change with the recorder's gain."""
    window, filters = _analysis(image)
    frames = sliding_window_view(samples, image.fft)[::HOP]
    power = np.empty((image.bands, len(frames)), np.float32)
    for first in range(0, len(frames), FFT_BATCH):
        spectrum = np.abs(scipy.fft.rfft(frames[first : first + FFT_BATCH] * window))
        spectrum *= spectrum
        power[:, first : first + FFT_BATCH] = filters @ spectrum.T

    sounding = np.flatnonzero(power.max(axis=0) > SILENT_POWER)
    if not len(sounding):
        return np.zeros((len(frames), image.bands), np.uint8)
    sample = power.take(sounding[::2], axis=1)  # neighbouring frames overlap, so half of them tell as much
    rank = int(FLOOR_SHARE * sample.shape[1])
    sample.partition(rank, axis=1)
    floor = sample[:, rank : rank + 1]
    floor = np.maximum(floor, floor.max() * np.float32(10 ** (-FLOOR_RANGE_DB / 10)))

    darkest = np.maximum(floor, np.float32(SILENT_POWER**1.5)) * np.float32(10 ** (image.min_db / 10))
    power /= darkest
    np.clip(power, 1, 10 ** ((image.max_db - image.min_db) / 10), out=power)
    np.log(power, out=power)
    power *= np.float32(10 / np.log(10) * 255 / (image.max_db - image.min_db))
    power += np.float32(0.5)
    return np.ascontiguousarray(power.astype(np.uint8).T)


@cache
def _analysis(image: Image) -> tuple[np.ndarray, csr_array]:
    """The window, and a triangular filter for each band that is never narrower than an FFT bin."""
    phase = 2 * np.pi * np.arange(image.fft) / image.fft
    terms = enumerate(COSINE_TERMS[image.window])
    window = np.sum([(-1) ** k * term * np.cos(k * phase) for k, term in terms], axis=0)
    bin_hz = SAMPLE_RATE_HZ / image.fft
    centres_hz = image.hz_at(np.arange(-1, image.bands + 1) + 0.5)[:, None]
    offset_hz = np.arange(image.fft // 2 + 1) * bin_hz - centres_hz[1:-1]
    reach_hz = np.where(offset_hz > 0, centres_hz[:-2] - centres_hz[1:-1], centres_hz[1:-1] - centres_hz[2:])
    filters = np.maximum(1 - np.abs(offset_hz) / np.maximum(reach_hz, bin_hz), 0)
    return window.astype(np.float32), csr_array((filters / filters.sum(1, keepdims=True)).astype(np.float32))
