"""Mel spectrograms in decibels above each band's noise floor, a minute at a time."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from callbox.audio.recording import Recording
from callbox.core.image import FRAME_S, HOP, SAMPLE_RATE_HZ, Image, frame_count
from callbox.core.parallel import ordered_map
from callbox.spectrograms.floor import find_floor
from callbox.spectrograms.power import mel_power, to_levels

BLOCK_FRAMES = 60 * SAMPLE_RATE_HZ // HOP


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
    stretches = sample_spans(
        recording, [(a * HOP - before, (b - 1) * HOP - before + image.fft) for a, b in spans]
    )
    with closing(stretches):
        yield from ordered_map(lambda samples: levels(samples, image), stretches, min(threads, len(spans)))


def sample_spans(recording: Recording, spans: list[tuple[int, int]]) -> Generator[np.ndarray]:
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
    power = mel_power(sliding_window_view(samples, image.fft)[::HOP], image)
    # Neighbouring frames overlap, so half of them tell as much about the floor.
    return to_levels(power, find_floor(power, FRAME_S, image, 2).at(), image)
