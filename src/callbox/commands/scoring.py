"""`callbox score`: any tool's detections against annotations."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from callbox.annotations.locating import align
from callbox.annotations.reading import read_annotations
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.geometry import EDGES
from callbox.datasets.limits import MAX_DETECTIONS, check_density
from callbox.scores.matching import IOUS, Overlaps


def score(
    detections: PathLike,
    annotations: PathLike,
    *,
    skip_unlisted: bool = False,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, Any]:
    """Event scores at IoU 0.25, 0.5 and 0.75, each at its best threshold and over all detections.

    Labels are ignored. Annotations in a recording without detections are misses, and detections in one
    without annotations are false, unless `skip_unlisted` leaves out those that no table mentions.
    `columns` and `where` apply to the annotations.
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
    scores: dict[str, Any] = {}
    for measure in ("f1", "precision", "recall", "threshold"):
        scores |= {
            f"{measure}_{name}": float(getattr(curve, measure)[curve.best]) for name, curve in curves.items()
        }
    scores |= {f"f1_all_{name}": float(curve.f1[-1]) for name, curve in curves.items()}
    return {**scores, "detections": len(boxes), "annotations": len(true.boxes), "notes": notes}
