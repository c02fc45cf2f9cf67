"""Random values and curves. Each scene takes hundreds, so these avoid the cost of `Generator.uniform`."""

import numpy as np
from numpy.random import Generator


def between(rng: Generator, low: float, high: float) -> float:
    return low + (high - low) * rng.random()


def log_between(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def wander(rng: Generator, count: int, step: float) -> np.ndarray:
    """A curve of about unit spread that takes a new random value every `step` points."""
    knots = rng.standard_normal(int(count / step) + 3)
    return np.interp(np.arange(count) / step + rng.random(), np.arange(len(knots)), knots).astype(np.float32)


def from_db(decibels: np.ndarray | float) -> np.ndarray:
    """A ratio of powers."""
    return np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 10))
