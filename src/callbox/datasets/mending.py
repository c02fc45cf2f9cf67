"""Making a fetched dataset fit to ingest. Its user cannot edit it: the next download would undo that."""

from pathlib import Path

import numpy as np

from callbox.annotations.lookup import match_mentions
from callbox.annotations.reading import read_into
from callbox.annotations.types import BOX_COLUMNS, ROUNDING_S, Report, some
from callbox.audio.folder import find_recordings
from callbox.audio.recording import open_recording
from callbox.core.errors import CallboxError
from callbox.core.files import write_bytes

SET_ASIDE = "set_aside"
# Past this it is no stray rows, and the birds that lose their boxes would be learnt as background.
MAX_LOST_SHARE = 0.05


def mend_dataset(folder: Path, table: Path) -> list[str]:
    """Trim or leave out whatever `ingest` would refuse, and return a count of each kind.

    Args:
        folder: Holds audio/. Recordings of which nothing can be read move to SET_ASIDE in it.
        table: Its annotations. If they need mending, the original moves there too.
    """
    durations_s, unreadable = _durations(folder / "audio")
    report = Report()
    read = read_into(report, table, {}, {})
    if not all(row for _, row, _ in report.problems):  # a problem of the whole table
        report.raise_problems()
    matches = match_mentions(read.mentions, durations_s, read.root)
    names = {m.recording: match.recording for m, match in zip(read.mentions, matches, strict=True)}
    boxes = read.boxes.assign(recording=read.boxes["recording"].map(names))
    length_s = boxes["recording"].map(durations_s).to_numpy(float)
    absent, late = np.isnan(length_s), (boxes["start_s"] >= length_s).to_numpy()
    long = ~late & (boxes["end_s"] > length_s + ROUNDING_S)

    lost, rows = report.total + absent.sum() + late.sum(), report.total + len(boxes)
    if lost > MAX_LOST_SHARE * rows:
        example = f", as in row {report.problems[0][1]}: {report.problems[0][2]}" if report.total else ""
        raise CallboxError(
            f"{table}: {lost:,} of {rows:,} rows are no box or lie outside the readable audio{example}. "
            f"That is too many to leave out. Correct a copy of {folder}, and use `callbox add`"
        )
    for name in unreadable:
        _move(folder / "audio" / name, folder / SET_ASIDE / name)
    report.count(f"Recordings set aside that cannot be read ({some(unreadable)})", len(unreadable))
    if lost or long.any():
        bad_rows = some([str(row) for _, row, _ in sorted(report.problems)])
        report.count(f"Rows left out that are no box ({bad_rows})", report.total)
        report.count("Boxes left out whose recording is missing", absent.sum())
        report.count("Boxes left out that start after the end of their audio", late.sum())
        report.count("Boxes trimmed to the end of their audio", long.sum())
        boxes = boxes.assign(end_s=boxes["end_s"].mask(long, length_s))[~absent & ~late]
        _move(table, folder / SET_ASIDE / table.name)
        write_bytes(boxes[[*BOX_COLUMNS, "id"]].to_csv(index=False, lineterminator="\n").encode(), table)
    return report.notes()


def _durations(audio: Path) -> tuple[dict[str, float], list[str]]:
    """Of the recordings that open, and the names of the others."""
    durations_s, unreadable = {}, []
    for name, path in find_recordings(audio).items():
        try:
            durations_s[name] = open_recording(path).duration_s
        except CallboxError:
            unreadable.append(name)
    return durations_s, unreadable


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
