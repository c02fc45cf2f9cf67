"""`callbox detect`: one box per call in any number of recordings."""

import hashlib
import math
import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from callbox.annotations import FORMATS, write_annotations, write_detect_log
from callbox.audio import name_recordings, open_recording
from callbox.detector import Detector
from callbox.errors import CallboxError
from callbox.files import as_text
from callbox.fusion import fuse
from callbox.geometry import EDGES
from callbox.image import frame_count
from callbox.journal import Journal, open_journal
from callbox.parallel import cores
from callbox.spectrogram import spectrogram_blocks

PathLike = str | os.PathLike[str]
LABEL = "call"
MIN_CONF = 0.001

# A recording's duration, its detections, and what was wrong with it ("" if nothing).
Outcome = tuple[float, np.ndarray, str]


@dataclass(frozen=True)
class Detections:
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
) -> Detections:
    """Find the calls in files and folders. A bad recording is listed as failed, and the others finish.

    With the folder `out`, the result is also written there, and a run that was interrupted goes on.
    `conf` defaults to the model's threshold. `channel` counts from 1, and defaults to a mix of all.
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
    conf = detector.card.threshold if conf is None else conf
    recipe = repr(
        (version("callbox"), hashlib.sha1(Path(model).read_bytes()).hexdigest(), conf, phrase_gap_s, channel)
    )

    with nullcontext() if out is None else open_journal(Path(out)) as journal:
        outcomes = _Run(detector, conf, phrase_gap_s, channel, recipe, journal).over(paths)
        result = _tabulate({name: outcomes[name] for name in paths})
        if journal:
            _write(result, format, journal)
    return result


@dataclass
class _Run:
    detector: Detector
    conf: float
    phrase_gap_s: float
    channel: int | None
    recipe: str
    journal: Journal | None

    def over(self, paths: Mapping[str, Path]) -> dict[str, Outcome]:
        """The largest files go first and get their share of the cores, so that all cores end together."""
        sizes = {name: path.stat().st_size if path.is_file() else 0 for name, path in paths.items()}
        total = max(sum(sizes.values()), 1)
        names = sorted(paths, key=lambda name: -sizes[name])
        self.stopped = threading.Event()
        self.progress = tqdm(desc="detect", total=total, unit="B", unit_scale=True, disable=None)

        def attempt(name: str) -> Outcome:
            try:
                return *self.one(name, paths[name], math.ceil(cores() * sizes[name] / total)), ""
            except CallboxError as error:
                return math.nan, np.empty((0, 5)), as_text(str(error))
            except OSError as error:
                return math.nan, np.empty((0, 5)), as_text(f"{paths[name]}: {error.strerror}")

        with self.progress, ThreadPoolExecutor(cores()) as pool:
            try:
                return dict(zip(names, pool.map(attempt, names), strict=True))
            finally:
                self.stopped.set()

    def one(self, name: str, path: Path, threads: int) -> tuple[float, np.ndarray]:
        # The change time too: tools that edit or copy a file can keep its size and modification time.
        stat = path.stat()
        inputs = repr((self.recipe, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino))
        if self.journal and (earlier := self.journal.finished(name, inputs)):
            self.progress.update(stat.st_size)
            return earlier
        recording = open_recording(path, self.channel)
        frames = int(frame_count(recording.duration_s))

        def blocks() -> Iterator[np.ndarray]:
            for block in spectrogram_blocks(recording, self.detector.card.spectrogram, threads):
                if self.stopped.is_set():
                    raise InterruptedError
                self.progress.update(stat.st_size * len(block) // frames)
                yield block

        owned = self.detector.owned(blocks(), recording.duration_s, self.conf, threads)
        found = fuse(owned, self.conf, self.phrase_gap_s)[0]
        if self.journal:
            self.journal.finish(name, inputs, recording.duration_s, found)
        return recording.duration_s, found


def _tabulate(outcomes: Mapping[str, Outcome]) -> Detections:
    durations_s, found, problems = zip(*outcomes.values(), strict=True)
    names, counts = pd.array(list(outcomes), dtype="str"), [len(boxes) for boxes in found]
    boxes = pd.DataFrame(np.concatenate(found), columns=[*EDGES, "confidence"])
    boxes.insert(0, "recording", pd.Series(names.repeat(counts)))
    boxes.insert(5, "label", LABEL)
    status = ["failed" if problem else "done" for problem in problems]
    columns = {"status": status, "duration_s": durations_s, "detections": counts, "problem": problems}
    return Detections(boxes, pd.DataFrame({"recording": names, **columns}))


def _write(result: Detections, format: str, journal: Journal) -> None:
    staging = journal.folder / ".callbox-staging"
    shutil.rmtree(staging, ignore_errors=True)  # left by a run that was killed
    staging.mkdir()
    try:
        done = result.recordings.loc[result.recordings["status"] == "done", "recording"].tolist()
        target = staging / f"detections.{format}" if format in {"csv", "json"} else staging
        write_annotations(result.boxes, format, target, recordings=done)
        write_detect_log(result.recordings, staging)
        journal.publish(staging)
    finally:
        shutil.rmtree(staging)
