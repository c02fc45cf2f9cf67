"""From one audio file to its calls. This module reaches all the code that decides what `detect` finds."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from callbox.audio.recording import open_recording
from callbox.core.cluster import Worker
from callbox.core.errors import CallboxError
from callbox.core.files import as_text
from callbox.core.image import frame_count
from callbox.inference.detector import Detector
from callbox.inference.fusion import fuse
from callbox.spectrograms.compute import spectrogram_blocks


class Outcome(NamedTuple):
    status: str  # done, partial or failed
    duration_s: float  # that was read
    detections: np.ndarray
    problem: str  # what the user should know


def detect_recording(
    detector: Detector, conf: float, phrase_gap_s: float, channel: int | None, path: Path, worker: Worker
) -> Outcome:
    """Find the calls in one file. What is wrong with the file is returned, and not raised."""
    try:
        recording = open_recording(path, channel)
        blocks = spectrogram_blocks(recording, detector.metadata.spectrogram, worker.threads)
        counted = worker.counting(blocks, int(frame_count(recording.duration_s)))
        unfused = detector.in_windows(counted, recording.duration_s, conf, worker.threads)
    except CallboxError as error:
        return Outcome("failed", math.nan, np.empty((0, 5)), as_text(str(error)))
    except OSError as error:
        return Outcome("failed", math.nan, np.empty((0, 5)), as_text(f"{path}: {error.strerror}"))
    damage = recording.damage()
    problem = recording.remarks()
    if not recording.read_s():
        return Outcome("failed", math.nan, np.empty((0, 5)), problem)
    return Outcome(
        "partial" if damage else "done", recording.read_s(), fuse(unfused, conf, phrase_gap_s)[0], problem
    )
