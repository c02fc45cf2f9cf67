"""The call length of labels without examples: the zoom at which the splitter is surest of their bouts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from callbox.audio.recording import Recording
from callbox.core.geometry import ranges
from callbox.inference.splitter import Splitter
from callbox.labels.calls import Labelled, by_label, evenly
from callbox.labels.splitter_views import Hint, split
from callbox.labels.verdict import Found

TRIED_S = 0.04 * 2 ** np.arange(8)
STRETCHES = 12  # of each label's bouts, at each length
STRETCH_CALLS = 30  # the length of a stretch, in call lengths
# The costs are in the logarithm of confidence.
USUAL_S, UNUSUAL_COST = 0.15, 0.02  # for each squared octave
SERIES_CALLS, NO_SERIES_COST = 3, 0.4
CLEAR_SHARE = 0.6  # of the highest confidence, for a call to count in a series


class _Trial(NamedTuple):
    """What the splitter finds in one label's bouts at one of the lengths."""

    confidence: float = 1e-3
    no_series: float = 1
    """From 0, if some stretch holds SERIES_CALLS calls that are alike, to 1, if none holds two."""
    length_s: float = USUAL_S


def estimate_lengths(splitter: Splitter, audio: Sequence[Recording], bouts: Labelled) -> dict[int, float]:
    """By label. Sound alone cannot tell whether a song or each of its notes is a call, so two things help.

    Most calls are about as long as USUAL_S. And a bout is a series of calls, so a length that leaves each
    bout whole is unlikely, unless it gives a series in other labels' bouts.
    """
    labels = by_label(bouts)
    if not labels:
        return {}
    samples = [_sample(bouts.edges, rows, length_s) for rows in labels.values() for length_s in TRIED_S]
    stretches, bout = (np.concatenate(parts) for parts in zip(*samples, strict=True))
    trial = np.repeat(np.arange(len(samples)), [len(rows) for _, rows in samples])
    hints = [Hint(length_s) for length_s in TRIED_S[trial % len(TRIED_S)].tolist()]
    found = split(splitter, audio, bouts.recording[bout], stretches, hints)
    found = found.take(np.argsort(found.annotation, kind="stable"))
    own = np.split(np.arange(len(found.boxes)), trial[found.annotation].searchsorted(range(1, len(samples))))
    confidence, no_series, found_s = np.reshape(
        [_judge(found.take(rows)) for rows in own], (len(labels), -1, 3)
    ).T

    cost = NO_SERIES_COST * no_series * no_series.mean(axis=1, keepdims=True) ** 2
    cost += UNUSUAL_COST * np.log2(TRIED_S[:, None] / USUAL_S) ** 2
    best = (np.log(confidence) - cost).argmax(axis=0)
    lengths_s = np.sqrt(TRIED_S[best] * found_s[best, np.arange(len(labels))])
    return dict(zip(labels, lengths_s.tolist(), strict=True))


def _judge(found: Found) -> _Trial:
    if not len(found.boxes):
        return _Trial()
    seconds, confidence = found.boxes[:, 1] - found.boxes[:, 0], found.confidence
    length_s = np.quantile(seconds, 0.5, weights=confidence**2, method="inverted_cdf")
    alike = (confidence > CLEAR_SHARE * confidence.max()) & (np.abs(np.log2(seconds / length_s)) < 1)
    most = np.bincount(found.annotation - found.annotation.min(), alike).max()
    no_series = np.clip((SERIES_CALLS - most) / (SERIES_CALLS - 1), 0, 1)
    return _Trial((confidence**2).sum() / confidence.sum(), no_series, length_s)


def _sample(bouts: np.ndarray, rows: np.ndarray, length_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Stretches that are spread evenly over those of these bouts that could hold a call, and their bouts."""
    rows = rows[bouts[rows, 1] - bouts[rows, 0] > (length_s / 2 if length_s > TRIED_S[0] else 0)]
    seconds = bouts[rows, 1] - bouts[rows, 0]
    counts = np.ceil(seconds / (STRETCH_CALLS * length_s)).astype(int)
    bout, number = (evenly(column, STRETCHES) for column in ranges(np.zeros_like(counts), counts))
    stretches, step_s = bouts[rows[bout]], (seconds / counts)[bout]
    stretches[:, :2] = stretches[:, :1] + step_s[:, None] * (number[:, None] + [0, 1])
    return stretches, rows[bout]
