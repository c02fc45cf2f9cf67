import numpy as np
import pytest

from callbox.results.analysis.intervals import difference, f1_interval
from callbox.scores.matching import f1_score


def simulated_sides(rng, recordings, gain, seed_sd, recording_sd):
    """Recordings differ in difficulty, each side suits some better than others, and seeds vary."""
    calls, ease = rng.poisson(rng.lognormal(2.5, 0.7, recordings)), rng.normal(0, 0.8, recordings)
    sides = []
    for shift in (0, gain):
        skill = ease + shift + rng.normal(0, recording_sd, recordings) + rng.normal(0, seed_sd, (3, 1))
        matches = rng.binomial(calls, 1 / (1 + np.exp(-skill)))
        sides.append(
            np.stack([matches, matches + rng.poisson(3, matches.shape), np.tile(calls, (3, 1))], axis=2)
        )
    return sides


@pytest.mark.parametrize(
    ("recordings", "seed_sd", "recording_sd"), [(12, 0, 0.8), (12, 0.2, 0.3), (60, 0.5, 0)]
)
def test_no_true_difference_is_seldom_called_one(recordings, seed_sd, recording_sd):
    rng = np.random.default_rng(1)
    verdicts = [
        difference(*simulated_sides(rng, recordings, 0, seed_sd, recording_sd)).verdict for _ in range(600)
    ]
    assert verdicts.count("no measurable difference") >= 0.935 * len(verdicts)


@pytest.mark.parametrize("recordings", [6, 30])
def test_an_interval_holds_the_sites_f1(recordings):
    rng = np.random.default_rng(2)
    site = simulated_sides(rng, 20_000, 0, 0, 0.3)[0][0]
    f1 = f1_score(*site.sum(axis=0))
    low, high = np.array([f1_interval(rng.choice(site, recordings)) for _ in range(200)]).T
    assert 0.9 <= np.mean((low <= f1) & (f1 <= high)) < 0.99


def test_a_true_difference_is_found():
    a, b = simulated_sides(np.random.default_rng(0), 40, 0.8, 0.1, 0.2)
    assert (difference(a, b).verdict, difference(b, a).verdict) == ("better", "worse")
    assert difference(a, a, paired_seeds=True).verdict == "no measurable difference"
    assert (
        "3 seeds" in difference(a[:2], b).verdict and "recordings" in difference(a[:, :2], b[:, :2]).verdict
    )
