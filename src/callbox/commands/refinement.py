"""`callbox refine`: a user's bout table as one box per call, in recording time."""

import math
from collections.abc import Callable, Mapping, Sequence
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
from callbox.core.geometry import EDGES, area, in_mel, intersection, survivors
from callbox.core.image import frame_count
from callbox.datasets.clips import cut, make_clips
from callbox.datasets.limits import check_density
from callbox.inference.detector import Detector
from callbox.inference.fusion import fuse, rounded, windows
from callbox.inference.proposals import propose
from callbox.labels.published import Rule, apply_rule
from callbox.labels.teacher_views import find_calls
from callbox.spectrograms.from_audio import Decoded
from callbox.spectrograms.read import Source

Sources = Callable[[pd.DataFrame], Source]
# Boxes with their confidence, annotation and whether they are doubtful; and each annotation's outcome.
Found = tuple[pd.DataFrame, np.ndarray]


@dataclass(frozen=True)
class Refined:
    boxes: pd.DataFrame
    """recording, the four edges and confidence, with the source annotation's label and annotation_id.

    Consensus adds `review`, which is "doubtful" for the boxes that it would not train on.
    """
    unreplaced: pd.DataFrame
    """The annotations that got no box, as drawn, with their annotation_id and a reason."""
    notes: list[str]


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

    With `out`, the calls are written there in the annotations' own format, and the unreplaced annotations
    to `unreplaced_path(out)`.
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
    spans = pd.DataFrame(
        {"recording": pd.array(list(recordings), dtype="str"), "start_s": 0.0, "row": 0, "frames": frames}
    )
    source = partial(Decoded, recordings=recordings, image=teacher.metadata.spectrogram)
    method = _by_consensus if rule.method == "consensus" else _by_published_rule
    found, reason = method(given, spans, source, teacher, rule)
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
    boxes = found.join(given[["recording", "label", "annotation_id"]], on="annotation")
    boxes = boxes.assign(turn=boxes["confidence"].where(boxes["doubtful"], np.inf))
    boxes = boxes.sort_values(["recording", "turn", "start_s"], ignore_index=True)
    table = boxes[["recording", *EDGES, "label", "confidence", "annotation_id"]]
    if rule.method == "consensus":
        table[REVIEW] = pd.array(np.where(boxes["doubtful"], DOUBTFUL, ""), dtype="str")
    return table


def _by_consensus(
    given: pd.DataFrame, spans: pd.DataFrame, source: Sources, teacher: Detector, rule: Rule
) -> Found:
    image, given = teacher.metadata.spectrogram, given[EDGES].to_numpy(float)
    limits = intersection(image.fill_band(given), np.array([[0, np.inf, image.low_hz, image.high_hz]]))
    shown = np.flatnonzero(area(limits) > 0)
    owner = pd.Index(spans["recording"]).get_indexer(pd.Index(given["recording"]))
    annotations = pd.DataFrame(limits[shown], columns=EDGES).assign(owner=owner[shown])
    reason = np.full(len(given), "outside_band", object)
    found, reason[shown] = find_calls(teacher, spans, annotations, source, rule)

    annotation, boxes = shown[found["annotation"]], found[[*EDGES, "confidence"]].to_numpy()
    whole = (boxes[:, :4] == limits[annotation]).all(axis=1) & np.isin(boxes[:, 4], [0, 1])
    boxes = _within(rounded(boxes), limits[annotation])
    boxes[whole, :4] = given[annotation[whole]]  # trusted or in doubt: exactly as it was drawn
    found[[*EDGES, "confidence"]] = boxes
    return found.assign(annotation=annotation), reason


def _by_published_rule(
    given: pd.DataFrame, spans: pd.DataFrame, source: Sources, teacher: Detector, rule: Rule
) -> Found:
    image, clips = teacher.metadata.spectrogram, make_clips(spans)
    human = cut(given, clips, image)
    views = [window for count in spans["frames"] for window in windows(count)]
    clips = clips[clips["clip"].isin(human["clip"])]
    proposals = propose(teacher, clips, source(clips), human, rule.conf)

    # Discarding a clip keeps it from training. Here it would only cost the other annotations their calls.
    outcomes = apply_rule(human, proposals, rule).outcomes
    replaced = human[outcomes["outcome"] == "replaced"]
    result = apply_rule(replaced, proposals, rule)
    found = result.boxes[[*EDGES, "confidence"]].to_numpy()
    origin = replaced["annotation"].to_numpy()[result.replaces]

    unfused = np.array(
        [views[clip].keeps(box) for clip, box in zip(result.boxes["clip"], found, strict=True)], bool
    )
    # An annotation whose calls only windows that do not own them have seen keeps those.
    unfused |= ~np.isin(origin, origin[unfused])
    calls, annotation = fuse(found[unfused], 0, recording=origin[unfused])
    recording = pd.factorize(given["recording"])[0][annotation]
    kept = survivors(in_mel(calls[:, :4]), calls[:, 4], rule.merge_iou, recording)
    calls, annotation = calls[kept], annotation[kept]
    calls = _within(calls, image.fill_band(given[EDGES].to_numpy(float))[annotation])

    reason = np.full(len(given), "outside_band", object)
    for outcome in ("no_teacher_box", "sticks_out", "replaced"):  # the best of its clips has the last word
        reason[outcomes.loc[outcomes["outcome"] == outcome, "annotation"]] = outcome
    table = pd.DataFrame(calls, columns=[*EDGES, "confidence"])
    return table.assign(annotation=annotation, doubtful=False), reason


def _within(calls: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Rounding must not take a call out of its annotation."""
    return np.column_stack([calls[:, :4].clip(limits[:, [0, 0, 2, 2]], limits[:, [1, 1, 3, 3]]), calls[:, 4]])
