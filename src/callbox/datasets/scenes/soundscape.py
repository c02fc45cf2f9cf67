"""Simulated scenes in which every bird is labelled, for a detector to learn from."""

import numpy as np
from numpy.random import Generator

from callbox.core.image import CLIP_FRAMES, HOP, Image, shaded
from callbox.datasets.scenes.canvas import blank, echo
from callbox.datasets.scenes.chance import between, from_db, log_between
from callbox.datasets.scenes.disturbances import disturbance
from callbox.datasets.scenes.habits import Habit, side_by_side
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.scenes.simulated import LOUDEST_DB, call_spectra, scene_bout
from callbox.datasets.scenes.singing import sing
from callbox.datasets.scenes.species import Species
from callbox.datasets.scenes.surroundings import background, passband, record
from callbox.spectrograms.zoom import IMAGE, Zoom

ZOOM = Zoom(HOP, 1024, 1)
BIRDS = [0.15, 0.45, 0.27, 0.13]  # the chances of none, one and so on
CALL_S = (0.035, 0.6)
LONG_CALL_SHARE, LONG_CALL_S = 0.08, (0.6, 3)
HABIT = Habit(before=0.04, after=0.08, margin_bands=1, echo_db=0, range_db=33, faint_db=3, scatter=0.02)


def soundscape(
    rng: Generator, image: Image, has_birds: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One clip's levels, the edges of its calls, and masks over those that other sounds hide."""
    tonal, noisy, passed, birds = blank(), blank(), None, []
    for _ in range(rng.choice(len(BIRDS), p=BIRDS) if has_birds else 0):
        length_s = log_between(rng, *(LONG_CALL_S if rng.random() < LONG_CALL_SHARE else CALL_S))
        species = Species.draw(rng, length_s, ZOOM.frame_s)
        passed = passband(rng, species) if passed is None else passed
        bout = scene_bout(rng, species, ZOOM)
        tones, hiss = sing(rng, species, bout, ZOOM)
        spectra = call_spectra((tones + hiss) * passed, bout)
        if not len(peaks := spectra.max(axis=1)[spectra.any(axis=1)]):
            continue
        level_db = between(rng, 7, 22) if rng.random() < 0.5 else between(rng, 22, 55)
        gain = min(from_db(level_db) / np.exp(np.log(peaks).mean()), from_db(LOUDEST_DB) / peaks.max())
        decay = log_between(rng, 0.006, 0.2) / ZOOM.frame_s
        echoes = echo(rng, (tones + hiss) * gain, decay, log_between(rng, 0.005, 0.8))
        tonal += tones * gain
        noisy += hiss * gain + echoes
        boxes = side_by_side(HABIT.boxes(rng, bout, spectra * gain, echoes, decay, ZOOM))
        birds.append(((tones + hiss) * gain + echoes, boxes[(boxes[:, 1] > 0) & (boxes[:, 0] < FRAMES)]))
    others = sum((disturbance(rng, ZOOM) for _ in range(rng.poisson(0.6) + (not birds))), blank())
    if passed is None:
        passed = passband(rng, Species.draw(rng, CALL_S[1], ZOOM.frame_s))

    # What goes on for long is part of the noise floor, and the birds are heard above it.
    noise = (background(rng, ZOOM) + others) / (1 + np.quantile(others[::8], between(rng, 0, 0.3), axis=0))
    everything = tonal + noisy + noise
    shows = np.array([_shows(box, own, everything) for own, boxes in birds for box in boxes], bool)
    edges = IMAGE.from_pixels(np.concatenate([np.empty((0, 4)), *(boxes for _, boxes in birds)]))
    levels = record(rng, tonal, noisy, noise.astype(np.float32), passed, ZOOM)
    return _as_shown(levels[:CLIP_FRAMES], image), edges[shows], edges[~shows]


def _as_shown(levels: np.ndarray, image: Image) -> np.ndarray:
    """From the splitter's image to one with other bands or another range of decibels."""
    centres_hz = image.hz_at(np.arange(image.bands) + 0.5)
    bands = IMAGE.to_pixels(np.repeat(centres_hz[:, None], 4, axis=1))[:, 2].clip(0, IMAGE.bands - 1)
    level_db = (image.max_db - image.min_db) / 255
    contrast = (IMAGE.max_db - IMAGE.min_db) / 255 / level_db
    return shaded(levels.take(bands.astype(int), axis=1), contrast, (IMAGE.min_db - image.min_db) / level_db)


def _shows(box: np.ndarray, own: np.ndarray, everything: np.ndarray) -> bool:
    """Whether a bird is louder than all else in most of its call's power."""
    left, right, top, bottom = box.clip(0).astype(int)
    region = np.s_[left : right + 1, top : bottom + 1]
    return bool((own[region] ** 2 / everything[region]).sum() > own[region].sum() / 2)
