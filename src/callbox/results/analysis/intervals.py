"""How sure an F1 or a difference in F1 is, given other recordings and other seeds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from callbox.scores.matching import f1_score

RESAMPLES = 2000
MIN_SEEDS = 3
MIN_RECORDINGS = 5


@dataclass(frozen=True)
class Difference:
    f1: tuple[float, float]
    """Each side's mean over its seeds."""
    seed_sd: tuple[float | None, float | None]
    low: float
    high: float
    verdict: str


def _draws(recordings: int) -> np.ndarray:
    """How often each resample holds each recording."""
    rng = np.random.default_rng(0)
    drawn = (rng.integers(recordings, size=recordings) for _ in range(RESAMPLES))
    return np.array([np.bincount(one, minlength=recordings) for one in drawn], float)


def f1_interval(counts: np.ndarray) -> tuple[float, float]:
    """The 95% interval of one run's F1 over the recordings, by the bootstrap that `difference` uses.

    Args:
        counts: The matches, detections and annotations of two or more recordings, one a row.
    """
    freedom = len(counts) - 1
    variance = f1_score(*(_draws(len(counts)) @ counts).T).var() * len(counts) / freedom
    f1, margin = f1_score(*counts.sum(axis=0)), stdtrit(freedom, 0.975) * variance**0.5
    return float(max(f1 - margin, 0)), float(min(f1 + margin, 1))


def difference(a: np.ndarray, b: np.ndarray, paired_seeds: bool = False) -> Difference:
    """The 95% interval of F1(b) − F1(a). Each side has shape (seeds, recordings, 3): matches, detections
    and annotations.

    A bootstrap draws the same recordings for both sides. Its variance and that of the seeds add up, with
    Welch and Satterthwaite's degrees of freedom, so that the few seeds widen the interval as they should.
    """
    recordings = a.shape[1]
    draws = _draws(recordings)
    f1_a, f1_b = (f1_score(*side.sum(axis=1).T) for side in (a, b))
    resampled_a, resampled_b = (f1_score(*(draws @ side).T).mean(axis=1) for side in (a, b))

    samples = [f1_b - f1_a] if paired_seeds else [f1_a, f1_b]
    parts = [(sample.var(ddof=1) / len(sample), len(sample) - 1) for sample in samples if len(sample) > 1]
    freedom = max(recordings - 1, 1)
    parts.append(((resampled_b - resampled_a).var() * recordings / freedom, freedom))
    variance = sum(part for part, _ in parts)
    margin = 0.0
    if variance > 0:
        margin = (
            stdtrit(variance**2 / sum(part**2 / degrees for part, degrees in parts), 0.975) * variance**0.5
        )
    gain = f1_b.mean() - f1_a.mean()

    if min(len(a), len(b)) < MIN_SEEDS:
        verdict = f"no verdict: it takes {MIN_SEEDS} seeds a side"
    elif recordings < MIN_RECORDINGS:
        verdict = f"no verdict: it takes {MIN_RECORDINGS} hold-out recordings"
    else:
        verdict = "no measurable difference" if abs(gain) <= margin else "better" if gain > 0 else "worse"
    sd_a, sd_b = (float(f1.std(ddof=1)) if len(f1) > 1 else None for f1 in (f1_a, f1_b))
    return Difference(
        (float(f1_a.mean()), float(f1_b.mean())),
        (sd_a, sd_b),
        float(gain - margin),
        float(gain + margin),
        verdict,
    )
