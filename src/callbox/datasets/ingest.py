"""A dataset's audio and annotations, checked against each other."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from callbox.annotations.locating import locate, read_located, unread_recordings
from callbox.annotations.types import Annotations
from callbox.audio.folder import find_recordings
from callbox.audio.recording import open_recordings
from callbox.core.errors import CallboxError, raise_problems
from callbox.core.geometry import EDGES
from callbox.core.image import Image
from callbox.datasets.channels import recording_channels
from callbox.datasets.examples import read_examples
from callbox.datasets.limits import check_density
from callbox.datasets.settings import Dataset

COLUMNS = ["recording", *EDGES, "label", "id"]


@dataclass(frozen=True)
class Ingested:
    recordings: pd.DataFrame
    """recording, duration_s and channel (0 for a mix) of those whose content is known: labelled or silent."""
    annotations: pd.DataFrame
    truth: pd.DataFrame
    """The true call boxes inside the bouts, where someone has drawn them."""
    examples: pd.DataFrame
    notes: list[str]


def _refuse_unread(read: Annotations, recordings: list[str], tables: Path) -> None:
    """A file that is named after a recording with a table of its own hides no unlisted one's birds."""
    named = unread_recordings(read, recordings)
    raise_problems(
        f"{tables} has files that callbox cannot read, so recordings without a table are not known to be "
        "silent. Export them as tables, or move them away",
        [file for file, recording in named.items() if recording not in read.mentioned],
    )


def ingest(
    dataset: Dataset, audio: Path, tables: Path | None, truth: Path | None, examples: Path | None = None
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
        boxes = pd.DataFrame(columns=COLUMNS).astype(
            {**dict.fromkeys(COLUMNS, "str"), **dict.fromkeys(EDGES, float)}
        )
    else:
        read = read_located(
            tables, durations_s, columns=dataset.columns, where=dataset.where, sounds=opened, cut=cut
        )
        check_density(read.boxes)
        channels, heard = recording_channels(read.boxes, opened, dataset.channel)
        boxes = read.boxes.loc[heard, COLUMNS].reset_index(drop=True)
        notes += read.notes
        if not heard.all():
            notes.append(
                f"Boxes left out that are on another channel than {dataset.channel}: {(~heard).sum():,}."
            )
        if dataset.unlisted_silent and set(opened) - set(read.mentioned):
            _refuse_unread(read, list(opened), tables)
        if dataset.level == "background" and len(boxes):
            raise CallboxError(f"{tables} holds {len(boxes):,} boxes, but level background means no birds")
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
    true_calls = boxes[:0]
    if truth is not None:
        if dataset.level != "bout":
            raise CallboxError(f"{truth}: true call boxes go with level bout, not {dataset.level}")
        read = read_located(truth, durations_s, sounds=opened, cut=cut)
        check_density(read.boxes)
        true_calls = read.boxes[COLUMNS]
        unknown = sorted(set(boxes["recording"]) - set(read.mentioned))
        raise_problems(f"{truth} must cover every recording with bouts, and lacks", unknown)
        notes += [f"True calls: {note}" for note in read.notes]
    example_calls = boxes[:0]
    if examples is not None:
        if dataset.level != "bout":
            raise CallboxError(f"{examples}: examples go with level bout, not {dataset.level}")
        read = locate(
            read_examples(examples, dataset.columns, opened, set(boxes["recording"])), durations_s, cut
        )
        example_calls = read.boxes[COLUMNS]
        notes += [f"{len(example_calls):,} examples.", *(f"Examples: {note}" for note in read.notes)]
    hours = recordings["duration_s"].sum() / 3600
    size = f"{len(known):,} recordings ({hours:.2f} h), {len(boxes):,} boxes."
    return Ingested(recordings, boxes, true_calls, example_calls, [size, *notes])
