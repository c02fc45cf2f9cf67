"""Sounds that a detector could take for calls: speech, machines, drops, crickets and gusts."""

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import BANDS, OCTAVES, blank, draw_tones, echo, smear
from callbox.datasets.scenes.chance import between, from_db, log_between, wander
from callbox.datasets.scenes.scene import FRAMES
from callbox.spectrograms.zoom import Zoom

FRAME = np.arange(FRAMES)


def disturbance(rng: Generator, zoom: Zoom) -> np.ndarray:
    """The power of one of them, with its echo."""
    kinds = [_speech, _machine, _drops, _drops, _crickets, _crickets, _gusts, _gusts]
    power = kinds[rng.integers(len(kinds))](rng, zoom).astype(np.float32)
    power += echo(rng, power, log_between(rng, 0.004, 0.12) / zoom.frame_s, log_between(rng, 0.02, 1.5))
    return power * from_db(between(rng, 8, 42)) / max(power.max(), 1e-20)


def _band(octave: np.ndarray | float, width: np.ndarray | float) -> np.ndarray:
    return np.exp(-np.minimum(0.5 * ((OCTAVES - octave) / width) ** 2, 20))


def _harmonics(hz: np.ndarray, loudness: np.ndarray, count: int, zoom: Zoom) -> np.ndarray:
    all_hz = hz[:, None] * np.arange(1, count + 1)
    return draw_tones(FRAME, all_hz, np.broadcast_to(loudness[:, None], all_hz.shape), zoom)


def _speech(rng: Generator, zoom: Zoom) -> np.ndarray:
    def syllables(seconds: float) -> np.ndarray:
        return wander(rng, FRAMES, seconds / zoom.frame_s)

    voiced = (syllables(0.1) > -0.4) * (syllables(0.8) > -0.7)
    hz = log_between(rng, 85, 270) * 2 ** (0.2 * syllables(0.15))
    formants = sum(
        _band(np.log2(centre_hz) + spread * syllables(0.12)[:, None], width) * gain
        for centre_hz, spread, width, gain in [
            (450, 0.4, 0.6, 1),
            (1500, 0.3, 0.2, 0.1),
            (2900, 0.1, 0.25, 0.02),
        ]
    )
    power = _harmonics(hz, voiced * from_db(4 * syllables(0.08)), 40, zoom) * formants
    hisses = (1 - voiced) * (syllables(0.08) > 0.3) * log_between(rng, 0.002, 0.05)
    return power + hisses[:, None] * _band(np.log2(6000), 0.5)


def _machine(rng: Generator, zoom: Zoom) -> np.ndarray:
    slow = wander(rng, FRAMES, log_between(rng, 0.7, 4) / zoom.frame_s)
    hz = log_between(rng, 30, 400) * 2 ** (log_between(rng, 0.003, 0.2) * slow)
    colour = from_db(6 * wander(rng, BANDS, 5) - between(rng, 2, 10) * (OCTAVES - 6))
    beat = 1.05 + rng.random() * np.sin(FRAME * zoom.frame_s * log_between(rng, 6, 150))
    loudness = from_db(5 * wander(rng, FRAMES, 150)) * beat
    return (_harmonics(hz, loudness, 40, zoom) + log_between(rng, 0.01, 1) * loudness[:, None]) * colour


def _drops(rng: Generator, zoom: Zoom) -> np.ndarray:
    """Rain on leaves and on the recorder, crackle and steps. What is struck rings at its own pitches."""
    power = blank()
    for _ in range(rng.integers(1, 4)):
        count = 1 + rng.poisson(log_between(rng, 0.5, 60))
        octave = np.log2(log_between(rng, 150, 7000)) + rng.normal(0, log_between(rng, 0.03, 1), (count, 1))
        colours = _band(octave, log_between(rng, 0.15, 2.5)) + log_between(rng, 0.003, 0.3) * _band(octave, 3)
        colours *= from_db(between(rng, 1, 7) * wander(rng, BANDS, 4) + rng.normal(0, 7, (count, 1)))
        np.add.at(power, rng.integers(FRAMES, size=count), colours)
    return smear(power, 0.5)


def _crickets(rng: Generator, zoom: Zoom) -> np.ndarray:
    """Chirps or rasps at one pitch and in strict time, from one end of the scene to the other."""
    phase = (FRAME * zoom.frame_s * log_between(rng, 1.5, 25) + 0.2 * wander(rng, FRAMES, 80)) % 1
    pulses = 1.05 + np.sin(FRAME * between(rng, 1.2, 3.1)) * rng.random()
    loudness = ((phase < between(rng, 0.25, 0.9)) * pulses + 0.01) * from_db(3 * wander(rng, FRAMES, 60))
    is_tonal = rng.random() < 0.5
    hz, width = ((2500, 9000), (0.02, 0.07)) if is_tonal else ((6000, 16_000), (0.1, 0.6))
    return smear(loudness[:, None] * _band(np.log2(log_between(rng, *hz)), log_between(rng, *width)), 0.5)


def _gusts(rng: Generator, zoom: Zoom) -> np.ndarray:
    """Wind on the microphone, thunder, waves and handling."""
    steps = [log_between(rng, 0.03, 0.3) / zoom.frame_s, log_between(rng, 0.3, 2) / zoom.frame_s]
    decibels = sum(between(rng, 2, 9) * wander(rng, FRAMES, step) for step in steps)
    corner = np.log2(log_between(rng, 50, 1500)) + rng.random() * 0.5 * wander(rng, FRAMES, steps[0])[:, None]
    fall_db = between(rng, 2, 14) * np.maximum(OCTAVES - corner, 0)
    return from_db(np.reshape(decibels, (-1, 1)) - fall_db + 2 * wander(rng, BANDS, 8))
