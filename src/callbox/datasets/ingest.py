"""A dataset's audio and annotations, checked against each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.folder import UNREPLACED
from callbox.annotations.locating import locate, read_located, unread_recordings
from callbox.annotations.review import confidences, states, vouched_for
from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW, Annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import open_recordings
from callbox.core.errors import CallboxError, raise_problems
from callbox.core.geometry import EDGES
from callbox.core.image import Image
from callbox.datasets.channels import recording_channels
from callbox.datasets.corrected import corrected_bouts, corrected_calls
from callbox.datasets.corrections import overruled, read_reviewed, refuse_bouts_with_calls
from callbox.datasets.examples import read_examples
from callbox.datasets.limits import check_density
from callbox.datasets.settings import Dataset
from callbox.datasets.tables import COLUMNS


@dataclass(frozen=True)
class Ingested:
    recordings: pd.DataFrame
    """recording, duration_s and channel (0 for a mix) of those whose content is known: labelled or silent."""
    annotations: pd.DataFrame
    """At level call, those that a model made have a confidence. Without any there is no such column."""
    doubts: pd.DataFrame
    """Boxes that are neither calls nor background."""
    decisions: pd.DataFrame
    """At level bout, what a person decided about the calls in them."""
    reviewed: Annotations | None
    """The corrections, as they were read."""
    truth: pd.DataFrame
    """The true call boxes inside the bouts, where someone has drawn them."""
    examples: pd.DataFrame
    notes: list[str]


def dataset_parts(folder: Path) -> tuple[Path, Path | None, Path | None, Path | None]:
    """The audio, annotations, true calls and examples of a dataset in a project."""
    tables, truth, examples = (
        folder / part if (folder / part).exists() else None for part in ("annotations", "truth", "examples")
    )
    return folder / "audio", tables, truth, examples


def _refuse_unread(read: Annotations, recordings: list[str], tables: Path) -> None:
    """A file that is named after a recording with a table of its own hides no unlisted one's birds."""
    named = unread_recordings(read, recordings)
    raise_problems(
        f"{tables} has files that callbox cannot read, so recordings without a table are not known to be "
        "silent. Export them as tables, or move them away",
        [file for file, recording in named.items() if recording not in read.mentioned],
    )


def _marked(read: Annotations, heard: np.ndarray, dataset: Dataset, notes: list[str]) -> pd.DataFrame:
    """The boxes that are not rejected, with `doubtful`, and with a confidence for a model's calls."""
    boxes, state = read.boxes[COLUMNS].assign(confidence=np.nan), states(read.boxes)
    boxes["doubtful"] = state == DOUBTFUL
    if dataset.level == "call":
        boxes["doubtful"] |= read.boxes["table"].str.endswith(UNREPLACED)
        boxes["confidence"] = confidences(read.boxes).fillna(1.0).mask(vouched_for(read))
    if rejected := (state == REJECTED).sum():
        notes.append(f"Boxes left out that are marked as {REJECTED}: {rejected:,}.")
    return boxes[heard & (state != REJECTED)].reset_index(drop=True)


