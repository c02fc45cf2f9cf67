"""A model's event scores on stored spectrograms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.core.bands import banded
from callbox.core.geometry import EDGES, stacked
from callbox.core.parallel import cores, ordered_map, threads_each
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.inference.fusion import fuse
from callbox.models.metadata import Metadata
from callbox.scores.matching import IOUS, Curve, Overlaps
from callbox.spectrograms.read import Frames

THRESHOLDS = np.arange(99, 0, -1) / 100
# Were confidences chances, F1 would peak at a threshold of half that F1. They also hold an IoU of about 2/3.
EXPECTED_THRESHOLD = 1 / 3  # of the best F1
EXPECTED_AS_CALLS = 200  # so many validation calls weigh as much as that expectation


@dataclass(frozen=True)
class Evaluation:
    """A model's calls at the lowest threshold and the true boxes, each with its span of audio."""

    found: np.ndarray
    found_span: np.ndarray
    true: np.ndarray
    true_span: np.ndarray

    @classmethod
    def run(
        cls, detector: Detector, spans: pd.DataFrame, calls: pd.DataFrame, spectrograms: Path
    ) -> Evaluation:
        """`calls` are the true boxes, with `span`, a position in `spans`, and times from its start."""
        frames, durations_s = Frames(spans, spectrograms), spans["duration_s"].to_numpy()

        def look(span: int) -> np.ndarray:
            return detector.in_windows(
                [frames[span]], durations_s[span], THRESHOLDS[-1], threads_each(len(spans))
            )

        unfused, span = stacked(list(ordered_map(look, range(len(spans)), cores())), 5)
        image = detector.metadata.spectrogram
        true = banded(calls[EDGES].to_numpy(float), image.low_hz, image.high_hz)
        return cls(*fuse(unfused, THRESHOLDS[-1], recording=span), true, calls["span"].to_numpy())

    def at(self, threshold: float) -> tuple[np.ndarray, np.ndarray, Overlaps]:
        """What `detect` writes at a threshold, the span of each box, and their overlaps with the truth."""
        passes = self.found[:, 4] >= threshold
        found, span = self.found[passes], self.found_span[passes]
        return found, span, Overlaps(found, span, self.true, self.true_span)

    def curves(self) -> dict[str, Curve]:
        """One for each IoU, with an entry for each of the THRESHOLDS."""
        confidence = self.found[:, 4]
        overlaps = Overlaps(self.found, self.found_span, self.true, self.true_span)
        rank = np.argsort(np.argsort(-confidence))

        def reaching(values: np.ndarray) -> np.ndarray:
            return len(values) - np.sort(values).searchsorted(THRESHOLDS)

        matches = {name: reaching(confidence[overlaps.matched(iou, rank)]) for name, iou in IOUS.items()}
        return {name: Curve(THRESHOLDS, reaching(confidence), matches[name], len(self.true)) for name in IOUS}


def steady_best(curve: Curve) -> int:
    """The entry with the best F1, drawn towards the expected one as far as few calls leave it to chance."""
    thresholds = [curve.threshold[curve.best], EXPECTED_THRESHOLD * curve.f1.max()]
    wanted = np.average(thresholds, weights=[curve.annotations, EXPECTED_AS_CALLS])
    # An F1 that is lower by more than the error of a count shows that the expectation does not hold.
    plausible = np.flatnonzero(curve.f1 >= curve.f1.max() * (1 - 1 / np.sqrt(curve.matches[curve.best] + 1)))
    return int(plausible[np.abs(curve.threshold[plausible] - wanted).argmin()])


def choose_threshold(detector: Detector, labels: LabelSet, spectrograms: Path) -> Metadata:
    """The detector's metadata with a threshold from validation, and the F1 at IoU 0.5 that it gives."""
    curve = Evaluation.run(detector, *labels.validation(), spectrograms).curves()["iou50"]
    entry = steady_best(curve)
    chosen = {"threshold": float(curve.threshold[entry]), "val_f1_iou50": float(curve.f1[entry])}
    unscored = {} if labels.validates_on_calls else {"val_f1_iou50": None, "format": 2}
    return detector.metadata.model_copy(update=chosen | unscored)
