"""A reviewed table: what a person decided in it, and about which annotations."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.names import folded
from callbox.annotations.reading import Tables
from callbox.annotations.review import confidences, states, vouched_for
from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW, Annotations, Report
from callbox.annotations.unnamed import for_only_recording
from callbox.audio.recording import Recording
from callbox.core.errors import raise_problems
from callbox.core.geometry import (
    EDGES,
    area,
    at_least,
    in_mel,
    iou,
    nesting,
    only_band,
    only_time,
    overlap,
    simultaneous,
)
from callbox.core.image import Image
from callbox.datasets.clips import recording_numbers
from callbox.datasets.limits import MAX_DETECTIONS, check_density

SHARED = 0.5
WEAK_SHARE = 0.5  # of the median confidence of a label's calls


def read_reviewed(path: Path, recordings: Mapping[str, Recording]) -> Annotations:
    """Every row of a reviewed table, or of a folder of them. A box that a person drew reads as accepted."""
    report = Report()
    read = Tables(report, path, {}, (), reviewed=True).annotations({}, (), recordings)
    report.raise_problems()
    read = locate(
        for_only_recording(read, recordings, recordings),
        {name: recording.duration_s for name, recording in recordings.items()},
        [name for name, recording in recordings.items() if recording.cut],
    )
    boxes = read.boxes
    check_density(boxes, MAX_DETECTIONS)
    boxes[REVIEW] = states(boxes).mask(vouched_for(read), ACCEPTED)
    if "annotation_id" not in boxes:
        boxes["annotation_id"] = ""  # which keeps the unmarked rows a model's, once they are stored as CSV
    tables = boxes[["recording", "table"]].drop_duplicates()
    twice = tables[tables["recording"].duplicated(keep=False)].groupby("recording")["table"]
    raise_problems(
        f"{path} has several reviewed tables of one recording. Keep the one that counts",
        [f"{name}: {', '.join(names)}" for name, names in twice],
    )
    return read


def decisions(reviewed: pd.DataFrame, annotations: pd.DataFrame) -> pd.DataFrame:
    """The rows of a reviewed table that are a person's: accepted, rejected or held in doubt.

    Each has a recording, edges, label and review, and these:
        annotation: The position of the annotation that it lies in, or -1.
        named: Whether it names that annotation by its id.
        checked: Whether that annotation has no unreviewed call left, so that these are all its calls.
        unsplit: Whether it is the annotation itself, which `refine` kept for want of a call.
    """
    state, confidence = states(reviewed), confidences(reviewed)
    annotation, named = _holders(reviewed, annotations)
    unsplit = (confidence == 0).to_numpy()

    def in_annotation_with(rows: np.ndarray) -> np.ndarray:
        return (annotation >= 0) & np.isin(annotation, annotation[rows])

    decided = state.isin([ACCEPTED, REJECTED]).to_numpy()
    # The model doubts only what is far weaker than its calls. Each round judges that anew.
    calls = confidence.where(state == "").groupby(reviewed["label"])
    is_weak = (confidence < calls.transform("min")) & (confidence < WEAK_SHARE * calls.transform("median"))
    is_models = is_weak.to_numpy() & ~in_annotation_with(decided)
    decided = decided | ((state == DOUBTFUL).to_numpy() & ~is_models & ~unsplit)
    checked = in_annotation_with(decided) & ~in_annotation_with(~decided)
    table = reviewed[["recording", *EDGES, "label", REVIEW]].assign(
        annotation=annotation, named=named, checked=checked, unsplit=unsplit
    )
    twice = table.duplicated(["recording", *EDGES, "label", REVIEW, "annotation"]).to_numpy()
    return table[decided & ~twice].reset_index(drop=True)


def _holders(boxes: pd.DataFrame, annotations: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the annotation that it meets and fits best, or -1, and whether it has that one's id.

    An id alone is not enough: ids change when the annotations are edited.
    """
    a, b, i, j = _pairs(boxes, annotations)
    # pandas writes 7 as 7.0 in a column with empty cells.
    given, ids = (column.str.removesuffix(".0") for column in (boxes["annotation_id"], annotations["id"]))
    named = (given.to_numpy()[i] == ids.to_numpy()[j]) & (given != "").to_numpy()[i]
    alike = _labels(boxes)[i] == _labels(annotations)[j]
    common = overlap(a[i], b[j])
    inside = at_least(nesting(a[i], b[j]), SHARED)
    meet = (named & (overlap(only_time(a[i]), only_time(b[j])) > 0)) | (alike & (common > 0)) | inside
    order = np.lexsort((area(b)[j], -common, ~alike, ~named))
    order = order[meet[order]]
    held, first = np.unique(i[order], return_index=True)
    holder, is_named = np.full(len(boxes), -1), np.zeros(len(boxes), bool)
    holder[held], is_named[held] = j[order[first]], named[order[first]]
    return holder, is_named


