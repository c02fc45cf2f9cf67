"""Score one model on the hold-out site's full recordings."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES
from callbox.core.parquet import read_table, write_table
from callbox.core.paths import MODELS, SCORES, SPECTROGRAMS, TABLES
from callbox.inference.detector import Detector
from callbox.project.params import Params
from callbox.scores.evaluation import Evaluation, on_clips
from callbox.scores.matching import IOUS
from callbox.spectrograms.read import INDEX


def run(params: Params, name: str) -> None:
    detector, out = Detector.open(MODELS / name / "model.onnx"), SCORES / name
    metadata = detector.metadata
    write_table(
        pd.DataFrame([metadata.model_dump(include={"threshold", "val_f1_iou50"})]), out / "validation.parquet"
    )
    if params.holdout is None:
        return
    index = read_table(SPECTROGRAMS / params.holdout / INDEX).assign(dataset=params.holdout, start_s=0.0)
    index = index.merge(read_table(TABLES / params.holdout / "recordings.parquet"))
    calls = read_table(TABLES / params.holdout / "annotations.parquet").assign(dataset=params.holdout)
    calls["span"] = pd.Index(index["recording"]).get_indexer(pd.Index(calls["recording"]))

    evaluation = Evaluation.run(detector, index, calls, SPECTROGRAMS)
    curves = evaluation.curves() | {"clips": on_clips(detector, index, calls, SPECTROGRAMS)}
    points = [
        pd.DataFrame(
            {"curve": key, "threshold": c.threshold, "precision": c.precision, "recall": c.recall, "f1": c.f1}
        )
        for key, c in curves.items()
    ]
    write_table(pd.concat(points), out / "curves.parquet")

    chosen = {f"f1_{key}": (curves[key].threshold[curves[key].best], iou) for key, iou in IOUS.items()}
    counts = {
        "recording": _digests(index, calls),
        "annotations": np.bincount(calls["span"], minlength=len(index)),
    }
    for metric, (threshold, iou) in (chosen | {"f1_at_val_threshold": (metadata.threshold, 0.5)}).items():
        _, span, overlaps = evaluation.at(threshold)
        counts[f"detections_{metric}"] = np.bincount(span, minlength=len(index))
        counts[f"matches_{metric}"] = np.bincount(span[overlaps.matched(iou)], minlength=len(index))
    write_table(pd.DataFrame(counts), out / "recordings.parquet")

    def best_f1(path: Path) -> float:
        return Evaluation.run(Detector.open(path), index, calls, SPECTROGRAMS).curves()["iou50"].f1.max()

    # Scored here, after training has ended, so that they cannot choose a checkpoint.
    epochs = sorted((int(path.stem), best_f1(path)) for path in (MODELS / name).glob("epochs/*.onnx"))
    write_table(pd.DataFrame(epochs, columns=["epoch", "unseen_f1"], dtype=float), out / "epochs.parquet")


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
