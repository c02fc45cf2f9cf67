"""Invented species and their calls."""

from dataclasses import dataclass, replace

import numpy as np

Range = tuple[float, float]
TABLE = 2048  # points in one period of a waveform


def log_uniform(rng: np.random.Generator, limits: Range) -> float:
    return float(np.exp(rng.uniform(*np.log(limits))))


@dataclass(frozen=True)
class Kind:
    """The ranges from which a species is drawn."""

    pitch_hz: Range
    length_s: Range
    sweep_octaves: float
    fall_db_per_octave: Range
    """How fast the harmonics fade on either side of the loudest."""
    loudest_harmonic: Range = (1, 1)
    roughness: Range = (0.001, 0.01)
    pulse_hz: Range | None = None


KINDS = {
    "whistle": Kind((1500, 8000), (0.1, 0.6), 0.2, (15, 50)),
    "chirp": Kind((2500, 8000), (0.03, 0.14), 0.5, (12, 45)),
    "trill": Kind((2000, 7000), (0.25, 0.9), 0.12, (15, 50), pulse_hz=(14, 40)),
    "buzz": Kind((2500, 7000), (0.1, 0.5), 0.12, (15, 50), roughness=(0.01, 0.08), pulse_hz=(50, 150)),
    "yelp": Kind((700, 2800), (0.08, 0.5), 0.25, (5, 20), (1, 2), (0.002, 0.03)),
    "rasp": Kind((130, 550), (0.08, 0.35), 0.15, (6, 18), (3, 9), (0.02, 0.15)),
    "hoot": Kind((350, 1300), (0.12, 0.7), 0.12, (12, 40)),
}


@dataclass(frozen=True)
class Species:
    name: str
    pitch_hz: float
    length_s: float
    contour_octaves: np.ndarray
    loudness: np.ndarray
    harmonics: np.ndarray
    roughness: float
    pulse_hz: float
    pulse_octaves: float
    pause_s: float
    calls_per_bout: float

    @classmethod
    def sample(cls, kind_name: str, rng: np.random.Generator) -> Species:
        kind = KINDS[kind_name]
        contour = rng.normal(0, kind.sweep_octaves, rng.integers(2, 6))
        octaves = np.abs(np.log2(np.arange(1, 100) / log_uniform(rng, kind.loudest_harmonic)))
        harmonics_db = -octaves * rng.uniform(*kind.fall_db_per_octave) + rng.normal(0, 3, len(octaves))
        pitch_hz, length_s = log_uniform(rng, kind.pitch_hz), log_uniform(rng, kind.length_s)
        return cls(
            name=f"{kind_name} {pitch_hz:.0f}",
            pitch_hz=pitch_hz,
            length_s=length_s,
            contour_octaves=contour - contour.mean(),
            loudness=rng.uniform(0.35, 1, 4),
            harmonics=10 ** (harmonics_db / 20),
            roughness=log_uniform(rng, kind.roughness),
            pulse_hz=log_uniform(rng, kind.pulse_hz) if kind.pulse_hz else 0,
            pulse_octaves=rng.uniform(-0.5, 0.5),
            pause_s=log_uniform(rng, (0.06, 0.8)) + length_s / 4,
            calls_per_bout=rng.uniform(3, 10),
        )

    def call(self, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
        """One call, never quite the same as another."""
        samples = int(self.length_s * rng.lognormal(0, 0.15) * rate_hz)
        progress = np.linspace(0, 1, samples)
        time_s = np.arange(samples) / rate_hz

        def through(points: np.ndarray) -> np.ndarray:
            return np.interp(progress, np.linspace(0, 1, len(points)), points)

        contour = self.contour_octaves + rng.normal(0, 0.03, len(self.contour_octaves))
        octaves = np.polyval(np.polyfit(np.linspace(0, 1, len(contour)), contour, len(contour) - 1), progress)
        octaves += through(rng.normal(0, self.roughness, samples // 40 + 2))
        envelope = through(self.loudness) * np.sqrt(
            np.clip(np.minimum(progress / 0.1, (1 - progress) / 0.2), 0, 1)
        )
        if self.pulse_hz:
            beat = time_s * self.pulse_hz % 1
            octaves += self.pulse_octaves * (beat - 0.5)
            envelope *= np.sin(np.pi * beat) ** 2
        pitch_hz = np.minimum(self.pitch_hz * 2**octaves, 0.45 * rate_hz)

        harmonics = self.harmonics[: max(int(0.48 * rate_hz / pitch_hz.max()), 1)]
        period = np.fft.irfft(
            np.append(0, harmonics * np.exp(2j * np.pi * rng.random(len(harmonics)))), TABLE
        )
        return envelope * np.interp(np.cumsum(pitch_hz) / rate_hz % 1 * TABLE, np.arange(TABLE), period)


@dataclass(frozen=True)
class TwoNotes(Species):
    """A species whose call is its own note and, at once, another."""

    second: Species
    gap_s: float

    @classmethod
    def after(cls, first: Species, rng: np.random.Generator) -> TwoNotes:
        second = Species.sample(first.name.split()[0], rng)
        second = replace(
            second,
            pitch_hz=first.pitch_hz * 2 ** rng.uniform(-0.4, 0.4),
            length_s=second.length_s * rng.uniform(0.3, 1),
        )
        first = replace(first, length_s=first.length_s * rng.uniform(0.3, 1), pause_s=first.pause_s + 0.1)
        return cls(**vars(first), second=second, gap_s=rng.uniform(0, 0.04))

    def call(self, rate_hz: int, rng: np.random.Generator) -> np.ndarray:
        first, second = super().call(rate_hz, rng), self.second.call(rate_hz, rng)
        gap = np.zeros(int(self.gap_s * rate_hz))
        return np.concatenate([first / first.std(), gap, second / second.std() * rng.uniform(0.5, 1.5)])
