import numpy as np
import pytest

from callbox.scores.evaluation import THRESHOLDS, steady_best
from callbox.scores.matching import Curve


def curve(confidence, is_call, calls):
    reaches = confidence >= THRESHOLDS[:, None]
    return Curve(THRESHOLDS, reaches.sum(axis=1), (reaches & is_call).sum(axis=1), calls)


def validation(calls, seed, scale=2 / 3):
    """A detector whose confidence is `scale` times the chance that its box is a call."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.4, 1.2, 4 * calls)
    return curve(scale * chance, rng.random(len(chance)) < chance, round(1.2 * calls))


def test_few_calls_give_a_steadier_threshold_than_their_best_and_a_better_one():
    everywhere, samples = validation(50_000, 0), [validation(50, seed) for seed in range(1, 100)]
    best, steady = [one.best for one in samples], [steady_best(one) for one in samples]
    assert THRESHOLDS[steady].std() < THRESHOLDS[best].std() / 2
    assert everywhere.f1[steady].mean() > everywhere.f1[best].mean()


@pytest.mark.parametrize("scale", [0.2, 1])
def test_many_calls_give_their_best_threshold(scale):
    many = validation(20_000, 0, scale)
    assert steady_best(many) == many.best


def test_a_timid_model_is_not_silenced():
    timid = validation(50, 0, scale=0.08)
    assert timid.f1[steady_best(timid)] > 0.8 * timid.f1.max() > 0.4


def test_without_a_match_there_is_still_a_threshold():
    assert 0 < THRESHOLDS[steady_best(curve(np.array([0.3]), np.array([False]), 0))] < 1
