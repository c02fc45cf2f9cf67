"""Simulated scenes, which are all that the shipped splitter learns from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import BANDS, blank, echo
from callbox.datasets.scenes.chance import between, from_db, log_between, wander
from callbox.datasets.scenes.habits import Habit, side_by_side
from callbox.datasets.scenes.scene import FRAMES, Scene, misjudged
from callbox.datasets.scenes.singing import Bout, draw_bout, sing
from callbox.datasets.scenes.species import Species
from callbox.datasets.scenes.surroundings import background, chorus, other_bird, passband, record
from callbox.spectrograms.zoom import MAX_CALL_S, MIN_CALL_S, Zoom

# The pairs of a group share their zoom and the birds around them.
GROUP_PAIRS = 16
GROUP_BIRDS = 10
USUAL_CALL_S = (0.035, 1.4)
LOUDEST_DB = 72


def simulate_scenes(seed: int) -> Iterator[Scene]:
    """Pair after pair, without end. The two of a pair share the species and who labelled them."""
    for group in count():
        rng = np.random.default_rng([seed, group])
        shown_s = log_between(rng, *((MIN_CALL_S, MAX_CALL_S) if rng.random() < 0.2 else USUAL_CALL_S))
        # In thirds of an octave, since the grain of noise is measured for each zoom.
        shown_s = 2 ** (round(3 * np.log2(shown_s)) / 3)
        zoom = Zoom.for_calls(shown_s)
        birds = [other_bird(rng, zoom) for _ in range(GROUP_BIRDS)]
        for _ in range(GROUP_PAIRS):
            habit = Habit.draw(rng)
            length_s = misjudged(rng, shown_s) / (1 + habit.before + habit.after)  # examples are boxes
            species = Species.draw(rng, float(np.clip(length_s, 0.008, 12)), zoom.frame_s)
            types = len(species.calls)
            fewer = types * 2 // 3 if types > 2 and rng.random() < 0.6 else types  # examples miss some types
            for singer in (species, replace(species, calls=species.calls[:fewer])):
                yield Scene(*_scene(rng, singer, habit, zoom, birds), zoom.frame_s)


def _scene(
    rng: Generator, species: Species, habit: Habit, zoom: Zoom, birds: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    level_db = between(rng, 5, 20) if rng.random() < 0.42 else between(rng, 20, 62)
    decay = log_between(rng, 0.006, 0.25) / zoom.frame_s
    echo_share = log_between(rng, 0.003, 1.2) if level_db > 25 else log_between(rng, 0.03, 2)
    passed, bout = passband(rng, species), scene_bout(rng, species, zoom)
    singers = [(bout, level_db)]
    if species.style != "song" and len(bout.kind) > 2 and rng.random() < 0.35:
        further_db = max(level_db - between(rng, 4, 40), between(rng, 7, 15))
        singers.append((_answers(rng, species, bout, zoom), further_db))

    tonal, noisy, labelled = blank(), blank(), [np.empty((0, 6))]
    for calls, calls_db in singers:
        tones, noise = sing(rng, species, calls, zoom)
        spectra = call_spectra((tones + noise) * passed, calls)
        if not len(peaks := spectra.max(axis=1)[spectra.any(axis=1)]):
            continue
        gain = min(from_db(calls_db) / np.exp(np.log(peaks).mean()), from_db(LOUDEST_DB) / peaks.max())
        echoes = echo(rng, (tones + noise) * gain, decay, echo_share)
        tonal += tones * gain
        noisy += noise * gain + echoes
        labelled.append(habit.boxes(rng, calls, spectra * gain, echoes, decay, zoom))
    boxes = side_by_side(np.concatenate(labelled))

    shown = boxes[(boxes[:, 1] > 0) & (boxes[:, 0] < FRAMES)]
    bands = slice(int(shown[:, 2].min(initial=BANDS)), int(shown[:, 3].max(initial=0)))
    noisy += chorus(rng, birds, level_db, bands)
    if level_db > 45 and rng.random() < 0.25:  # clipping spreads the loudest moments over all bands
        excess = np.maximum(tonal.max(axis=1, keepdims=True) - from_db(level_db - 8), 0)
        noisy += excess * from_db(5 * wander(rng, BANDS, 20) - between(rng, 25, 50))
    levels = record(rng, tonal, noisy, background(rng, zoom), passed, zoom)
    if len(boxes) and rng.random() < 0.2:  # the recording begins in the scene
        levels[: int(between(rng, 0, max(boxes[0, 0], 0)))] = 0
    if len(boxes) and boxes[-1, 1] < FRAMES and rng.random() < 0.25:  # or ends in it
        levels[int(between(rng, max(boxes[-1, 1], 0), FRAMES)) + 1 :] = 0
    return levels, boxes


def scene_bout(rng: Generator, species: Species, zoom: Zoom) -> Bout:
    """One call, a few, or many that may go on past either end. At least one lies in the scene."""
    while True:
        size = rng.random()
        most = 1 if size < 0.1 else int(rng.integers(2, 6)) if size < 0.25 else 400
        first = between(rng, *((20, 200) if most < 6 else (-40, 0) if rng.random() < 0.5 else (5, 150)))
        last = min(first + (2 * species.length_s + log_between(rng, 1, 60)) / zoom.frame_s, FRAMES + 60)
        last = last if rng.random() < 0.7 else between(rng, first + 40, FRAMES + 41)
        bout = draw_bout(rng, species, zoom, first, last, most)
        if ((bout.end > 10) & (bout.start < FRAMES - 20)).any():
            return bout


def _answers(rng: Generator, species: Species, bout: Bout, zoom: Zoom) -> Bout:
    """A second bird of the species, which calls in the pauses of the first."""
    slower = replace(species, pause_s=2 * species.pause_s + species.length_s)
    other = draw_bout(rng, slower, zoom, bout.start[0] + between(rng, 10, 120), bout.end[-1] + 20, 30)
    common = np.minimum(other.end[:, None], bout.end) - np.maximum(other.start[:, None], bout.start)
    return Bout(*(column[common.max(axis=1) < 0.1 * (other.end - other.start)] for column in other))


def call_spectra(power: np.ndarray, bout: Bout) -> np.ndarray:
    """Each call's highest power in each band."""
    first, stop = bout.start.clip(0).astype(int), (bout.end + 1).clip(0).astype(int)
    spectra = [power[a:b].max(axis=0, initial=0) for a, b in zip(first, stop, strict=True)]
    return np.array(spectra, np.float32).reshape(-1, BANDS)
