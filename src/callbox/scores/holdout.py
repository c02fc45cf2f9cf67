"""A model's scores on the full recordings of the hold-out site."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.core.bands import banded
from callbox.core.geometry import EDGES
from callbox.core.parquet import read_table
from callbox.datasets.clips import cut, make_clips
from callbox.inference.detector import Detector
from callbox.inference.proposals import propose
from callbox.scores.evaluation import THRESHOLDS, Evaluation
from callbox.scores.matching import IOUS, Curve, Overlaps
from callbox.spectrograms.read import INDEX, Frames


@dataclass(frozen=True)
class Holdout:
    recordings: pd.DataFrame
    calls: pd.DataFrame
    """The true boxes, with `span`, a position in `recordings`."""
    spectrograms: Path

    @classmethod
    def read(cls, dataset: str, tables: Path, spectrograms: Path) -> Holdout:
        index = read_table(spectrograms / dataset / INDEX).assign(dataset=dataset, start_s=0.0)
        index = index.merge(read_table(tables / dataset / "recordings.parquet"))
        calls = read_table(tables / dataset / "annotations.parquet").assign(dataset=dataset)
        calls["span"] = pd.Index(index["recording"]).get_indexer(pd.Index(calls["recording"]))
        return cls(index, calls, spectrograms)

    def evaluate(self, detector: Detector) -> Evaluation:
        return Evaluation.run(detector, self.recordings, self.calls, self.spectrograms)

    def score(self, detector: Detector) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The points of all curves, each recording's counts behind each F1, and the table of `matches`."""
        evaluation, count = self.evaluate(detector), len(self.recordings)
        curves = evaluation.curves()
        curves["clips"] = _on_clips(detector, self.recordings, self.calls, self.spectrograms)
        points = [
            pd.DataFrame(
                {
                    "curve": key,
                    "threshold": c.threshold,
                    "precision": c.precision,
                    "recall": c.recall,
                    "f1": c.f1,
                }
            )
            for key, c in curves.items()
        ]
        chosen = {f"f1_{key}": (curves[key].threshold[curves[key].best], iou) for key, iou in IOUS.items()}
        chosen["f1_at_val_threshold"] = detector.metadata.threshold, 0.5
        counts = {
            "recording": _digests(self.recordings, self.calls),
            "annotations": np.bincount(self.calls["span"], minlength=count),
        }
        for metric, (threshold, iou) in chosen.items():
            _, span, overlaps = evaluation.at(threshold)
            counts[f"detections_{metric}"] = np.bincount(span, minlength=count)
            counts[f"matches_{metric}"] = np.bincount(span[overlaps.matched(iou)], minlength=count)
        boxes = matches(evaluation, detector.metadata.threshold, self.recordings["recording"])
        return pd.concat(points), pd.DataFrame(counts), boxes

    def score_epochs(self, folder: Path) -> pd.DataFrame:
        """The best F1 at IoU 0.5 of each epoch's model in a folder."""
        scores = [
            (int(path.stem), self.evaluate(Detector.open(path)).curves()["iou50"].f1.max())
            for path in folder.glob("*.onnx")
        ]
        return pd.DataFrame(sorted(scores), columns=["epoch", "unseen_f1"], dtype=float)


def matches(evaluation: Evaluation, threshold: float, recordings: pd.Series) -> pd.DataFrame:
    """Each detection and each true call, and whether it is matched at IoU 0.5.

    Args:
        evaluation: A model's boxes and the true ones.
        threshold: The lowest confidence of a detection.
        recordings: The name of each span.

    Returns:
        recording, the four edges, `confidence` (NaN for a true call), `matched`, and `iou`: the highest
        with any box of the other side.
    """
    found, span, _ = evaluation.at(threshold)
    detections, calls = (found[:, :4], span), (evaluation.true, evaluation.true_span)

    def side(own: tuple[np.ndarray, np.ndarray], other: tuple[np.ndarray, np.ndarray]) -> pd.DataFrame:
        # Each side is matched for itself. One largest matching holds both results (Mendelsohn and Dulmage).
        overlaps, best = Overlaps(*own, *other), np.zeros(len(own[0]))
        np.maximum.at(best, overlaps.found, overlaps.iou)
        boxes = pd.DataFrame(own[0], columns=EDGES).assign(matched=overlaps.matched(IOUS["iou50"]), iou=best)
        return boxes.assign(recording=recordings.array.take(own[1]))

    sides = [side(detections, calls).assign(confidence=found[:, 4]), side(calls, detections)]
    return pd.concat(sides, ignore_index=True)[["recording", *EDGES, "confidence", "matched", "iou"]]


def _on_clips(detector: Detector, spans: pd.DataFrame, calls: pd.DataFrame, spectrograms: Path) -> Curve:
    """At IoU 0.5 on each 3 s clip by itself, without fusion."""
    clips = make_clips(spans)
    found = propose(detector, clips, Frames(clips, spectrograms), None, THRESHOLDS[-1])
    image = detector.metadata.spectrogram
    true = cut(calls, clips, image)
    edges = banded(true[EDGES].to_numpy(), image.low_hz, image.high_hz)
    overlaps = Overlaps(found[EDGES].to_numpy(), found["clip"].to_numpy(), edges, true["clip"].to_numpy())
    return overlaps.curve(np.floor(found["confidence"].to_numpy() * 100) / 100, 0.5)


def _digests(index: pd.DataFrame, calls: pd.DataFrame) -> np.ndarray:
    """Of each recording's name, length and annotations: `compare` knows a hold-out by them."""
    digests = [
        hashlib.sha1(f"{name}/{length:.3f}".encode())
        for name, length in zip(index["recording"], index["duration_s"], strict=True)
    ]
    ordered = calls.sort_values(EDGES)
    for span, edges in zip(ordered["span"], ordered[EDGES].to_numpy().tolist(), strict=True):
        digests[span].update(repr(edges).encode())
    return np.array([f"r{digest.hexdigest()[:12]}" for digest in digests])
