"""All in a scene that is not its bout: weather, insects, knocks, other birds, and the recorder."""

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import BANDS, OCTAVES, blank, echo, floor_of_noise, grain, smear
from callbox.datasets.scenes.chance import between, from_db, log_between, wander
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.scenes.singing import draw_bout, sing
from callbox.datasets.scenes.species import Species
from callbox.spectrograms.power import to_levels
from callbox.spectrograms.zoom import IMAGE, Zoom

MAX_SHIFT_BANDS = 10


def background(rng: Generator, zoom: Zoom) -> np.ndarray:
    """The mean power of the noise. It is seldom just at the floor, which comes from a whole minute."""

    def band(centre_hz: float, octaves: float) -> np.ndarray:
        return np.exp(-np.minimum(0.5 * ((OCTAVES - float(np.log2(centre_hz))) / octaves) ** 2, 20))

    def swell(seconds: float, low_db: float, high_db: float) -> np.ndarray:
        decibels = wander(rng, FRAMES, max(seconds / zoom.frame_s, 1)) * between(rng, 2, 7)
        return from_db(decibels + between(rng, low_db, high_db))[:, None]

    offset_db = rng.normal(0, 1.2) if rng.random() < 0.85 else between(rng, -5, 9)
    power = from_db(wander(rng, FRAMES, log_between(rng, 10, 200)) * log_between(rng, 0.1, 1.5))[:, None]
    power = power * from_db(
        wander(rng, BANDS, log_between(rng, 3, 50)) * log_between(rng, 0.1, 2) + offset_db
    )
    if rng.random() < 0.35:  # wind or traffic
        rumble = band(log_between(rng, 40, 400), between(rng, 0.5, 1.6))
        power += swell(log_between(rng, 0.05, 2), -8, 12) * rumble
    if rng.random() < 0.2:  # leaves or water
        rustle = band(log_between(rng, 1500, 10_000), between(rng, 0.5, 2.5))
        power += swell(log_between(rng, 0.03, 1), -12, 3) * rustle
    for _ in range(rng.poisson(0.35)):  # insects, or a hum
        phase = np.arange(FRAMES)[:, None] * min(np.pi * zoom.frame_s * log_between(rng, 1, 60), 1.3)
        hz = log_between(rng, 2500, 14_000) if rng.random() < 0.8 else log_between(rng, 100, 2500)
        pulses = (np.sin(phase) ** 2 * rng.random() + 0.1) * swell(3, -2, 18)
        power += pulses.astype(np.float32) * band(hz, log_between(rng, 0.015, 0.2))
    if rng.random() < 0.45:  # rain or knocks
        hits, level_db, hz = blank(), between(rng, 0, 22), log_between(rng, 100, 8000)
        for frame in rng.integers(FRAMES, size=1 + rng.poisson(log_between(rng, 0.5, 25))):
            colour = band(hz * 2 ** rng.normal(0, 0.8), log_between(rng, 0.4, 3))
            hits[frame] += colour * from_db(rng.normal(level_db, 6))
        hits += echo(rng, hits, log_between(rng, 0.002, 0.05) / zoom.frame_s, log_between(rng, 0.05, 3))
        power += hits * from_db(3 * wander(rng, BANDS, 6))
    if rng.random() < 0.08:  # an edit, or a change of gain
        power[rng.integers(FRAMES) :] *= from_db(rng.normal(1, 4))
    return power


def other_bird(rng: Generator, zoom: Zoom) -> np.ndarray:
    """The power of a bout of any species, with its echo and a peak of 1."""
    length_s = min(max(log_between(rng, 0.03, 1.2), 0.7 * zoom.frame_s), 120 * zoom.frame_s)
    species, first = Species.draw(rng, length_s, zoom.frame_s), between(rng, -60, 0.7 * FRAMES)
    bout = draw_bout(rng, species, zoom, first, first + log_between(rng, 40, 2 * FRAMES), 70)
    power = np.add(*sing(rng, species, bout, zoom))
    power += echo(rng, power, log_between(rng, 0.01, 0.25) / zoom.frame_s, log_between(rng, 0.02, 2))
    return power / max(power.max(), 1e-20)


def chorus(rng: Generator, birds: list[np.ndarray], bout_db: float, bout_bands: slice) -> np.ndarray:
    """Some of `birds`. People seldom label a bout behind a louder bird, unless that keeps to another band."""
    power, busy = blank(), rng.random()
    for _ in range(0 if busy < 0.25 else rng.poisson(1.5 if busy < 0.75 else 5)):
        bird = np.roll(birds[rng.integers(len(birds))], rng.integers(FRAMES), axis=0)
        top = rng.integers(2 * MAX_SHIFT_BANDS + 1)
        bird = np.pad(bird, [(0, 0), (MAX_SHIFT_BANDS, MAX_SHIFT_BANDS)])[:, top : top + BANDS]
        is_near = rng.random() < (0.4 if bird[:, bout_bands].max(initial=0) < 0.03 else 0.13)
        level_db = (
            bout_db + between(rng, -20, 10) if is_near else between(rng, 0, np.clip(bout_db - 8, 3, 30))
        )
        power += bird * from_db(min(level_db, 50))
    return power


def passband(rng: Generator, species: Species) -> np.ndarray:
    """A gain for each band: some recorders and codecs cut off the top, though never the bird's own pitch."""
    cut_off = max(np.log2(log_between(rng, 3800, 14_000)), *(call.pitch.max() for call in species.calls))
    return from_db(-np.clip((OCTAVES - cut_off) * log_between(rng, 60, 600), 0, 70) * (rng.random() < 0.18))


def record(
    rng: Generator, tonal: np.ndarray, noisy: np.ndarray, noise: np.ndarray, passed: np.ndarray, zoom: Zoom
) -> np.ndarray:
    """The levels that a recording would give. `noisy` is the birds' echoes and noisy calls."""
    roughness = smear(rng.standard_normal((FRAMES, BANDS // 4), np.float32), 1).repeat(4, axis=1)
    roughness = from_db(roughness * log_between(rng, 0.1, 4))
    power, tonal = (noise + noisy * roughness) * grain(rng, zoom), tonal * np.sqrt(roughness)
    # A tone and the noise in its band add up or cancel, by their phase.
    phase = rng.random(power.shape, np.float32) * 1.8 - 0.9
    power += tonal + np.sqrt(tonal * power * (4 / zoom.pool)) * phase

    if rng.random() < 0.1:  # a filter against wind
        passed = passed * from_db(-np.clip((np.log2(log_between(rng, 100, 700)) - OCTAVES) * 40, 0, 60))
    rounding_noise = from_db(between(rng, -12, 3)) * (rng.random() < 0.7) * grain(rng, zoom)
    power = power * passed + (1 - passed) * rounding_noise
    if rng.random() < 0.15:  # a bird that calls most of the time raises the floor of its own band
        power /= (1 + power.mean(axis=0) * log_between(rng, 0.003, 0.1)) ** between(rng, 0.2, 0.7)
    return to_levels(power.T, floor_of_noise(zoom), IMAGE)
