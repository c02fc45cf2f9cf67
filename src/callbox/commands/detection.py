"""`callbox detect`: one box per call in any number of recordings."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.types import FORMATS
from callbox.annotations.writing import write_detect_log, write_detections
from callbox.audio.folder import name_recordings
from callbox.commands.journal import Journal, open_journal
from callbox.core.cluster import spread
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.geometry import EDGES, stacked
from callbox.core.sources import code_digest, reached_files
from callbox.inference.detector import Detector
from callbox.inference.recording import detect_recording

LABEL = "call"
MIN_CONF = 0.001
PART_BOXES = 50_000


@dataclass(frozen=True)
class Detections:
    """The result of `detect`."""

    boxes: pd.DataFrame
    """recording, start_s, end_s, low_hz, high_hz, label and confidence."""
    recordings: pd.DataFrame
    """Every recording: its status (done or failed), duration_s, count of detections, and problem."""


def detect(
    audio: PathLike | Iterable[PathLike],
    model: PathLike,
    out: PathLike | None = None,
    *,
    format: str = "csv",
    conf: float | None = None,
    phrase_gap_s: float = 0,
    channel: int | None = None,
    return_boxes: bool = True,
) -> Detections:
    """Find the calls in files and folders. A bad recording is listed as failed, and the others finish.

    Args:
        audio: A recording or a folder of them, or several of either.
        model: A model.onnx, or a model.pt, which needs the extra `train`.
        out: A folder to write the tables to. A run that was interrupted goes on from there.
        format: The tables' format: "csv", "raven", "audacity" or "json".
        conf: The lowest confidence of a call. Default: the model's threshold.
        phrase_gap_s: Join calls in one frequency band that are at most this far apart.
        channel: The channel to use, from 1. Default: a mix of all.
        return_boxes: If false, the calls are only written, and memory does not grow with their number.

    Returns:
        The calls, and the status of every recording.

    Raises:
        CallboxError: If an argument or the model cannot be used, or a file of the user's is in the way.
    """
    if format not in FORMATS:
        raise CallboxError(f"format is {format!r}, and must be one of {', '.join(FORMATS)}")
    if conf is not None and not MIN_CONF <= conf <= 1:
        raise CallboxError(f"conf is {conf}, and must be from {MIN_CONF} to 1")
    if not 0 <= phrase_gap_s <= 60:
        raise CallboxError(f"The phrase gap is {phrase_gap_s} s, and must be from 0 to 60")
    paths = name_recordings(
        [Path(audio)] if isinstance(audio, str | os.PathLike) else [Path(path) for path in audio]
    )
    detector = Detector.open(Path(model))
    conf = detector.metadata.threshold if conf is None else conf
    code = None if out is None else code_digest(reached_files(detect_recording.__module__))
    recipe = repr((code, hashlib.sha1(Path(model).read_bytes()).hexdigest(), conf, phrase_gap_s, channel))
    work = partial(detect_recording, detector, conf, phrase_gap_s, channel)

    with nullcontext() if out is None else open_journal(Path(out)) as journal:
        listed: dict[str, tuple[float, int, str]] = {}  # the duration, count and problem of each recording
        held: dict[str, np.ndarray] = {}  # its detections, where there is no journal to keep them
        left = []
        for name, path in paths.items():
            size, inputs = _identity(path, recipe)
            if journal and (earlier := journal.finished(name, inputs)):
                listed[name] = *earlier, ""
            else:
                left.append((name, size, inputs))
        jobs, sizes = [paths[name].absolute() for name, _, _ in left], [size for _, size, _ in left]
        with closing(spread(work, jobs, sizes, "detect", detector.wants_gpu)) as finished:
            for k, (duration_s, found, problem) in finished:
                name, _, inputs = left[k]
                listed[name] = duration_s, len(found), problem
                if not journal:
                    held[name] = found
                elif not problem:
                    journal.finish(name, inputs, duration_s, found)

        recordings = pd.DataFrame(
            [listed[name] for name in paths], columns=["duration_s", "detections", "problem"]
        )
        recordings.insert(0, "recording", list(paths))
        recordings.insert(1, "status", np.where(recordings["problem"] == "", "done", "failed"))
        if journal:
            _write(recordings, format, journal)
        names = recordings.query("status == 'done'")["recording"].tolist() if return_boxes else []
        return Detections(_table(names, journal.detections if journal else held.pop), recordings)


def _identity(path: Path, recipe: str) -> tuple[int, str]:
    """A file's size, and all that its detections depend on."""
    try:
        stat = path.stat()
    except OSError:
        return 0, ""  # reading it will tell what is wrong
    # The change time too: tools that edit or copy a file can keep its size and modification time.
    return stat.st_size, repr((recipe, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))


def _table(names: list[str], detections: Callable[[str], np.ndarray]) -> pd.DataFrame:
    found, recording = stacked([detections(name) for name in names], 5)
    boxes = pd.DataFrame(found, columns=[*EDGES, "confidence"])
    boxes.insert(0, "recording", pd.Series(pd.array(names, dtype="str").take(recording)))
    boxes.insert(5, "label", LABEL)
    return boxes


def _write(recordings: pd.DataFrame, format: str, journal: Journal) -> None:
    """From the journal, a part at a time: a year of monitoring has more calls than memory holds."""
    done = recordings[recordings["status"] == "done"]
    groups = [
        part.tolist() for _, part in done["recording"].groupby(done["detections"].cumsum() // PART_BOXES)
    ]
    parts = ((names, _table(names, journal.detections)) for names in groups or [[]])
    staging = journal.folder / ".callbox-staging"
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    staging.mkdir()
    try:
        write_detections(parts, done["recording"].tolist(), format, staging)
        write_detect_log(recordings, staging)
        journal.publish(staging)
    finally:
        shutil.rmtree(staging)
