"""Score one model on the hold-out site's full recordings."""

import numpy as np
import pandas as pd

from callbox.detector import Detector
from callbox.evaluation import Evaluation
from callbox.frames import INDEX
from callbox.layout import MODELS, SCORES, SPECTROGRAMS, TABLES
from callbox.params import Params
from callbox.tables import read_table, write_table


def run(params: Params, name: str) -> None:
    """Writes the counts at each IoU and threshold, and those of each recording at the model's threshold."""
    detector = Detector.open(MODELS / name / "model.onnx")
    card = detector.card
    write_table(
        pd.DataFrame({"threshold": [card.threshold], "val_f1_iou50": card.val_f1_iou50}),
        SCORES / name / "validation.parquet",
    )
    if params.holdout is None:
        return
    index = read_table(SPECTROGRAMS / params.holdout / INDEX).assign(dataset=params.holdout)
    index = index.merge(read_table(TABLES / params.holdout / "recordings.parquet"))
    calls = read_table(TABLES / params.holdout / "annotations.parquet")
    calls["span"] = pd.Index(index["recording"]).get_indexer(pd.Index(calls["recording"]))
    evaluation = Evaluation.run(detector, index, calls, SPECTROGRAMS)

    curves = [
        pd.DataFrame(
            {"iou": iou, "threshold": c.threshold, "precision": c.precision, "recall": c.recall, "f1": c.f1}
        )
        for iou, c in evaluation.curves().items()
    ]
    write_table(pd.concat(curves), SCORES / name / "curves.parquet")
    _, span, overlaps = evaluation.at(card.threshold)
    counted = {
        "annotations": evaluation.true_span,
        "detections": span,
        "matches": span[overlaps.matched(0.5)],
    }
    counts = {key: np.bincount(spans, minlength=len(index)) for key, spans in counted.items()}
    write_table(index[["recording", "fingerprint"]].assign(**counts), SCORES / name / "recordings.parquet")
