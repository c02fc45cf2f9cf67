"""`callbox refine`: a user's bout table as one box per call, in recording time."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations import locate, read_annotations, write_annotations
from callbox.audio import Recording, find_recordings, open_recordings
from callbox.clips import cut, make_clips
from callbox.detector import Detector
from callbox.files import protect_inputs
from callbox.fusion import fuse, windows
from callbox.geometry import EDGES, in_mel, survivors
from callbox.image import Image, frame_count
from callbox.parallel import cores
from callbox.proposals import propose
from callbox.rule import Rule, apply_rule
from callbox.spectrogram import block_edges, spectrogram_blocks

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Refined:
    boxes: pd.DataFrame
    """recording, the four edges and confidence, with the source annotation's label and annotation_id."""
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
    source, rule = Path(annotations), rule or Rule()
    read = read_annotations(source, columns=columns, where=where)
    if out is not None:
        for target in (Path(out), unreplaced_path(Path(out))):
            protect_inputs(target, source, Path(model))
    teacher = Detector.open(Path(model))
    paths = find_recordings(Path(audio))
    read = locate(read, dict.fromkeys(paths, math.inf))
    recordings = open_recordings(
        {name: paths[name] for name in sorted(set(read.boxes["recording"]))}, channel
    )
    durations_s = {name: recording.duration_s for name, recording in recordings.items()}
    read = locate(read, dict.fromkeys(read.mentioned, math.inf) | durations_s)

    drawn = read.boxes.rename(columns={"id": "annotation_id"}).drop(columns="confidence", errors="ignore")
    calls, annotation, reason = _refine(drawn, recordings, teacher, rule)
    boxes = drawn.take(annotation)[["recording", "label", "annotation_id"]].reset_index(drop=True)
    boxes[[*EDGES, "confidence"]] = calls
    boxes = boxes[["recording", *EDGES, "label", "confidence", "annotation_id"]]
    boxes = boxes.sort_values(["recording", "start_s"], kind="stable", ignore_index=True)
    unreplaced = drawn.assign(reason=reason).drop(index=pd.Index(annotation).unique()).reset_index(drop=True)
    if out is not None:
        write_annotations(boxes, read.format, Path(out), recordings=read.mentioned, durations_s=durations_s)
        write_annotations(unreplaced, "csv", unreplaced_path(Path(out)))
    return Refined(boxes, unreplaced, read.notes)


def unreplaced_path(out: Path) -> Path:
    """Beside the output and never in it, where it would be read as calls."""
    out = out.resolve()
    return out.with_name(f"{out.stem}.unreplaced.csv")


def _refine(
    drawn: pd.DataFrame, recordings: Mapping[str, Recording], teacher: Detector, rule: Rule
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The calls, the annotation of each, and for each annotation why it would have none."""
    image = teacher.card.spectrogram
    frames = frame_count(np.array([recording.duration_s for recording in recordings.values()]))
    spans = pd.DataFrame(
        {"recording": pd.array(list(recordings), dtype="str"), "start_s": 0.0, "row": 0, "frames": frames}
    )
    clips = make_clips(spans)
    human = cut(drawn, clips, image)
    views = [window for count in frames for window in windows(count)]
    clips = clips[clips["clip"].isin(human["clip"])]
    proposals = propose(teacher, clips, _clip_frames(clips, recordings, image), human, rule.conf)

    # Discarding a clip keeps it from training. Here it would only cost the other annotations their calls.
    outcomes = apply_rule(human, proposals, rule).outcomes
    replaced = human[outcomes["outcome"] == "replaced"]
    result = apply_rule(replaced, proposals, rule)
    found = result.boxes[[*EDGES, "confidence"]].to_numpy()
    source = replaced["annotation"].to_numpy()[result.replaces]

    owned = np.array(
        [views[clip].owns(box) for clip, box in zip(result.boxes["clip"], found, strict=True)], bool
    )
    # An annotation whose calls only windows that do not own them have seen keeps those.
    owned |= ~np.isin(source, source[owned])
    calls, annotation = fuse(found[owned], 0, recording=source[owned])
    recording = pd.factorize(drawn["recording"])[0][annotation]
    kept = survivors(in_mel(calls[:, :4]), calls[:, 4], rule.merge_iou, recording)
    calls, annotation = calls[kept], annotation[kept]
    # Fusion's rounding must not take a call out of its annotation.
    limits = image.fill_band(drawn[EDGES].to_numpy(float))[annotation]
    calls[:, :4] = calls[:, :4].clip(limits[:, [0, 0, 2, 2]], limits[:, [1, 1, 3, 3]])

    reason = np.full(len(drawn), "outside_band", object)
    for outcome in ("no_teacher_box", "sticks_out", "replaced"):  # the best of its clips has the last word
        reason[outcomes.loc[outcomes["outcome"] == outcome, "annotation"]] = outcome
    reason[reason == "replaced"] = "merged"
    return calls, annotation, reason


def _clip_frames(
    clips: pd.DataFrame, recordings: Mapping[str, Recording], image: Image
) -> Iterator[np.ndarray]:
    """Only the minutes that hold a clip are decoded: their noise floor needs them whole."""
    for name, own in clips.groupby("recording", sort=False):
        recording = recordings[str(name)]
        edges = block_edges(int(frame_count(recording.duration_s)))
        first, stop = own["row"].to_numpy(), (own["row"] + own["frames"]).to_numpy()
        first_block, last_block = edges.searchsorted(first, "right") - 1, edges.searchsorted(stop) - 1
        wanted = np.union1d(first_block, last_block).tolist()
        blocks = zip(wanted, spectrogram_blocks(recording, image, cores(), wanted), strict=True)
        held: dict[int, np.ndarray] = {}
        for a, b, i, j in zip(first, stop, first_block, last_block, strict=True):
            held = {block: levels for block, levels in held.items() if block >= i}
            while j not in held:
                held.update([next(blocks)])
            yield np.concatenate([held[k][max(a - edges[k], 0) : b - edges[k]] for k in range(i, j + 1)])
