"""The call length of labels without examples, from a sample of their bouts."""

from collections.abc import Sequence

import numpy as np

from callbox.audio.recording import Recording
from callbox.core.geometry import ranges
from callbox.inference.splitter import Splitter
from callbox.labels.splitter_views import Hint, split
from callbox.models.prompts import median_length_s
from callbox.spectrograms.zoom import MAX_CALL_S, MIN_CALL_S

FIRST_GUESS_S = 0.33
STRETCHES = 12  # of each label's bouts
STRETCH_CALLS = 30  # the length of one, in call lengths
CORRECTIONS = 2
SETTLED_FACTOR = 1.5


def estimate_lengths(
    splitter: Splitter,
    audio: Sequence[Recording],
    recording: np.ndarray,
    bouts: np.ndarray,
    label: np.ndarray,
) -> dict[int, float]:
    """The splitter guesses each label's length. The calls that it then finds correct the guess."""
    lengths_s = dict.fromkeys(np.unique(label).tolist(), FIRST_GUESS_S)
    open_labels = list(lengths_s)
    for turn in range(1 + CORRECTIONS):
        samples = [_sample(bouts, np.flatnonzero(label == k), lengths_s[k]) for k in open_labels]
        if not samples:
            break
        stretches, bout = (np.concatenate(parts) for parts in zip(*samples, strict=True))
        hints = [Hint(lengths_s[k]) for k in label[bout]]
        found, guesses = split(splitter, audio, recording[bout], stretches, hints)
        for k in list(open_labels):
            before_s, own = lengths_s[k], found.take(label[bout[found.annotation]] == k)
            if not turn:
                lengths_s[k] = median_length_s(guesses[label[bout] == k].mean(axis=0))
            elif len(own.boxes):
                seconds, weights = own.boxes[:, 1] - own.boxes[:, 0], own.confidence**2
                lengths_s[k] = np.quantile(seconds, 0.5, weights=weights, method="inverted_cdf")
            lengths_s[k] = float(np.clip(lengths_s[k], MIN_CALL_S, MAX_CALL_S))
            if turn and abs(np.log(lengths_s[k] / before_s)) < np.log(SETTLED_FACTOR):
                open_labels.remove(k)
    return lengths_s


def _sample(bouts: np.ndarray, rows: np.ndarray, length_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Stretches that are spread evenly over these bouts, and the bout of each."""
    seconds = bouts[rows, 1] - bouts[rows, 0]
    counts = np.ceil(seconds / (STRETCH_CALLS * length_s)).astype(int)
    bout, number = (evenly(column, STRETCHES) for column in ranges(np.zeros_like(counts), counts))
    stretches, step_s = bouts[rows[bout]], (seconds / counts)[bout]
    stretches[:, :2] = stretches[:, :1] + step_s[:, None] * (number[:, None] + [0, 1])
    return stretches, rows[bout]


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    count = min(len(rows), most)
    return rows[((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int)]