def overruled(boxes: pd.DataFrame, decided: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Whether each box gives way to one of a person's `decisions`, and whether that accounts for all of it.

    A box that gives way and is not accounted for may hold another call, and belongs in a mask. Where the
    boxes have `from_s` and `to_s`, they are parts of calls, and only that stretch is compared.
    """
    decided = decided[~(decided["unsplit"] & (decided[REVIEW] == REJECTED))]
    a, b, i, j = _pairs(boxes, decided)
    a, b = a[i], b[j]
    if "from_s" in boxes:
        b[:, :2] = b[:, :2].clip(boxes[["from_s"]].to_numpy()[i], boxes[["to_s"]].to_numpy()[i])
    times = only_time(a), only_time(b)
    same = at_least(iou(*times), SHARED)
    label = _labels(decided)[j]
    alike = (_labels(boxes)[i] == label) | (label == "")
    # Another bird may sing within a long call, but not at just its time and pitch. And a box may have been
    # rejected for being that other bird's.
    meet = at_least(nesting(only_band(a), only_band(b)), SHARED) & np.where(
        alike, at_least(nesting(*times), SHARED), same & (decided[REVIEW] == ACCEPTED).to_numpy()[j]
    )
    kept_s = overlap(*times) * meet * (decided[REVIEW] != REJECTED).to_numpy()[j]
    covered = at_least(
        np.bincount(i, kept_s, len(boxes)) / (boxes["end_s"] - boxes["start_s"]).to_numpy(), SHARED
    )
    gives_way, is_same = (np.bincount(i[rows], minlength=len(boxes)) > 0 for rows in (meet, meet & same))
    return gives_way, covered | is_same


def _labels(boxes: pd.DataFrame) -> np.ndarray:
    """In one spelling."""
    codes, labels = pd.factorize(boxes["label"])
    return np.array([folded(label) for label in labels], object)[codes]


def _pairs(a: pd.DataFrame, b: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The edges of both tables in seconds and mel, and the pairs of rows that sound together."""
    first, second = (in_mel(Image().fill_band(table[EDGES].to_numpy(float))) for table in (a, b))
    recording = recording_numbers(a, b)
    return first, second, *simultaneous(first, second, recording[: len(a)], recording[len(a) :])


def refuse_bouts_with_calls(boxes: pd.DataFrame, path: Path) -> None:
    """Stop where a folder holds a table of bouts and the calls that `refine` made from it."""
    if "annotation_id" not in boxes:
        return
    has_ids = (boxes["annotation_id"] != "").groupby(boxes["table"]).transform("any")
    calls, bouts = boxes[has_ids & confidences(boxes).notna()], boxes[~has_ids]
    holder, named = _holders(calls, bouts)
    held = bouts.reset_index(drop=True).reindex(holder)
    twice = named | (held["label"].to_numpy() == calls["label"].to_numpy())
    both = calls.loc[twice, ["recording", "table"]].assign(bouts=held["table"].to_numpy()[twice])
    raise_problems(
        f"{path} labels some recordings twice, with bouts and with the calls made from them. Keep one table",
        [f"{row.recording}: {row.bouts} and {row.table}" for row in both.drop_duplicates().itertuples()],
    )
