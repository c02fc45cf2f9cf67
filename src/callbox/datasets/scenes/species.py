"""Invented species: their timbres, their types of call, and their rhythm."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import BANDS
from callbox.datasets.scenes.chance import between, from_db, log_between, wander
from callbox.spectrograms.zoom import IMAGE

Style = Literal["series", "irregular", "song"]
STYLES: list[Style] = ["series", "irregular", "song"]
TIMBRES = {"whistle": 0.42, "yelp": 0.16, "rasp": 0.16, "buzz": 0.18, "hiss": 0.08}
POINTS_PER_FRAME = 6
MAX_DIFFERENT_NOTES = 6


@dataclass(frozen=True)
class Timbre:
    pitch: float
    sweep_octaves: float
    harmonics: np.ndarray
    formants: np.ndarray
    """A gain for each band."""
    noise_share: float
    noise_width: int
    """As for `canvas.widening`."""

    @classmethod
    def draw(cls, rng: Generator) -> Timbre:
        kind = str(rng.choice(list(TIMBRES), p=list(TIMBRES.values())))
        is_songbird = rng.random() < 0.75
        hz = (
            np.clip(4000 * 2 ** rng.normal(0, 0.6), 1200, 11_000)
            if is_songbird
            else log_between(rng, 200, 2000)
        )
        hz = {"yelp": log_between(rng, 500, 3500), "rasp": log_between(rng, 130, 900)}.get(kind, hz)
        number = np.arange(1, int(min(IMAGE.high_hz / hz + 2, 36 if kind == "rasp" else 13)))
        formants_db = wander(rng, BANDS, between(rng, 8, 40)) * between(rng, 1, 5)
        sweep, width = log_between(rng, 0.08, 0.6), int(rng.integers(-7, -1))
        if kind == "whistle":
            fall_db = (between(rng, 15, 60) + between(rng, 3, 15) * (number - 2)) * (number > 1)
            noise = log_between(rng, 1e-5, 0.03)
        elif kind == "yelp":
            fall_db = np.abs(np.log2(number / log_between(rng, 1, 2.5))) * between(rng, 2, 16)
            noise, sweep = log_between(rng, 0.001, 0.3), 0.6 * sweep
        elif kind == "rasp":
            fall_db = np.abs(np.log2(number * hz / log_between(rng, 900, 5000))) * between(rng, 4, 20)
            noise, sweep, formants_db = log_between(rng, 0.02, 0.9), 0.4 * sweep, 1.5 * formants_db
        else:
            fall_db = between(rng, 6, 40) * (number - 1)
            noise, width = (between(rng, 0.5, 1), width) if kind == "buzz" else (1, int(rng.integers(-4, 0)))
        harmonics = from_db(rng.normal(0, 2.5, len(number)) * (number > 1) - fall_db)
        return cls(np.log2(hz), sweep, harmonics, from_db(formants_db), noise, width)


@dataclass(frozen=True)
class CallType:
    """One or more notes, as points of sound."""

    progress: np.ndarray
    """From 0 at the call's start to 1 at its end."""
    pitch: np.ndarray
    energy: np.ndarray
    length_s: float
    longest_gap_s: float
    timbre: Timbre

    @classmethod
    def draw(
        cls, rng: Generator, length_s: float, frame_s: float, timbre: Timbre, octaves: float, gain_db: float
    ) -> CallType:
        """The longer a call, the likelier it has several notes: a trill of like ones, or a phrase."""
        several = np.interp(np.log(length_s), np.log([0.03, 0.12, 0.4, 1.2]), [0.07, 0.26, 0.47, 0.78])
        count = int(min(log_between(rng, 2, 16), max(2, length_s / 0.018))) if rng.random() < several else 1
        is_trill = rng.random() < (0.4 if count < 5 else 0.7)
        slope = np.linspace(-1, 1, count) * (count > 1)
        period = np.exp(rng.normal(0, 0.08 if is_trill else 0.55, count) + slope * rng.normal(0, 0.2))
        sounding = period * (between(rng, 0.3, 1) if rng.random() < 0.75 else 1)
        start = np.cumsum(period) - period
        start, sounding, period = np.array([start, sounding, period]) / (start[-1] + sounding[-1])

        frames = length_s / frame_s
        points = int(np.clip(frames * POINTS_PER_FRAME / count, 28 if frames > 3 else 14, 900))
        different = sounding[: 1 if is_trill else MAX_DIFFERENT_NOTES]
        notes = [_note(rng, points, share * length_s, timbre.sweep_octaves) for share in different]
        progress, contour, envelope = np.array(notes)[np.arange(count) % len(notes)].transpose(1, 0, 2)
        steps = rng.normal(0, 0.02 if is_trill else 0.28, count) * (count > 1) + slope * rng.normal(0, 0.12)
        note_db = rng.normal(0, 1.5 if is_trill else 4, count) + slope * rng.normal(0, 3)
        energy = from_db(note_db - note_db.max() + gain_db) * sounding / points
        return cls(
            progress=(start[:, None] + progress * sounding[:, None]).ravel(),
            pitch=(contour + steps[:, None]).ravel() + timbre.pitch + octaves,
            energy=(envelope * energy[:, None]).ravel(),
            length_s=length_s,
            longest_gap_s=(period - sounding)[:-1].max(initial=0) * length_s,
            timbre=timbre,
        )


