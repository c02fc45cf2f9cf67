"""`callbox refine`: a user's bout table as one box per call, in recording time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.reading import read_annotations
from callbox.annotations.types import DOUBTFUL, REVIEW, Annotations
from callbox.annotations.unnamed import for_only_recording
from callbox.annotations.writing import write_annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Recording, open_recordings
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike, as_text, protect_inputs
from callbox.core.geometry import EDGES
from callbox.core.image import frame_count
from callbox.datasets.examples import read_examples
from callbox.datasets.limits import check_density
from callbox.inference.fusion import rounded
from callbox.labels.calls import Bouts
from callbox.labels.driver import find_calls
from callbox.labels.guide import make_guide
from callbox.labels.methods import Method
from callbox.labels.rule import Rule
from callbox.labels.teachers import default_method, open_teacher
from callbox.spectrograms.from_audio import Decoded
from callbox.spectrograms.zoom import MAX_CALL_S, MIN_CALL_S


@dataclass(frozen=True)
class Refined:
    """The result of `refine`."""

    boxes: pd.DataFrame
    """recording, the four edges and confidence, with the source annotation's label and annotation_id.

    A method that masks adds `review`, which is "doubtful" for the boxes that it would not train on.
    Examples are as they were drawn, with confidence 1.
    """
    unreplaced: pd.DataFrame
    """The annotations that got no box, as drawn, with their annotation_id and a reason."""
    notes: list[str]
    """What the reader left out of the annotations, or changed in them."""
    call_lengths: pd.DataFrame | None = None
    """From the guided method: each label, its call_length_s, the source of that (examples, given or
    estimated), and its count of examples."""


def refine(
    annotations: PathLike,
    audio: PathLike,
    model: PathLike | None = None,
    out: PathLike | None = None,
    *,
    examples: PathLike | None = None,
    call_length_s: float | None = None,
    method: Method | Literal["auto"] | None = None,
    rule: Rule | None = None,
    channel: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Refined:
    """Replace each annotation by the calls in it.

    Args:
        annotations: A Raven, Audacity, xeno-canto or CSV table, or a folder of them.
        audio: The folder of recordings, or the one recording.
        model: A splitter or a detector, as a model.onnx or model.pt. Default: the shipped splitter.
        out: A file or folder to write the calls to, in the annotations' format. The annotations that got
            no call go to NAME.unreplaced.csv beside it. Default: write nothing.
        examples: A table with a few calls of each label, or a folder of them. For the guided method.
        call_length_s: The usual length of a call, from 0.01 to 10, for the labels without examples.
            Default: the splitter estimates it for each.
        method: "guided", "consensus", "published", or "auto", which is guided for a splitter and consensus
            for a detector. Default: that of `rule` if there is one, and otherwise "auto".
        rule: The thresholds. Default: the published ones.
        channel: The channel to use, from 1. Default: a mix of all.
        columns: Headers that callbox does not know, as for `read_annotations`.
        where: The annotations to use, as for `read_annotations`.

    Returns:
        The calls, and the annotations that got none.

    Raises:
        CallboxError: If a table, a recording or the model cannot be used, or `out` would overwrite an input.
    """
    read = read_annotations(Path(annotations), columns=columns, where=where)
    inputs = [Path(path) for path in (annotations, examples, model) if path is not None]
    for target in [] if out is None else [Path(out), unreplaced_path(Path(out))]:
        protect_inputs(target, *inputs)
    chosen = None if method == "auto" else method or (rule.method if rule else None)
    teacher = open_teacher(None if model is None else Path(model), chosen)
    rule = (rule or Rule()).model_copy(update={"method": chosen or default_method(teacher)})
    _check_guidance(rule, examples, call_length_s)

    paths = (
        {as_text(Path(audio).name): Path(audio)} if Path(audio).is_file() else find_recordings(Path(audio))
    )
    if Path(annotations).is_file():
        read = for_only_recording(read, paths, paths)
    read, recordings = _with_audio(read, paths, channel)
    check_density(read.boxes)
    spans = pd.DataFrame({"recording": pd.array(list(recordings), dtype="str"), "row": 0})
    spans["frames"] = frame_count(np.array([recording.duration_s for recording in recordings.values()]))
    drawn = replace(read, boxes=read.boxes[:0], notes=[])
    if examples is not None:
        drawn, more = _with_audio(read_examples(Path(examples), columns, paths, recordings), paths, channel)
        recordings |= more

    names = pd.Index(list(recordings), dtype="str")
    given = read.boxes.rename(columns={"id": "annotation_id"}).drop(columns="confidence", errors="ignore")
    human, shown = (
        t.assign(number=names.get_indexer(pd.Index(t["recording"]))) for t in (given, drawn.boxes)
    )
    guide = make_guide(human, shown, list(recordings.values()), call_length_s)
    source = partial(Decoded, recordings=recordings, image=teacher.image)
    bouts = Bouts(given[EDGES].to_numpy(float), human["number"].to_numpy(), spans, source, lambda: guide)
    found, reason, lengths = find_calls(bouts, teacher, rule)

    called = np.isin(given.index, [*found.loc[~found["doubtful"], "annotation"], *guide.holders])
    reason[reason == "replaced"] = "merged"
    unreplaced = given.assign(reason=reason)[~called].reset_index(drop=True)
    # In a recording without bouts, examples would pass for all of its calls.
    kept = drawn.boxes.assign(annotation=guide.holders)[drawn.boxes["recording"].isin(read.mentioned)]
    boxes = _table(found, kept, given, rule)
    if out is not None:
        durations_s = {name: recording.duration_s for name, recording in recordings.items()}
        write_annotations(boxes, read.format, Path(out), recordings=read.mentioned, durations_s=durations_s)
        write_annotations(unreplaced, "csv", unreplaced_path(Path(out)))
    notes = [*read.notes, *(f"Examples: {note}" for note in drawn.notes)]
    if unused := sorted(set(drawn.boxes["label"][guide.examples.label < 0])):
        notes.append(
            f"Examples that guide no bout, since none has their label: {', '.join(map(repr, unused))}."
        )
    if len(kept) < len(drawn.boxes):
        notes.append(
            f"Examples not written, from recordings without bouts: {len(drawn.boxes) - len(kept):,}."
        )
    return Refined(boxes, unreplaced, notes, lengths)


def unreplaced_path(out: Path) -> Path:
    """Beside the output and never in it, where it would be read as calls."""
    out = out.resolve()
    return out.with_name(f"{out.stem}.unreplaced.csv")


def _check_guidance(rule: Rule, examples: PathLike | None, call_length_s: float | None) -> None:
    if rule.method != "guided" and (examples is not None or call_length_s is not None):
        raise CallboxError(f"Examples and a call length are for the method guided, and this is {rule.method}")
    if call_length_s is not None and not MIN_CALL_S <= call_length_s <= MAX_CALL_S:
        raise CallboxError(
            f"The call length is {call_length_s:g} s, and must be from {MIN_CALL_S} to {MAX_CALL_S}"
        )


def _with_audio(
    read: Annotations, paths: Mapping[str, Path], channel: int | None
) -> tuple[Annotations, dict[str, Recording]]:
    """The located boxes, and their recordings. No other recording is opened."""
    read = locate(read, dict.fromkeys(paths, math.inf))
    recordings = open_recordings(
        {name: paths[name] for name in sorted(set(read.boxes["recording"]))}, channel
    )
    durations_s = {name: recording.duration_s for name, recording in recordings.items()}
    return locate(read, dict.fromkeys(read.mentioned, math.inf) | durations_s), recordings


def _table(found: pd.DataFrame, examples: pd.DataFrame, given: pd.DataFrame, rule: Rule) -> pd.DataFrame:
    """In each recording the doubtful boxes, the least confident first, and then the calls by time."""
    calls = rounded(found[[*EDGES, "confidence"]].to_numpy())
    limits = given[EDGES].to_numpy(float)[found["annotation"]]
    # Rounding must not take a call out of its annotation, nor alter an annotation that stays as it is.
    inside = np.fmin(np.fmax(calls[:, :4], limits[:, [0, 0, 2, 2]]), limits[:, [1, 1, 3, 3]])
    calls[:, :4] = np.where(found[["unchanged"]], limits, inside)
    boxes = found.join(given[["recording", "label", "annotation_id"]], on="annotation")
    boxes[[*EDGES, "confidence"]] = calls
    examples = examples.join(given["annotation_id"], on="annotation").fillna({"annotation_id": ""})
    boxes = pd.concat([boxes, examples.assign(confidence=1.0, doubtful=False)])
    boxes = boxes.assign(turn=boxes["confidence"].where(boxes["doubtful"], np.inf))
    boxes = boxes.sort_values(["recording", "turn", "start_s"], ignore_index=True)
    table = boxes[["recording", *EDGES, "label", "confidence", "annotation_id"]]
    if rule.masks:
        table[REVIEW] = pd.array(np.where(boxes["doubtful"], DOUBTFUL, ""), dtype="str")
    return table
