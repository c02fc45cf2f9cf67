"""`callbox detect`: one box per call in any number of recordings."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.types import FORMATS
from callbox.audio.folder import name_recordings
from callbox.commands.detect_folder import Folder, calls_table, clock_starts, recordings_table, sample_digest
from callbox.commands.journal import Entry, open_journal
from callbox.core.cluster import spread
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.outputs import Guard
from callbox.core.sources import code_digest, reached_files
from callbox.inference.detector import Detector
from callbox.inference.recording import detect_recording

MIN_CONF = 0.001


@dataclass(frozen=True)
class Detections:
    """The result of `detect`."""

    boxes: pd.DataFrame
    """recording, start_s, end_s, low_hz, high_hz, label, confidence and perhaps clock_time."""
    recordings: pd.DataFrame
    """Those of this run: status (done, partial or failed), duration_s, count of detections, and problem."""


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
    overwrite: bool = False,
) -> Detections:
    """Find the calls in files and folders. A bad recording is partial or failed, and the others finish.

    Args:
        audio: A recording or a folder of them, or several of either.
        model: A model.onnx, or a model.pt, which needs the extra `train`.
        out: A folder to write the tables to. A run that was interrupted goes on from there, and the
            results of other recordings stay.
        format: The tables' format: "csv", "raven", "audacity" or "json".
        conf: The lowest confidence of a call. Default: the model's threshold.
        phrase_gap_s: Join calls in one frequency band that are at most this far apart.
        channel: The channel to use, from 1. Default: a mix of all.
        return_boxes: If false, the calls are only written, and memory does not grow with their number.
        overwrite: Replace files in `out` that callbox did not write or that have been edited since, and
            results that cannot stand beside this run's.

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
    guard = None if out is None else Guard(Path(out), [Path(model), *paths.values()], overwrite)
    if guard:
        guard.check([])
    detector = Detector.open(Path(model))
    conf = detector.metadata.threshold if conf is None else conf
    code = None if out is None else code_digest(reached_files(detect_recording.__module__))
    # As floats, so that 0 and 0.0 are one setting. Journals of format 1 hold the same text.
    weights = hashlib.sha1(Path(model).read_bytes()).hexdigest()
    settings = f"{weights!r}, {float(conf)}, {float(phrase_gap_s)}, {channel})"
    work = partial(detect_recording, detector, conf, phrase_gap_s, channel)

    with nullcontext() if out is None else open_journal(Path(out)) as journal:
        folder = Folder(journal, guard, paths, settings, format) if journal and guard else None
        earlier = folder.earlier if folder else {}
        run: dict[str, Entry] = {}
        held: dict[str, np.ndarray] = {}  # the detections, where there is no journal to keep them
        left = []
        for name, path in paths.items():
            size, inputs = _identity(path, f"({code}, {settings}")
            entry = earlier.get(name)
            # Damage may have been the drive's, so such a recording is tried again.
            if entry and (entry.inputs, entry.status, entry.path) == (inputs, "done", os.fsencode(path)):
                run[name] = entry
            else:
                left.append((name, size, inputs))
        jobs, sizes = [paths[name] for name, _, _ in left], [size for _, size, _ in left]
        with closing(spread(work, jobs, sizes, "detect", detector.wants_gpu)) as finished:
            for k, (status, duration_s, found, problem) in finished:
                name, _, inputs = left[k]
                sample = sample_digest(jobs[k]) if journal else ""
                run[name] = Entry(
                    status, duration_s, len(found), problem, inputs, os.fsencode(jobs[k]), sample
                )
                entry = earlier.get(name)
                if status == "failed" and entry and entry.status != "failed":
                    run[name] = entry._replace(
                        status=status, problem=f"{problem}. Its earlier calls are kept"
                    )
                elif journal:
                    journal.finish(name, run[name], found)
                else:
                    held[name] = found

        if folder:
            folder.write(run, channel)
        names = [name for name in paths if return_boxes and run[name].status != "failed"]
        return Detections(
            calls_table(names, journal.detections if journal else held.pop, clock_starts(run)),
            recordings_table(run),
        )


def _identity(path: Path, recipe: str) -> tuple[int, str]:
    """A file's size, and all that its detections depend on."""
    try:
        stat = path.stat()
    except OSError:
        return 0, ""  # reading it will tell what is wrong
    # The change time too: tools that edit or copy a file can keep its size and modification time.
    return stat.st_size, repr((recipe, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))
