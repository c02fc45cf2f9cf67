"""A few seconds of a recording as the report shows them: a picture, the sound, and boxes."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import PIL.Image
import soundfile

from callbox.audio.recording import open_recording
from callbox.core.geometry import EDGES
from callbox.core.image import FRAME_S, SAMPLE_RATE_HZ, padded
from callbox.core.paths import RECORDINGS
from callbox.project.params import Params

# As viewer/spectrogram.js takes it: the four edges, a `kind`, and perhaps a `caption`.
Box = dict[str, Any]


@dataclass(frozen=True)
class Excerpt:
    dataset: str
    recording: str
    area: dict[str, float]
    """The four edges of the picture."""
    jpeg: bytes
    mp3: bytes


@dataclass(frozen=True)
class Panel:
    """One view of an excerpt, and a sentence that explains it."""

    title: str
    boxes: list[Box]
    reason: str


@dataclass(frozen=True)
class Example:
    kind: str
    """What it is an example of."""
    label: str
    excerpt: Excerpt
    panels: list[Panel]
    subject: Box
    """The box that it is about."""


def drawn(table: pd.DataFrame, kind: str) -> list[Box]:
    """A table's boxes for the viewer. `kind` names their CSS classes, and a column `caption` is kept."""
    boxes = table.filter([*EDGES, "caption"]).round(4).assign(kind=kind).astype(object)
    return [
        {str(key): value for key, value in box.items() if pd.notna(value)} for box in boxes.to_dict("records")
    ]


def excerpt(
    params: Params, dataset: str, recording: str, start_s: float, frames: np.ndarray, length: int
) -> Excerpt:
    """The picture and sound of a stretch of a project's recording.

    Args:
        params: The project's.
        dataset: The dataset that holds the recording.
        recording: Its name there.
        start_s: Where the stretch begins.
        frames: The stored spectrogram from there on, at most `length` frames.
        length: The stretch's length in frames. Past the recording's end it is silent.
    """
    image, length_s = params.spectrogram, length * FRAME_S
    area = dict(
        zip(EDGES, map(float, [start_s, start_s + length_s, image.low_hz, image.high_hz]), strict=True)
    )
    audio = open_recording(RECORDINGS / dataset / "audio" / recording, params.datasets[dataset].channel)
    stream, first = audio.stream(int(start_s)), round(start_s % 1 * SAMPLE_RATE_HZ)
    stop, samples = first + round(length_s * SAMPLE_RATE_HZ), np.empty(0, np.float32)
    while len(samples) < stop and (part := next(stream, None)) is not None:
        samples = np.concatenate([samples, part])
    samples = np.pad(samples[:stop], (0, max(stop - len(samples), 0)))[first:]
    return Excerpt(dataset, recording, area, _jpeg(padded(frames, length)), _mp3(samples))


def _jpeg(frames: np.ndarray) -> bytes:
    """Dark on white, so that the boxes stand out by their lightness alone."""
    out = io.BytesIO()
    PIL.Image.fromarray(255 - frames.T).save(out, "JPEG", quality=80)
    return out.getvalue()


def _mp3(samples: np.ndarray) -> bytes:
    """At full volume, or the encoder would drop a faint call."""
    out = io.BytesIO()
    loud = samples * (0.8 / max(np.abs(samples).max(), 1e-9))
    soundfile.write(out, loud, SAMPLE_RATE_HZ, format="MP3", compression_level=0.5)
    return out.getvalue()
