"""A place's background: a steady floor, and the sounds on top of it that are no birds."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from callbox.datasets.simulate.voices import log_uniform

KNOTS_HZ = np.geomspace(40, 24_000, 14)
DISTURBANCES = ["wind", "rain", "insects", "knocks", "engine", "rustle"]


@dataclass(frozen=True)
class Background:
    floor_db: np.ndarray
    disturbances: list[str]
    insect_hz: float

    @classmethod
    def sample(cls, noises: int, rng: np.random.Generator) -> Background:
        slope_db = -rng.uniform(1, 6) * np.log2(KNOTS_HZ / 2000)
        floor_db = np.maximum(slope_db + rng.normal(0, 2.5, len(KNOTS_HZ)), rng.uniform(-14, -4))
        disturbances = rng.choice(DISTURBANCES, noises, replace=False).tolist()
        return cls(floor_db, disturbances, log_uniform(rng, (3500, 10_000)))

    def floor(self, hz: np.ndarray) -> np.ndarray:
        """The floor's amplitude at each frequency, where white noise of variance 1 has 1."""
        return 10 ** (np.interp(np.log(np.maximum(hz, 1)), np.log(KNOTS_HZ), self.floor_db) / 20)

    def render(self, samples: int, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
        size = scipy.fft.next_fast_len(samples, real=True)
        hz = np.maximum(scipy.fft.rfftfreq(size, 1 / rate_hz), 1).astype(np.float32)
        floor = self.floor(hz).astype(np.float32)
        time_s = np.arange(samples) / rate_hz

        def noise(colour: np.ndarray | float) -> np.ndarray:
            white = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64)
            return scipy.fft.irfft(white * (floor * colour), size)[:samples] * np.float32(np.sqrt(size / 2))

        def band(centre_hz: float, octaves: float) -> np.ndarray:
            return np.exp(-0.5 * (np.log2(hz / centre_hz) / octaves) ** 2)

        def swell(seconds: float) -> np.ndarray:
            knots_s = np.arange(0, time_s[-1] + 2 * seconds, seconds)
            return np.interp(time_s, knots_s, rng.random(len(knots_s)) ** 3)

        def strikes(per_s: float, decay_s: float) -> np.ndarray:
            envelope = np.zeros(samples)
            decay = np.exp(-np.arange(int(6 * decay_s * rate_hz)) / (decay_s * rate_hz))
            for at in rng.integers(samples, size=rng.poisson(per_s * time_s[-1])):
                envelope[at : at + len(decay)] += rng.random() ** 2 * decay[: samples - at]
            return envelope

        sound = noise(1.0).astype(float)
        for name in self.disturbances:
            if rng.random() < 0.3:
                continue
            gain = 10 ** (rng.uniform(10, 28) / 20)
            if name == "wind":
                sound += gain * swell(0.6) * noise(band(log_uniform(rng, (60, 300)), 1.3))
            elif name == "rain":
                sound += 2 * gain * strikes(log_uniform(rng, (1, 25)), 0.003) * noise(band(4000, 1.5))
            elif name == "insects":
                pulses = np.sin(np.pi * time_s * log_uniform(rng, (8, 60))) ** 2
                sound += (
                    gain * (0.2 + swell(3)) * pulses * noise(band(self.insect_hz, rng.uniform(0.03, 0.2)))
                )
            elif name == "knocks":
                sound += 2 * gain * strikes(0.7, 0.02) * noise(band(log_uniform(rng, (150, 1200)), 1.2))
            elif name == "engine":
                teeth = np.cos(np.pi * hz / log_uniform(rng, (50, 220))) ** 20
                sound += gain * swell(2.5) * noise(teeth * band(300, 1.5))
            else:
                sound += gain / 2 * swell(0.3) * swell(0.03) * noise(band(log_uniform(rng, (2000, 9000)), 2))
        return sound
