"""`callbox refine`: a user's bout table as one box per call, in recording time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from callbox.annotations.folder import UNREPLACED
from callbox.annotations.output import Output
from callbox.annotations.own_columns import free_name, unmeasured
from callbox.annotations.reading import read_annotations
from callbox.annotations.review import states
from callbox.annotations.types import ACCEPTED, CHANNEL, DOUBTFUL, FILE_START, REVIEW, Annotations
from callbox.annotations.unnamed import for_only_recording
from callbox.annotations.writing import carried_over, check_fits_one_table
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Unopened
from callbox.commands.refine_audio import Tracks, with_audio
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike, as_text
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

_ADDED = ("annotation_id", "confidence", "reason", "number")  # to the annotations or their calls


@dataclass(frozen=True)
class Refined:
    """The result of `refine`."""

    boxes: pd.DataFrame
    """recording, the four edges and confidence, with the source annotation's label, annotation_id,
    channel and own columns.

    `review` is empty for a call, and "doubtful" for a weak box. An annotation without a call stays as it
    was drawn, doubtful and with confidence 0. Examples are as they were drawn, accepted and with
    confidence 1.
    """
    unreplaced: pd.DataFrame
    """The annotations that got no call, as drawn, with their annotation_id and a reason."""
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
    format: str | None = None,
    overwrite: bool = False,
) -> Refined:
    """Replace each annotation by the calls in it.

    Args:
        annotations: A Raven, Audacity, xeno-canto or CSV table, or a folder of them.
        audio: The folder of recordings, or the one recording.
        model: A splitter or a detector, as a model.onnx or model.pt. Default: the shipped splitter.
        out: A file or folder to write the calls to. The annotations that got no call go to
            NAME.unreplaced.csv beside it. Default: write nothing.
        examples: A table with a few calls of each label, or a folder of them. For the guided method.
        call_length_s: The usual length of a call, from 0.01 to 10, for the labels without examples.
            Default: the splitter estimates it for each.
        method: "guided", "consensus", "published", or "auto", which is guided for a splitter and consensus
            for a detector. Default: that of `rule` if there is one, and otherwise "auto".
        rule: The thresholds. Default: the published ones.
        channel: The channel to use, from 1. Default: each annotation's own, or else a mix of all.
        columns: Headers that callbox does not know, as for `read_annotations`.
        where: The annotations to use, as for `read_annotations`.
        format: "csv", "raven", "audacity" or "json". Default: by the suffix of `out`, else the annotations'.
        overwrite: Also replace files that callbox did not write, or that have been edited since.

    Returns:
        The calls, and the annotations that got none.

    Raises:
        CallboxError: If a table, a recording or the model cannot be used, or `out` may not be written.
    """
    inputs = [path for path in (annotations, examples, model) if path is not None]
    inputs += [audio] * Path(audio).is_file()
    output = None if out is None else Output(out, inputs, overwrite)
    rest = output and Output(output.beside(UNREPLACED), inputs, overwrite)
    paths = (
        {as_text(Path(audio).name): Path(audio)} if Path(audio).is_file() else find_recordings(Path(audio))
    )
    files = Unopened(paths)
    read = read_annotations(Path(annotations), columns=columns, where=where, doubtful=True, sounds=files)
    chosen = None if method == "auto" else method or (rule.method if rule else None)
    teacher = open_teacher(None if model is None else Path(model), chosen)
    rule = (rule or Rule()).model_copy(update={"method": chosen or default_method(teacher)})
    _check_guidance(rule, examples, call_length_s)

    if Path(annotations).is_file():
        read = for_only_recording(read, paths, paths)
    read = with_audio(read, files)
    check_density(read.boxes)
    format = output.format(format, read.format) if output else read.format
    if output:
        output.check(read.mentioned, format)
        check_fits_one_table(1 if output.is_folder else read.boxes["recording"].nunique(), format)
    every, carried = _given(read, channel)
    given = every[states(every) != DOUBTFUL]
    tracks = Tracks(files, channel)
    human = given.assign(number=tracks.add(given))
    spans = pd.DataFrame({"recording": pd.array(list(tracks.recordings()), dtype="str"), "row": 0})
    spans["frames"] = frame_count(np.array([track.duration_s for track in tracks.recordings().values()]))
    drawn = replace(read, boxes=read.boxes[:0], notes=[])
    if examples is not None:
        drawn = with_audio(read_examples(Path(examples), columns, files, set(given["recording"])), files)
    shown = drawn.boxes.assign(number=tracks.add(drawn.boxes))

    recordings = tracks.recordings()
    guide = make_guide(human, shown, list(recordings.values()), call_length_s)
    source = partial(Decoded, recordings=recordings, image=teacher.image)
    bouts = Bouts(given[EDGES].to_numpy(float), human["number"].to_numpy(), spans, source, lambda: guide)
    found, reason, lengths = find_calls(bouts, teacher, rule)

    called = np.isin(every.index, [*found.loc[~found["doubtful"], "annotation"], *guide.holders])
    reason[reason == "replaced"] = "merged"
    unreplaced = every.assign(reason=[*reason, *[DOUBTFUL] * (len(every) - len(given))])[~called]
    found = _with_unreplaced(found, unreplaced)
    unreplaced = unreplaced.drop(columns=REVIEW, errors="ignore").reset_index(drop=True)
    # In a recording without bouts, examples would pass for all of its calls.
    kept = drawn.boxes.assign(annotation=guide.holders)[drawn.boxes["recording"].isin(read.mentioned)]
    boxes = _table(found, kept, every, carried)
    notes = [*read.notes, *(f"Examples: {note}" for note in drawn.notes)]
    notes += filter(None, (recording.remarks() for recording in files.opened.values()))
    if output and rest:
        durations_s = {name: recording.duration_s for name, recording in files.opened.items()}
        calls, lost = carried_over(boxes, read.format, format, carried)
        notes += lost
        output.write(calls, format, read.mentioned, durations_s, paths)
        rest.write(carried_over(unreplaced, read.format, "csv", carried)[0], "csv")
    if unused := sorted(set(drawn.boxes["label"][guide.examples.label < 0])):
        notes.append(
            f"Examples that guide no bout, since none has their label: {', '.join(map(repr, unused))}."
        )
    if len(kept) < len(drawn.boxes):
        notes.append(
            f"Examples not written, from recordings without bouts: {len(drawn.boxes) - len(kept):,}."
        )
    return Refined(boxes, unreplaced, notes, lengths)


def unreplaced_path(out: PathLike) -> Path:
    return Output(out, overwrite=True).beside(UNREPLACED)


def _check_guidance(rule: Rule, examples: PathLike | None, call_length_s: float | None) -> None:
    if rule.method != "guided" and (examples is not None or call_length_s is not None):
        raise CallboxError(f"Examples and a call length are for the method guided, and this is {rule.method}")
    if call_length_s is not None and not MIN_CALL_S <= call_length_s <= MAX_CALL_S:
        raise CallboxError(
            f"The call length is {call_length_s:g} s, and must be from {MIN_CALL_S} to {MAX_CALL_S}"
        )


def _given(read: Annotations, channel: int | None) -> tuple[pd.DataFrame, list[str]]:
    """The annotations, the doubtful ones last, and those of their columns that their calls take on."""
    own = [*read.own, *(["confidence"] if "confidence" in read.boxes else [])]
    names = {name: free_name(name, {*own, *_ADDED}) if name in _ADDED else name for name in own}
    given = read.boxes.rename(columns=names | {"id": "annotation_id"})
    given = given.take(np.argsort(states(given) == DOUBTFUL, kind="stable")).reset_index(drop=True)
    if channel:
        given[CHANNEL] = channel
    carried = unmeasured(names.values()) if read.format == "raven" else names.values()
    return given, [*(name for name in (CHANNEL, FILE_START) if name in given), *carried]


def _with_unreplaced(found: pd.DataFrame, unreplaced: pd.DataFrame) -> pd.DataFrame:
    """An annotation that vanished from the table would train as background."""
    whole = found["doubtful"] & found["unchanged"]
    lost = unreplaced.loc[~unreplaced.index.isin(found.loc[whole, "annotation"]), EDGES]
    lost = lost.assign(confidence=0.0, annotation=lost.index, doubtful=True, unchanged=True)
    return pd.concat([found, lost], ignore_index=True)


def _table(
    found: pd.DataFrame, examples: pd.DataFrame, given: pd.DataFrame, carried: list[str]
) -> pd.DataFrame:
    """In each recording the doubtful boxes, the least confident first, and then the calls by time."""
    calls = rounded(found[[*EDGES, "confidence"]].to_numpy())
    limits = given[EDGES].to_numpy(float)[found["annotation"]]
    # Rounding must not take a call out of its annotation, nor alter an annotation that stays as it is.
    inside = np.fmin(np.fmax(calls[:, :4], limits[:, [0, 0, 2, 2]]), limits[:, [1, 1, 3, 3]])
    calls[:, :4] = np.where(found[["unchanged"]], limits, inside)
    boxes = found.join(given[["recording", "label", "annotation_id"]], on="annotation")
    boxes[[*EDGES, "confidence"]] = calls
    drawn = examples[["recording", *EDGES, "label", "annotation"]].join(
        given["annotation_id"], on="annotation"
    )
    drawn = drawn.fillna({"annotation_id": ""}).assign(confidence=1.0, doubtful=False, example=drawn.index)
    boxes = pd.concat([boxes, drawn])
    boxes = boxes.assign(turn=boxes["confidence"].where(boxes["doubtful"], np.inf))
    boxes = boxes.sort_values(["recording", "turn", "start_s"], ignore_index=True)
    table = boxes[["recording", *EDGES, "label", "confidence", "annotation_id"]]
    marks = np.select([boxes["doubtful"], boxes["example"].notna()], [DOUBTFUL, ACCEPTED], "")
    table[REVIEW] = pd.array(marks, dtype="str")
    inherited = given[carried].reindex(boxes["annotation"]).reset_index(drop=True)
    # An example keeps what it has of its own, and one outside all bouts has nothing to inherit.
    for name in set(carried) & set(examples.columns) - {FILE_START}:
        inherited[name] = boxes["example"].map(examples[name]).combine_first(inherited[name])
    if FILE_START in carried:
        starts_s = given.groupby("recording")[FILE_START].first()
        inherited[FILE_START] = inherited[FILE_START].fillna(boxes["recording"].map(starts_s))
    return table.join(inherited)
