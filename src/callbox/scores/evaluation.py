"""A model's event scores on stored spectrograms, with the windows fused anew at each threshold."""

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


@dataclass(frozen=True)
class Evaluation:
    """A model's boxes before fusion and the true boxes, each with the span of audio that it is in."""

    unfused: np.ndarray
    unfused_span: np.ndarray
    true: np.ndarray
    true_span: np.ndarray

    @classmethod
    def run(
        cls, detector: Detector, spans: pd.DataFrame, calls: pd.DataFrame, spectrograms: Path
    ) -> "Evaluation":
        """`calls` are the true boxes, with `span`, a position in `spans`, and times from its start."""
        frames, durations_s = Frames(spans, spectrograms), spans["duration_s"].to_numpy()

        def look(span: int) -> np.ndarray:
            return detector.in_windows(
                [frames[span]], durations_s[span], THRESHOLDS[-1], threads_each(len(spans))
            )

        unfused = stacked(list(ordered_map(look, range(len(spans)), cores())), 5)
        image = detector.metadata.spectrogram
        true = banded(calls[EDGES].to_numpy(float), image.low_hz, image.high_hz)
        return cls(*unfused, true, calls["span"].to_numpy())

    def at(self, threshold: float) -> tuple[np.ndarray, np.ndarray, Overlaps]:
        """What `detect` writes at a threshold, the span of each box, and their overlaps with the truth."""
        found, span = fuse(self.unfused, threshold, recording=self.unfused_span)
        return found, span, Overlaps(found, span, self.true, self.true_span)

    def curves(self) -> dict[str, Curve]:
        """One for each IoU. Fusion filters first, so one threshold's boxes are no subset of another's."""
        overlaps = (self.at(threshold)[2] for threshold in THRESHOLDS)
        counts = np.array(
            [[o.found_count, *(o.matched(iou).sum() for iou in IOUS.values())] for o in overlaps]
        )
        return {
            name: Curve(THRESHOLDS, counts[:, 0], counts[:, k], len(self.true))
            for k, name in enumerate(IOUS, 1)
        }


def choose_threshold(detector: Detector, labels: LabelSet, spectrograms: Path) -> Metadata:
    """The detector's metadata with the threshold that gives the best F1 at IoU 0.5 on validation."""
    curve = Evaluation.run(detector, *labels.validation(), spectrograms).curves()["iou50"]
    best = {"threshold": float(curve.threshold[curve.best]), "val_f1_iou50": float(curve.f1[curve.best])}
    unscored = {} if labels.validates_on_calls else {"val_f1_iou50": None, "format": 2}
    return detector.metadata.model_copy(update=best | unscored)
