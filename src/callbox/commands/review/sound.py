"""The sound of a view, as samples to play and as a picture."""

import io
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import PIL.Image
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from callbox.annotations.types import CHANNEL, ROUNDING_S
from callbox.audio.recording import Recording, Unopened
from callbox.commands.review.boxes import Row
from callbox.core.errors import CallboxError
from callbox.core.image import SAMPLE_RATE_HZ, Image
from callbox.spectrograms.compute import sample_spans
from callbox.spectrograms.power import mel_power, noise_floor, to_levels

CONTEXT_S = 5  # that can be seen before and after a view
PICTURE = Image(bands=512, low_hz=0, high_hz=SAMPLE_RATE_HZ / 2, min_db=2, max_db=52)
FLOOR_FRAMES = 300
FLOOR_SMOOTHING = 9  # bands, since a floor from few frames would show as stripes
FFTS = (256, 512, 1024, 2048)
MAX_FRAMES = 6000


class Tracks(Sequence[Recording]):
    """Recordings on one channel or mixed, numbered as they are asked for and opened only when heard."""

    def __init__(self, files: Unopened, channel: int | None):
        self.files, self.channel = files, channel
        self.keys: list[tuple[str, int]] = []
        self.numbers: dict[tuple[str, int], int] = {}

    def number(self, recording: str, channel: float) -> int:
        key = recording, self.channel or int(channel)
        if key not in self.numbers:
            self.numbers[key] = len(self.keys)
            self.keys.append(key)
        return self.numbers[key]

    def open(self, recording: str, channel: float) -> Recording:
        """A recording with one channel is its own mix, as after a user has mixed it down."""
        whole = self.files[recording]
        return whole.on_channel(self.channel or int(channel) or None) if whole.channels > 1 else whole

    def __getitem__(self, number: int) -> Recording:  # type: ignore[override]
        return self.open(*self.keys[number])

    def __len__(self) -> int:
        return len(self.keys)


class Excerpt(NamedTuple):
    """All of a recording that the page can show with one view."""

    recording: Recording
    start_s: float
    end_s: float


def excerpt_of(view: Row, tracks: Tracks) -> Excerpt:
    recording = tracks.open(view["recording"], view[CHANNEL])
    if view["start_s"] >= recording.duration_s - ROUNDING_S / 100:
        raise CallboxError(
            f"This starts at {view['start_s']:.2f} s, past the end of {view['recording']} "
            f"({recording.duration_s:.2f} s)"
        )
    start_s, end_s = max(view["start_s"] - CONTEXT_S, 0), min(view["end_s"] + CONTEXT_S, recording.duration_s)
    return Excerpt(recording, start_s, end_s)


def wav(excerpt: Excerpt, start_s: float, end_s: float) -> bytes:
    first, stop = _positions(excerpt, start_s, end_s)
    samples, out = _samples(excerpt)[first:stop], io.BytesIO()
    soundfile.write(out, samples / max(np.abs(samples).max(), 1e-9), SAMPLE_RATE_HZ, "PCM_16", format="WAV")
    return out.getvalue()


def jpeg(excerpt: Excerpt, start_s: float, end_s: float, width: int, high_hz: float) -> bytes:
    """Dark on white. The more time a pixel spans, and the lower the bird, the longer is the FFT."""
    first, stop = _positions(excerpt, start_s, end_s)
    wanted = 64 * np.sqrt((stop - first) / width) * np.sqrt(8000 / np.clip(high_hz, 1000, 8000))
    fft = min(FFTS, key=lambda size: abs(np.log(size / wanted)))
    pool = int(np.clip(np.ceil(2 * (stop - first) / width / fft), 1, max(MAX_FRAMES // width, 1)))
    middles = first + (np.arange(width * pool) + 0.5) * (stop - first) / (width * pool)
    frames = sliding_window_view(np.pad(_samples(excerpt), fft // 2, "reflect"), fft)
    power = mel_power(frames[middles.astype(int)], PICTURE).reshape(PICTURE.bands, width, pool).mean(axis=2)
    floor = noise_floor(mel_power(frames[:: len(frames) // FLOOR_FRAMES + 1], PICTURE))
    floor = sliding_window_view(np.pad(floor[:, 0], FLOOR_SMOOTHING // 2, "edge"), FLOOR_SMOOTHING)
    out = io.BytesIO()
    levels = to_levels(power, floor.mean(axis=1, keepdims=True), PICTURE)
    PIL.Image.fromarray(255 - levels.T).save(out, "JPEG", quality=85)
    return out.getvalue()


def _positions(excerpt: Excerpt, start_s: float, end_s: float) -> tuple[int, int]:
    count = len(_samples(excerpt))
    first = min(max(round((start_s - excerpt.start_s) * SAMPLE_RATE_HZ), 0), count - 1)
    return first, min(max(round((end_s - excerpt.start_s) * SAMPLE_RATE_HZ), first + 1), count)


@lru_cache(maxsize=8)
def _samples(excerpt: Excerpt) -> np.ndarray:
    span = round(excerpt.start_s * SAMPLE_RATE_HZ), round(excerpt.end_s * SAMPLE_RATE_HZ)
    with closing(sample_spans(excerpt.recording, [span])) as spans:
        return next(spans)
