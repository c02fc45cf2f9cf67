"""Giving annotations the names of their recordings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from callbox.annotations.lookup import match_mentions
from callbox.annotations.names import split_name
from callbox.annotations.reading import read_into
from callbox.annotations.review import NO_CALLS
from callbox.annotations.sequences import Sound
from callbox.annotations.types import ROUNDING_S, Annotations, Mention, Report


def read_located(
    path: str | Path,
    durations_s: Mapping[str, float],
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
    sounds: Mapping[str, Sound] | None = None,
    cut: Collection[str] = (),
    without: Collection[str] = NO_CALLS,
) -> Annotations:
    """`read_annotations`, then `locate`, with the problems of both in one error."""
    report = Report()
    annotations = read_into(report, path, columns or {}, where or {}, without, sounds)
    report.counts.clear()
    return _located(annotations, durations_s, report, cut)


def locate(
    annotations: Annotations, durations_s: Mapping[str, float], cut: Collection[str] = ()
) -> Annotations:
    """Name each recording by its key in `durations_s`, and check that its boxes fit in it.

    The keys are POSIX paths below the audio folder. An unknown duration is infinite. Boxes may reach
    past the end of a recording that is `cut`.
    """
    return _located(annotations, durations_s, Report(), cut)


def align(a: Annotations, b: Annotations) -> tuple[Annotations, Annotations]:
    """Give both sides one name for each recording that they share. Other names stay as they are."""
    # The side with the audio files' own names lends them to the other.
    if _share_of_audio_names(b) > _share_of_audio_names(a):
        b, a = align(b, a)
        return a, b
    report = Report()
    b = _renamed(b, a.mentioned, report, must_match=False)
    report.raise_problems()
    return a, replace(b, notes=b.notes + report.notes())


def unread_recordings(annotations: Annotations, recordings: Sequence[str]) -> dict[str, str | None]:
    """For each file that could not be read, the recording that it is named after, if any."""
    mentions = [
        Mention(file, file, 0, str(PurePosixPath(file).with_suffix(".txt"))) for file in annotations.unread
    ]
    matches = match_mentions(mentions, recordings, annotations.root) if mentions else []
    return {file: match.recording for file, match in zip(annotations.unread, matches, strict=True)}


def _share_of_audio_names(annotations: Annotations) -> float:
    names = [split_name(name) for name in annotations.mentioned]
    return sum(bool(name.extension) and not name.absolute for name in names) / max(len(names), 1)


def _located(
    annotations: Annotations, durations_s: Mapping[str, float], report: Report, cut: Collection[str]
) -> Annotations:
    annotations = _renamed(annotations, list(durations_s), report, must_match=True)
    boxes = annotations.boxes
    codes, names = pd.factorize(boxes["recording"])
    length = np.array([durations_s[name] for name in names], dtype=float)[codes]
    start, end = boxes["start_s"].to_numpy(), boxes["end_s"].to_numpy()

    def describe(i: int) -> tuple[str, int, str]:
        text = f"the box ends at {end[i]:.3f} s, past the end of {names[codes[i]]} ({length[i]:.3f} s)"
        return boxes["table"].iloc[i], int(boxes["row"].iloc[i]), text

    is_cut = names.isin(list(cut))[codes]
    report.problems_at((end > length + ROUNDING_S) & ~is_cut, describe)
    report.raise_problems()
    inside = start < length
    report.count("Boxes trimmed to the end of their audio", (inside & (end > length + 1e-6)).sum())
    report.count(
        "Boxes left out that lie within 0.1 s after the end of their audio", (~inside & ~is_cut).sum()
    )
    report.count("Boxes left out that lie in the missing end of a cut recording", (~inside & is_cut).sum())
    boxes = boxes.assign(end_s=np.minimum(end, length))[inside].reset_index(drop=True)
    return replace(annotations, boxes=boxes, notes=annotations.notes + report.notes())


def _renamed(
    annotations: Annotations, recordings: Sequence[str], report: Report, *, must_match: bool
) -> Annotations:
    """With `must_match`, a name without a recording is a problem and loses its boxes."""
    boxes = annotations.boxes
    pair = boxes.groupby(["table", "recording"], sort=False).ngroup().to_numpy()
    firsts = boxes.take(np.unique(pair, return_index=True)[1])
    pairs = list(zip(firsts["table"].tolist(), firsts["recording"].tolist(), strict=True))

    # Annotations that a caller has built or edited have names that no table mentioned.
    wanted = set(annotations.mentioned)
    mentions = {(m.table, m.recording): m for m in reversed(annotations.mentions) if m.recording in wanted}
    for (table, name), row in zip(pairs, firsts["row"].tolist(), strict=True):
        mentions.setdefault((table, name), Mention(name, table, row, name))
    for name in sorted(wanted - {name for _, name in mentions}):
        mentions["", name] = Mention(name, "", 0, name)

    renamed = {}
    matches = match_mentions(list(mentions.values()), recordings, annotations.root)
    for (key, mention), match in zip(mentions.items(), matches, strict=True):
        if match.recording is not None:
            renamed[key] = mention._replace(
                recording=match.recording, written=match.recording, optional=False, upload=""
            )
            report.count("Recordings matched by name although their folders differ", match.folders_differ)
        elif not must_match and not match.ambiguous:
            renamed[key] = mention
        elif mention.optional and not match.ambiguous:
            report.count("Empty tables that are named after no recording", 1)
        else:
            subject = repr(mention.written) if mention.written != mention.table else "the table's name"
            report.problem(mention.table, mention.row, f"{subject} {match.problem}")
    names = pd.array([renamed[key].recording if key in renamed else None for key in pairs], dtype="str")
    boxes = boxes.assign(recording=names.take(pair))
    return replace(
        annotations,
        boxes=boxes.dropna(subset="recording") if names.isna().any() else boxes,
        mentioned=tuple(sorted({mention.recording for mention in renamed.values()})),
        mentions=tuple(renamed.values()),
    )
