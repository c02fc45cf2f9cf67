"""One bird's bout: when it calls, and the power of those calls."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import blank, draw_tones, widening
from callbox.datasets.scenes.chance import between, from_db, log_between, wander
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.scenes.species import Species
from callbox.spectrograms.zoom import Zoom


class Bout(NamedTuple):
    """For each call, its position in the species' types, and its start and end in frames."""

    kind: np.ndarray
    start: np.ndarray
    end: np.ndarray


def draw_bout(rng: Generator, species: Species, zoom: Zoom, first: float, last: float, most: int) -> Bout:
    """At most `most` calls that begin between the frames `first` and `last`."""
    typical_s, is_song = species.length_s, species.style == "song"
    chances = np.cumsum([call.length_s**-0.5 for call in species.calls])
    tempo, pause_s = np.exp(rng.normal(0, 0.15)), species.pause_s * np.exp(rng.normal(0, 0.3))
    song_s = log_between(rng, 1, 8) if is_song else np.inf
    rest_s = log_between(rng, 1.5, 12) * typical_s if rng.random() < 0.5 else log_between(rng, 0.5, 5)

    calls: list[tuple[int, float, float]] = []
    frame, repeats, drift, sung_s = first, 0, 0.0, 0.0
    while frame < last and len(calls) < most:
        if not repeats:
            kind = int(chances.searchsorted(rng.random() * chances[-1]))
            call = species.calls[kind]
            repeats = 1 + int(rng.exponential((species.repeats - 1) * (typical_s / call.length_s) ** 0.7))
            own_pause_s = (
                pause_s * np.exp(rng.normal(0, 0.25)) * (call.length_s / typical_s) ** (0.6 * is_song)
            )
        drift = 0.8 * drift + 0.6 * rng.normal(0, species.length_spread)
        stretch = tempo * np.exp(drift)
        calls.append((kind, frame, frame + call.length_s * stretch / zoom.frame_s))
        # A pause is longer than any gap within the call, or nobody could tell where the call ends.
        shortest_s = max(1.5 * call.longest_gap_s * stretch, 0.004, typical_s / 14)
        step_s = call.length_s * stretch + max(
            own_pause_s * rng.lognormal(0, species.pause_spread), shortest_s
        )
        repeats, sung_s = repeats - 1, sung_s + step_s
        if sung_s > song_s or rng.random() < (0.015 if is_song else 0.05):
            step_s, repeats, sung_s = step_s + rest_s * rng.lognormal(0, 0.3), 0, 0
        frame += step_s / zoom.frame_s
    kinds, start, end = np.array(calls).reshape(-1, 3).T
    return Bout(kinds.astype(int), start, end)


def sing(rng: Generator, species: Species, bout: Bout, zoom: Zoom) -> tuple[np.ndarray, np.ndarray]:
    """The tonal and the noisy power of a bout, without echo and at any scale. No two calls are the same."""
    count, frames = len(bout.kind), bout.end - bout.start
    gain_db = rng.normal(0, log_between(rng, 0.7, 5), count) + wander(rng, count, 4) * between(rng, 0, 4)
    shift = rng.normal(0, 0.08) + rng.normal(0, log_between(rng, 0.005, 0.08), count)
    tilt, weight = rng.normal(0, 0.04, count), frames * from_db(gain_db)

    def points(kind: int) -> np.ndarray:
        call, rows = species.calls[kind], np.flatnonzero(bout.kind == kind)[:, None]
        frame = bout.start[rows] + frames[rows] * call.progress
        pitch = call.pitch + shift[rows] + tilt[rows] * (call.progress - 0.5)
        return np.array([frame, pitch, call.energy * weight[rows]])[:, (frame >= 0) & (frame < FRAMES)]

    tonal, noisy = blank(), blank()
    sung = {kind: species.calls[kind].timbre for kind in np.unique(bout.kind).tolist()}
    for timbre in {id(timbre): timbre for timbre in sung.values()}.values():
        frame, pitch, energy = np.hstack([points(kind) for kind in sung if sung[kind] is timbre])
        hz = (np.exp2(pitch)[:, None] * np.arange(1, len(timbre.harmonics) + 1)).astype(np.float32)
        power = draw_tones(frame, hz, energy[:, None] * timbre.harmonics, zoom) * timbre.formants
        tonal += power * (1 - timbre.noise_share)
        noisy += power @ widening(timbre.noise_width) * timbre.noise_share
        noisy += power.sum(axis=1, keepdims=True) * log_between(rng, 1e-9, 1e-5)  # distortion
    return tonal, noisy
