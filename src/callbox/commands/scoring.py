"""`callbox score`: any tool's detections against annotations."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from callbox.annotations.locating import align
from callbox.annotations.reading import read_annotations
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.geometry import EDGES
from callbox.core.records import Record
from callbox.datasets.limits import MAX_DETECTIONS, check_density
from callbox.scores.matching import IOUS, Overlaps


@dataclass(frozen=True)
class Scores(Record):
    """The result of `score`. For each IoU: the scores at the best threshold, and the F1 of all detections."""

    f1_iou25: float
    f1_iou50: float
    f1_iou75: float
    precision_iou25: float
    precision_iou50: float
    precision_iou75: float
    recall_iou25: float
    recall_iou50: float
    recall_iou75: float
    threshold_iou25: float
    threshold_iou50: float
    threshold_iou75: float
    f1_all_iou25: float
    f1_all_iou50: float
    f1_all_iou75: float
    detections: int
    annotations: int
    notes: list[str]
    """What was left out of the tables or changed in them, and how unlisted recordings were counted."""


def score(
    detections: PathLike,
    annotations: PathLike,
    *,
    skip_unlisted: bool = False,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Scores:
    """Score detections against annotations at IoU 0.25, 0.5 and 0.75, matched one to one.

    Labels are ignored. Annotations in a recording without detections are misses, and detections in one
    without annotations are false.

    Args:
        detections: Any tool's detections: a table, or a folder of them.
        annotations: The true calls: a table, or a folder of them.
        skip_unlisted: Leave out the recordings that no annotation table mentions.
        columns: The annotations' headers that callbox does not know, as for `read_annotations`.
        where: The annotations to use, as for `read_annotations`.

    Returns:
        The scores, as `result.f1_iou50` or `result["f1_iou50"]`.

    Raises:
        CallboxError: If a table cannot be read, or only some detections have a confidence.
    """
    found, true = align(
        read_annotations(os.fspath(detections)),
        read_annotations(os.fspath(annotations), columns=columns, where=where),
    )
    check_density(found.boxes, MAX_DETECTIONS)
    check_density(true.boxes)
    notes = [f"Detections: {note}" for note in found.notes] + [f"Annotations: {note}" for note in true.notes]
    boxes = found.boxes
    if (unlisted := ~boxes["recording"].isin(true.mentioned)).any():
        fate = "are left out" if skip_unlisted else "count as false (--skip-unlisted leaves them out)"
        example = boxes["recording"][unlisted].iloc[0]
        notes.append(
            f"{unlisted.sum():,} detections in recordings that no table mentions, such as {example}, {fate}."
        )
        boxes = boxes[~unlisted] if skip_unlisted else boxes
    confidence = boxes["confidence"].to_numpy(float) if "confidence" in boxes else np.ones(len(boxes))
    if np.isnan(confidence).any():
        first = boxes[np.isnan(confidence)].iloc[0]
        raise CallboxError(
            f"{first['table']}, row {first['row']}: this detection has no confidence, and others have"
        )

    recording = pd.factorize(pd.concat([boxes["recording"], true.boxes["recording"]]))[0]
    overlaps = Overlaps(
        boxes[EDGES].to_numpy(float),
        recording[: len(boxes)],
        true.boxes[EDGES].to_numpy(float),
        recording[len(boxes) :],
    )
    curves = {name: overlaps.curve(confidence, iou) for name, iou in IOUS.items()}
    scores: dict[str, float] = {}
    for measure in ("f1", "precision", "recall", "threshold"):
        scores |= {
            f"{measure}_{name}": float(getattr(curve, measure)[curve.best]) for name, curve in curves.items()
        }
    scores |= {f"f1_all_{name}": float(curve.f1[-1]) for name, curve in curves.items()}
    return Scores(**scores, detections=len(boxes), annotations=len(true.boxes), notes=notes)
