"""Zoomed excerpts of a recording, from one pass over the minutes that they lie in."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from callbox.audio.recording import Recording
from callbox.core.image import HOP, SAMPLE_RATE_HZ, frame_count
from callbox.core.parallel import ordered_map
from callbox.spectrograms.compute import block_edges, sample_spans
from callbox.spectrograms.floor import Floor, find_floor
from callbox.spectrograms.power import mel_power, to_levels
from callbox.spectrograms.zoom import IMAGE, Zoom

FLOOR_FRAMES = 400  # spread over a block
MAX_LEAD = 512


class Excerpt(NamedTuple):
    """Frames at a zoom, counted from the recording's start. What lies outside the recording is silent."""

    zoom: Zoom
    first: int
    frames: int

    @classmethod
    def around(cls, start_s: float, end_s: float, zoom: Zoom, margin: int) -> Excerpt:
        """A stretch of time, with `margin` frames on either side."""
        first = int(start_s / zoom.frame_s) - margin
        return cls(zoom, first, int(end_s / zoom.frame_s) + 1 + margin - first)

    def to_pixels(self, boxes: np.ndarray) -> np.ndarray:
        pixels = IMAGE.to_pixels(boxes[:, :4])
        pixels[:, :2] = boxes[:, :2] / self.zoom.frame_s - self.first
        return pixels

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        boxes = IMAGE.from_pixels(pixels)
        boxes[:, :2] = (pixels[:, :2] + self.first) * self.zoom.frame_s
        return boxes


class _Part(NamedTuple):
    """The frames of one excerpt that begin in one block."""

    excerpt: int
    first: int
    stop: int
    is_last: bool


def read_excerpts(
    recording: Recording, excerpts: Sequence[Excerpt], threads: int = 1
) -> Iterator[tuple[int, np.ndarray]]:
    """Each excerpt's position and levels, as they become whole. Each must begin before the recording ends.

    Memory holds one block of samples and the excerpts that reach into it. As for the stored spectrograms,
    each block has its own noise floor.
    """
    edges = (block_edges(int(frame_count(recording.duration_s))) * HOP).tolist()
    parts = _parts(excerpts, edges)
    overhang = max((zoom.samples + zoom.fft for zoom, _, _ in excerpts), default=0)
    spans = [(edges[block] - MAX_LEAD, edges[block + 1] + overhang) for block in parts]

    def pending() -> Iterator[tuple[_Part, np.ndarray, np.ndarray]]:
        with closing(sample_spans(recording, spans)) as blocks:
            for own, (origin, _), samples in zip(parts.values(), spans, blocks, strict=True):
                ffts = {excerpts[part.excerpt].zoom.fft for part in own}
                floors = {fft: _floor(samples[: len(samples) - overhang + fft], fft) for fft in ffts}
                for part in own:
                    zoom = excerpts[part.excerpt].zoom
                    floor, step = floors[zoom.fft]
                    first = part.first * zoom.samples - zoom.lead - origin
                    middles = first + (np.arange(part.stop - part.first) + 0.5) * zoom.samples - zoom.hop / 2
                    nearest = (middles / step).round().astype(int).clip(0, len(floor.group) - 1)
                    yield part, samples[first:], floor.at(nearest)

    def compute(job: tuple[_Part, np.ndarray, np.ndarray]) -> tuple[_Part, np.ndarray]:
        part, samples, floor = job
        power = excerpts[part.excerpt].zoom.power(samples, part.stop - part.first)
        return part, to_levels(power, floor, IMAGE)

    unfinished: dict[int, np.ndarray] = {}
    for part, levels in ordered_map(compute, pending(), threads):
        _, first, frames = excerpts[part.excerpt]
        whole = unfinished.setdefault(part.excerpt, np.zeros((frames, IMAGE.bands), np.uint8))
        whole[part.first - first : part.stop - first] = levels
        if part.is_last:
            yield part.excerpt, unfinished.pop(part.excerpt)


def _parts(excerpts: Sequence[Excerpt], edges: list[int]) -> dict[int, list[_Part]]:
    """By block, in order. `edges` are the blocks' limits in samples."""
    parts = defaultdict(list)
    for k, (zoom, first, frames) in enumerate(excerpts):
        first, stop = max(first, 0), min(first + frames, -(-edges[-1] // zoom.samples))
        while first < stop:
            block = bisect_right(edges, first * zoom.samples) - 1
            until = min(-(-edges[block + 1] // zoom.samples), stop)
            parts[block].append(_Part(k, first, until, until == stop))
            first = until
    return dict(sorted(parts.items()))


def _floor(samples: np.ndarray, fft: int) -> tuple[Floor, int]:
    """The floor, and the samples from one of its frames to the next."""
    step = max(len(samples) // FLOOR_FRAMES, fft // 2)
    power = mel_power(sliding_window_view(samples, fft)[::step], IMAGE)
    return find_floor(power, step / SAMPLE_RATE_HZ, IMAGE), step