@dataclass(frozen=True)
class Species:
    calls: list[CallType]
    length_s: float
    """Of its median type of call."""
    style: Style
    pause_s: float
    pause_spread: float
    length_spread: float
    repeats: float
    """Of one type of call, before it changes to another."""

    @classmethod
    def draw(cls, rng: Generator, length_s: float, frame_s: float) -> Species:
        style = STYLES[rng.choice(3, p=[0.35, 0.25, 0.4] if length_s < 0.25 else [0.45, 0.4, 0.15])]
        is_song = style == "song"
        count = rng.choice(4, p=[0.55, 0.2, 0.15, 0.1]) + 1
        count = int(rng.integers(3, 9) if is_song and rng.random() < 0.85 else count)
        timbres = [Timbre.draw(rng) for _ in range(1 + (count > 1 and rng.random() < 0.55))]

        stretch = rng.normal(0, between(rng, 0.2, 0.95), count)
        stretch = np.clip(stretch - np.median(stretch), -1.6, 2)
        octaves = rng.normal(0, between(rng, 0.05, 0.4 if is_song else 0.7), count) * (count > 1)
        gain_db = rng.normal(0, between(rng, 1, 9), count) + 2 * stretch
        if rng.random() < 0.25:  # soft notes beside loud ones, as many birds begin a song
            gain_db -= between(rng, 12, 35) * (rng.random(count) < 0.5)
        calls = [
            CallType.draw(rng, length_s * np.exp(longer), frame_s, timbres[-(rng.random() < 0.35)], *rest)
            for longer, *rest in zip(stretch.tolist(), octaves.tolist(), gain_db.tolist(), strict=True)
        ]

        pause_s = length_s * (log_between(rng, 0.12, 1.3) if is_song else log_between(rng, 0.25, 9))
        if not is_song and length_s < 0.15 and rng.random() < 0.4:
            pause_s = log_between(rng, 0.1, 0.8)
        pause_spread = between(rng, 0.4, 1) if style == "irregular" else between(rng, 0.03, 0.3)
        length_spread, repeats = log_between(rng, 0.03, 0.3), log_between(rng, 1, 8)
        return cls(calls, length_s, style, min(pause_s, 3.5), pause_spread, length_spread, repeats)


def _note(rng: Generator, points: int, length_s: float, sweep: float) -> np.ndarray:
    """Rows of progress, octaves from the note's mean pitch, and power."""
    progress, shape = (np.arange(points) + rng.random(points)) / points, rng.random()

    def through(knots: np.ndarray) -> np.ndarray:
        return np.interp(progress * (len(knots) - 1), np.arange(len(knots)), knots)

    if shape < 0.2:  # level
        contour = rng.normal(0, 0.06) * progress
    elif shape < 0.5:  # a slur
        contour = rng.normal(-0.3, 2.2) * sweep * progress ** log_between(rng, 0.4, 2.5)
    elif shape < 0.65:  # an arch, or a dip
        depth = abs(rng.normal(0, 2)) * sweep * (-1 if rng.random() < 0.7 else 1)
        contour = depth * (2 * np.abs(progress - between(rng, 0.25, 0.75))) ** between(rng, 1, 3)
    else:
        contour = through(rng.normal(0, sweep, rng.integers(3, 7)))
    if rng.random() < 0.22:  # vibrato
        cycles = max(length_s * log_between(rng, 12, 150), 1.5)
        contour += log_between(rng, 0.02, 0.25) * np.sin(2 * np.pi * progress * cycles)

    ramps = np.minimum(progress / log_between(rng, 0.02, 0.4), (1 - progress) / log_between(rng, 0.03, 0.5))
    envelope = from_db(through(rng.normal(0, between(rng, 1, 6), 5))) * np.minimum(ramps, 1) ** 2
    if rng.random() < 0.15:  # struck, and fading
        envelope *= from_db(-between(rng, 8, 25) * progress)
    if rng.random() < 0.15:  # pulsed
        envelope *= 0.02 + np.sin(np.pi * progress * max(length_s * log_between(rng, 15, 120), 2)) ** 4
    return np.array([progress, contour - contour.mean(), envelope / envelope.max()])
