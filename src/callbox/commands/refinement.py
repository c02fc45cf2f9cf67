"""`callbox refine`: a user's bout table as one box per call, in recording time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.reading import read_annotations
from callbox.annotations.types import DOUBTFUL, REVIEW
from callbox.annotations.writing import write_annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import open_recordings
from callbox.core.files import PathLike, protect_inputs
from callbox.core.geometry import EDGES
from callbox.core.image import frame_count
from callbox.datasets.limits import check_density
from callbox.inference.detector import Detector
from callbox.inference.fusion import rounded
from callbox.labels.calls import Bouts
from callbox.labels.driver import find_calls
from callbox.labels.rule import Rule
from callbox.spectrograms.from_audio import Decoded


@dataclass(frozen=True)
class Refined:
    """The result of `refine`."""

    boxes: pd.DataFrame
    """recording, the four edges and confidence, with the source annotation's label and annotation_id.

    A method that masks adds `review`, which is "doubtful" for the boxes that it would not train on.
    """
    unreplaced: pd.DataFrame
    """The annotations that got no box, as drawn, with their annotation_id and a reason."""
    notes: list[str]
    """What the reader left out of the annotations, or changed in them."""


def refine(
    annotations: PathLike,
    audio: PathLike,
    model: PathLike,
    out: PathLike | None = None,
    *,
    rule: Rule | None = None,
    channel: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Refined:
    """Replace each annotation by the calls that the model finds in it.

    Args:
        annotations: A Raven, Audacity, xeno-canto or CSV table, or a folder of them.
        audio: The folder of recordings.
        model: A model.onnx or model.pt.
        out: A file or folder to write the calls to, in the annotations' format. The annotations that got
            no call go to NAME.unreplaced.csv beside it. Default: write nothing.
        rule: The method and its thresholds. Default: the published rule.
        channel: The channel to use, from 1. Default: a mix of all.
        columns: Headers that callbox does not know, as for `read_annotations`.
        where: The annotations to use, as for `read_annotations`.

    Returns:
        The calls, and the annotations that got none.

    Raises:
        CallboxError: If a table, a recording or the model cannot be used, or `out` would overwrite an input.
    """
    rule = rule or Rule()
    read = read_annotations(Path(annotations), columns=columns, where=where)
    if out is not None:
        for target in (Path(out), unreplaced_path(Path(out))):
            protect_inputs(target, Path(annotations), Path(model))
    teacher = Detector.open(Path(model))
    paths = find_recordings(Path(audio))
    read = locate(read, dict.fromkeys(paths, math.inf))
    recordings = open_recordings(
        {name: paths[name] for name in sorted(set(read.boxes["recording"]))}, channel
    )
    durations_s = {name: recording.duration_s for name, recording in recordings.items()}
    read = locate(read, dict.fromkeys(read.mentioned, math.inf) | durations_s)
    check_density(read.boxes)

    given = read.boxes.rename(columns={"id": "annotation_id"}).drop(columns="confidence", errors="ignore")
    frames = frame_count(np.array(list(durations_s.values())))
    spans = pd.DataFrame({"recording": pd.array(list(recordings), dtype="str"), "row": 0, "frames": frames})
    number = pd.Index(spans["recording"]).get_indexer(pd.Index(given["recording"]))
    source = partial(Decoded, recordings=recordings, image=teacher.metadata.spectrogram)
    found, reason = find_calls(Bouts(given[EDGES].to_numpy(float), number, spans, source), teacher, rule)
    called = found.loc[~found["doubtful"], "annotation"].unique()
    reason[reason == "replaced"] = "merged"
    unreplaced = given.assign(reason=reason).drop(index=called).reset_index(drop=True)
    boxes = _table(found, given, rule)
    if out is not None:
        write_annotations(boxes, read.format, Path(out), recordings=read.mentioned, durations_s=durations_s)
        write_annotations(unreplaced, "csv", unreplaced_path(Path(out)))
    return Refined(boxes, unreplaced, read.notes)


def unreplaced_path(out: Path) -> Path:
    """Beside the output and never in it, where it would be read as calls."""
    out = out.resolve()
    return out.with_name(f"{out.stem}.unreplaced.csv")


def _table(found: pd.DataFrame, given: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """In each recording the doubtful boxes, the least confident first, and then the calls by time."""
    calls = rounded(found[[*EDGES, "confidence"]].to_numpy())
    limits = given[EDGES].to_numpy(float)[found["annotation"]]
    # Rounding must not take a call out of its annotation, nor alter an annotation that stays as it is.
    inside = np.fmin(np.fmax(calls[:, :4], limits[:, [0, 0, 2, 2]]), limits[:, [1, 1, 3, 3]])
    calls[:, :4] = np.where(found[["unchanged"]], limits, inside)
    boxes = found.join(given[["recording", "label", "annotation_id"]], on="annotation")
    boxes[[*EDGES, "confidence"]] = calls
    boxes = boxes.assign(turn=boxes["confidence"].where(boxes["doubtful"], np.inf))
    boxes = boxes.sort_values(["recording", "turn", "start_s"], ignore_index=True)
    table = boxes[["recording", *EDGES, "label", "confidence", "annotation_id"]]
    if rule.masks:
        table[REVIEW] = pd.array(np.where(boxes["doubtful"], DOUBTFUL, ""), dtype="str")
    return table
