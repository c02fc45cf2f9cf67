"""`callbox score`: any tool's detections against annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.folder import detect_statuses
from callbox.annotations.locating import align, unread_recordings
from callbox.annotations.review import vouched_for
from callbox.annotations.types import DOUBTFUL, REVIEW, Annotations, some
from callbox.commands.sides import read_sides
from callbox.core.bands import banded
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.geometry import EDGES
from callbox.core.records import Record
from callbox.datasets.clips import recording_numbers
from callbox.datasets.limits import MAX_DETECTIONS, check_density
from callbox.scores.doubt import in_doubt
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
    without annotations are false. Of annotations with a column `review`, only those count that a person drew
    or accepted, and a detection in one of the others is neither right nor wrong.

    Args:
        detections: Any tool's detections: a table, or a folder of them.
        annotations: The true calls: a table, or a folder of them.
        skip_unlisted: Leave out the recordings that no annotation table mentions.
        columns: Headers that callbox does not know, as for `read_annotations`. Each applies to the sides
            that have it. A key like "detections:confidence" or "annotations:label" is for that side alone.
        where: The rows to use, as for `read_annotations`. Each applies to the sides where it matches,
            and its key can name a side too.

    Returns:
        The scores, as `result.f1_iou50` or `result["f1_iou50"]`.

    Raises:
        CallboxError: If a table cannot be read, or only some detections have a confidence.
    """
    found, true = align(*read_sides(Path(detections), Path(annotations), columns or {}, where or {}))
    check_density(found.boxes, MAX_DETECTIONS)
    check_density(true.boxes)
    notes = [f"Detections: {note}" for note in found.notes] + [f"Annotations: {note}" for note in true.notes]
    notes += _unfinished(Path(detections))
    boxes, true = _checked(_known(_once(found.boxes, notes), true, notes), true, notes)
    if "confidence" not in boxes and len(boxes):
        among = (
            f" among {some(found.own)}. If one holds it, use --column confidence=HEADER" if found.own else ""
        )
        notes.append(
            f"Detections: no confidence was found{among}. All count alike, and no threshold is chosen."
        )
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
        banded(boxes[EDGES].to_numpy(float)),
        recording[: len(boxes)],
        banded(true.boxes[EDGES].to_numpy(float)),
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


def _checked(boxes: pd.DataFrame, true: Annotations, notes: list[str]) -> tuple[pd.DataFrame, Annotations]:
    """Both sides, without the annotations that no person vouches for and the detections in them."""
    drawn = vouched_for(true)
    if drawn.all():
        return boxes, true
    if REVIEW not in true.boxes and "annotation_id" not in true.boxes:
        notes.append("Annotations: they have confidences. If a model made them, this is only agreement.")
        return boxes, true
    if not drawn.any():
        raise CallboxError(
            "The annotations are all doubtful, or a model's that nobody accepted, so there is nothing "
            "to score against. Check them with `callbox review`"
        )
    tables = boxes, true.boxes[~drawn], true.boxes[drawn]
    numbers = np.split(
        recording_numbers(*(table[["recording"]] for table in tables)),
        np.cumsum([len(table) for table in tables[:2]]),
    )
    ignored = in_doubt(
        *((banded(table[EDGES].to_numpy(float)), own) for table, own in zip(tables, numbers, strict=True))
    )
    notes.append(
        f"{(~drawn).sum():,} annotations are {DOUBTFUL} or a model's that nobody accepted. "
        f"They are left out, and so are the {ignored.sum():,} detections in them."
    )
    return boxes[~ignored], replace(true, boxes=tables[2])


def _unfinished(detections: Path) -> list[str]:
    statuses = detect_statuses(detections)
    notes = []
    for status, words in {"failed": "failed on", "partial": "read only part of"}.items():
        if names := [name for name in statuses if statuses[name] == status]:
            notes.append(
                f"detect {words} {len(names):,} recordings, where calls count as missed: {some(names, 50)}."
            )
    return notes


def _once(boxes: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """BirdNET and Nighthawk can write one folder's detections in several formats at once."""
    if "confidence" not in boxes or boxes["table"].nunique() < 2:
        return boxes
    keys = boxes[["recording", "start_s", "end_s", "confidence"]].round(3)
    turn = keys.assign(table=boxes["table"]).groupby([*keys.columns, "table"], dropna=False).cumcount()
    if (repeated := keys.assign(turn=turn).duplicated()).any():
        notes.append(f"Detections: Rows left out that another table has too: {repeated.sum():,}.")
    return boxes[~repeated]


def _known(boxes: pd.DataFrame, true: Annotations, notes: list[str]) -> pd.DataFrame:
    """Without the recordings whose only annotations are in a file that callbox cannot read."""
    if not true.unread:
        return boxes
    named = unread_recordings(true, boxes["recording"].unique().tolist()).values()
    if unknown := sorted(set(filter(None, named)) - set(true.mentioned)):
        notes.append(f"Recordings left out, since their annotations cannot be read: {some(unknown)}.")
    return boxes[~boxes["recording"].isin(unknown)]