def ingest(
    dataset: Dataset,
    audio: Path,
    tables: Path | None,
    truth: Path | None,
    examples: Path | None = None,
    reviewed: Path | None = None,
) -> Ingested:
    opened = open_recordings(find_recordings(audio), dataset.channel)
    durations_s = {name: recording.duration_s for name, recording in opened.items()}
    cut = [name for name, recording in opened.items() if recording.cut]
    known, notes = (
        list(opened),
        [remarks for recording in opened.values() if (remarks := recording.remarks())],
    )
    channels = dict.fromkeys(opened, dataset.channel or 0)
    if tables is None:
        if dataset.level != "background":
            raise CallboxError(f"{audio} comes without annotations, which level {dataset.level} needs")
        boxes = (
            pd.DataFrame(columns=COLUMNS)
            .astype({**dict.fromkeys(COLUMNS, "str"), **dict.fromkeys(EDGES, float)})
            .assign(doubtful=False, confidence=np.nan)
        )
    else:
        read = read_located(
            tables,
            durations_s,
            columns=dataset.columns,
            where=dataset.where,
            sounds=opened,
            cut=cut,
            without=(),
        )
        check_density(read.boxes)
        refuse_bouts_with_calls(read.boxes, tables)
        channels, heard = recording_channels(read.boxes, opened, dataset.channel)
        boxes = _marked(read, heard, dataset, notes)
        notes += read.notes
        if not heard.all():
            notes.append(
                f"Boxes left out that are on another channel than {dataset.channel}: {(~heard).sum():,}."
            )
        if dataset.unlisted_silent and set(opened) - set(read.mentioned):
            _refuse_unread(read, list(opened), tables)
        if dataset.level == "background" and (count := (~boxes["doubtful"]).sum()):
            raise CallboxError(f"{tables} holds {count:,} boxes, but level background means no birds")
        if not dataset.unlisted_silent:
            known = sorted(set(read.mentioned))
        if not known:
            raise CallboxError(f"{tables} names none of the recordings in {audio}")
        if unlisted := sorted(set(opened) - set(known)):
            notes.append(
                f"{len(unlisted):,} recordings that no table mentions are left out, such as {unlisted[0]}. "
                "If they hold no birds, set unlisted_silent (--unlisted-silent)."
            )
    if dataset.level == "call" and (time_only := Image().is_time_only(boxes[EDGES].to_numpy()).sum()):
        notes.append(
            f"{time_only:,} boxes have no frequencies, or span the whole band. Level bout would refine them."
        )
    recordings = pd.DataFrame(
        {
            "recording": known,
            "duration_s": [durations_s[name] for name in known],
            "channel": [channels[name] for name in known],
        }
    )
    corrections, decided = None, boxes[:0]
    if reviewed is not None:
        if dataset.level == "background":
            raise CallboxError(f"{reviewed}: corrections go with level bout or call, not background")
        corrections = read_reviewed(reviewed, opened)
        rows = corrections.boxes
        used = rows["recording"].isin(known) & recording_channels(rows, opened, dataset.channel)[1]
        if not used.all():
            notes.append(f"Reviewed boxes left out, of recordings or channels not in use: {(~used).sum():,}.")
        correct = corrected_calls if dataset.level == "call" else corrected_bouts
        boxes, decided = correct(boxes, rows[used])
        counts = (f"{(decided[REVIEW] == state).sum():,} {state}" for state in (ACCEPTED, REJECTED, DOUBTFUL))
        notes += [
            f"Corrections: {', '.join(counts)}.",
            *(f"Corrections: {note}" for note in corrections.notes),
        ]
        if unmarked := (rows[REVIEW] == "").sum():
            notes.append(
                f"Corrections: {unmarked:,} unmarked calls are a model's, and change nothing. "
                f"Mark those that you checked as {ACCEPTED}."
            )
        decided = decided if dataset.level == "bout" else decided[:0]
    doubts, boxes = boxes.loc[boxes["doubtful"], COLUMNS], boxes[~boxes["doubtful"]].reset_index(drop=True)
    if len(doubts):
        notes.append(f"{len(doubts):,} doubtful boxes are masked: they teach neither calls nor background.")
    if made := boxes["confidence"].count():
        notes.append(
            f"{made:,} boxes count as a model's: they train, but do not validate or score. "
            "Accept them with `callbox review`. If a person gave their confidences, use --column confidence="
        )
    boxes = boxes[[*COLUMNS, *(["confidence"] if made else [])]]
    true_calls = boxes[COLUMNS][:0]
    if truth is not None:
        if dataset.level != "bout":
            raise CallboxError(f"{truth}: true call boxes go with level bout, not {dataset.level}")
        read = read_located(truth, durations_s, sounds=opened, cut=cut)
        check_density(read.boxes)
        if REVIEW in read.boxes and not (drawn := vouched_for(read)).all():
            first = read.boxes[~drawn].iloc[0]
            raise CallboxError(
                f"{first['table']}, row {first['row']}: a model made this box and nobody accepted it, so "
                "it is no true call. For a table that is partly checked, use --reviewed"
            )
        true_calls = read.boxes[COLUMNS]
        unknown = sorted(set(boxes["recording"]) - set(read.mentioned))
        raise_problems(f"{truth} must cover every recording with bouts, and lacks", unknown)
        notes += [f"True calls: {note}" for note in read.notes]
    example_calls = true_calls[:0]
    if examples is not None:
        if dataset.level != "bout":
            raise CallboxError(f"{examples}: examples go with level bout, not {dataset.level}")
        read = locate(
            read_examples(examples, dataset.columns, opened, set(boxes["recording"])), durations_s, cut
        )
        example_calls = read.boxes[COLUMNS]
        notes += [f"{len(example_calls):,} examples.", *(f"Examples: {note}" for note in read.notes)]
    if len(decided):
        accepted = decided[decided[REVIEW] == ACCEPTED].assign(id="")[COLUMNS]
        example_calls = pd.concat([example_calls[~overruled(example_calls, decided)[0]], accepted])
    hours = recordings["duration_s"].sum() / 3600
    size = f"{len(known):,} recordings ({hours:.2f} h), {len(boxes):,} boxes."
    return Ingested(
        recordings, boxes, doubts, decided, corrections, true_calls, example_calls, [size, *notes]
    )
