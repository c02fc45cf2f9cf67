"""One recording of a site, with a box around each call that gets a label."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from callbox.core.geometry import EDGES, hz_to_mel, mel_to_hz
from callbox.datasets.simulate.noise import Background
from callbox.datasets.simulate.voices import KINDS, Species, TwoNotes, log_uniform

PEAK_DB = (12, 46)  # of a bout's calls above the floor, from barely visible to loud
VISIBLE_DB = 8
BOXED_RANGE_DB = 32  # harmonics further below the loudest are left outside the box
CHORUS_SHARE, CHORUS_FACTOR = 0.2, 2.5
LONE_CALL_SHARE = 0.2
LONG_PAUSE_SHARE, LONG_PAUSE_S = 0.1, (1.5, 4.5)
UNLABELLED_SHARE = 0.06
TWO_NOTE_SHARE = 0.3


@dataclass(frozen=True)
class Site:
    species: list[Species]
    background: Background
    rate_hz: int
    peak: float
    echo_s: float
    slack: float
    """How loosely its boxes are drawn: 0 is tight."""
    bouts_per_s: float
    peak_db: tuple[float, float] = PEAK_DB

    @classmethod
    def sample(cls, species: int, noises: int, rng: np.random.Generator) -> Site:
        return cls(
            species=[Species.sample(kind, rng) for kind in np.resize(rng.permutation(list(KINDS)), species)],
            background=Background.sample(noises, rng),
            rate_hz=int(rng.choice([24_000, 32_000, 44_100, 48_000])),
            peak=rng.uniform(0.2, 0.9),
            echo_s=rng.uniform(0.02, 0.12),
            slack=rng.uniform(0.3, 1),
            bouts_per_s=rng.uniform(0.2, 0.26),
        )

    def varied(self, rng: np.random.Generator) -> Site:
        """With more of what real recordings have: calls of two notes, long echoes and very near birds."""
        species = [TwoNotes.after(one, rng) if rng.random() < TWO_NOTE_SHARE else one for one in self.species]
        return replace(self, species=species, echo_s=log_uniform(rng, (0.02, 0.3)), peak_db=(PEAK_DB[0], 58))

    def record(self, seconds: float, rng: np.random.Generator) -> tuple[np.ndarray, pd.DataFrame]:
        """The samples, and the labelled calls: their edges, `label` and `bout`."""
        sound = self.background.render(round(seconds * self.rate_hz), self.rate_hz, rng)
        bouts = self.bouts_per_s * seconds * (CHORUS_FACTOR if rng.random() < CHORUS_SHARE else 1)
        calls = []
        singers = np.resize(rng.permutation(len(self.species)), int(bouts + rng.random()))
        for bout, species in enumerate(self.species[singer] for singer in singers):
            boxes = self._sing(species, sound, rng)
            if rng.random() >= UNLABELLED_SHARE:
                calls += [(*box, species.name, bout) for box in boxes]
        table = pd.DataFrame(calls, columns=[*EDGES, "label", "bout"]).astype(dict.fromkeys(EDGES, float))
        return sound * (self.peak / np.abs(sound).max()), table.sort_values("start_s", kind="stable")

    def _sing(self, species: Species, sound: np.ndarray, rng: np.random.Generator) -> list[list[float]]:
        """Add one bout to `sound`, and return the boxes of its calls."""
        rate, seconds = self.rate_hz, len(sound) / self.rate_hz
        time_s = np.arange(int(5 * self.echo_s * rate)) / rate
        echo = rng.standard_normal(len(time_s)) * np.exp(-time_s / self.echo_s)
        echo *= 10 ** (rng.uniform(-24, -5) / 20) / np.linalg.norm(echo)
        echo[0] = 1
        bout_db, start_s = rng.uniform(*self.peak_db), rng.uniform(0, seconds * 0.95)
        boxes = []
        for _ in range(1 if rng.random() < LONE_CALL_SHARE else 2 + rng.poisson(species.calls_per_bout - 2)):
            call = species.call(rate, rng)
            end_s = start_s + len(call) / rate
            if end_s > seconds:
                break
            gain, band_hz = self._against_floor(call, max(bout_db + rng.normal(0, 3), VISIBLE_DB + 2))
            size = scipy.fft.next_fast_len(len(call) + len(echo), real=True)
            heard = scipy.fft.irfft(scipy.fft.rfft(call * gain, size) * scipy.fft.rfft(echo, size), size)
            at = int(start_s * rate)
            sound[at : at + size] += heard[: len(sound) - at]

            before_s, after_s, below_mel, above_mel = (
                self.slack * rng.uniform(0.3, 1, 4) * [0.02, 0.04, 70, 70]
            )
            low_hz, high_hz = mel_to_hz(hz_to_mel(band_hz) + np.array([-below_mel, above_mel])).clip(
                0, rate / 2
            )
            boxes.append([max(start_s - before_s, 0), min(end_s + after_s, seconds), low_hz, high_hz])
            long_pause = rng.random() < LONG_PAUSE_SHARE
            start_s = end_s + (
                rng.uniform(*LONG_PAUSE_S) if long_pause else species.pause_s * rng.lognormal(0, 0.2)
            )
        return boxes

    def _against_floor(self, call: np.ndarray, peak_db: float) -> tuple[float, np.ndarray]:
        """The gain that lifts a call `peak_db` above the floor, and the band in which it then shows."""
        window = np.hanning(self.rate_hz // 40)
        frames = sliding_window_view(np.pad(call, len(window) // 2), len(window))[:: len(window) // 3]
        hz = scipy.fft.rfftfreq(len(window), 1 / self.rate_hz)
        above = (
            np.abs(scipy.fft.rfft(frames * window)).max(axis=0)
            / self.background.floor(hz)
            / np.linalg.norm(window)
        )
        gain = 10 ** (peak_db / 20) / above.max()
        shown = hz[above * gain >= 10 ** (max(VISIBLE_DB, peak_db - BOXED_RANGE_DB) / 20)]
        return gain, shown[[0, -1]]
