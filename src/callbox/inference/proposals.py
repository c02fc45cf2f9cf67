"""A teacher's boxes in single clips."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from callbox.core.cluster import Worker, spread
from callbox.core.geometry import EDGES, overlap, stacked
from callbox.core.image import CLIP_FRAMES
from callbox.core.parallel import ordered_map
from callbox.datasets.clips import recording_numbers
from callbox.inference.detector import Detector
from callbox.spectrograms.read import Part, Source

# One recording's clips: their starts, the human boxes of each (or None), and their frames.
Job = tuple[np.ndarray, list[np.ndarray | None], Part]


def propose(
    teacher: Detector, clips: pd.DataFrame, frames: Source, human: pd.DataFrame | None, conf: float
) -> pd.DataFrame:
    """The teacher boxes that touch a human box, or all without `human`, which is sorted by clip."""
    number, start_s = clips["clip"].to_numpy(), clips["start_s"].to_numpy()
    human_boxes: list[np.ndarray | None] = [None] * len(clips)
    if human is not None:
        edges, clip = human[EDGES].to_numpy(float), human["clip"].to_numpy()
        human_boxes = [
            edges[a:b] for a, b in zip(clip.searchsorted(number), clip.searchsorted(number + 1), strict=True)
        ]
    bounds = np.flatnonzero(np.diff(recording_numbers(clips), prepend=-1, append=-1))
    jobs: list[Job] = [
        (start_s[a:b], human_boxes[a:b], frames.part(a, b)) for a, b in pairwise(bounds.tolist())
    ]
    done = dict(
        spread(partial(_one, teacher, conf), jobs, np.diff(bounds).tolist(), "propose", teacher.wants_gpu)
    )
    found, position = stacked([boxes for k in range(len(jobs)) for boxes in done.pop(k)], 5)
    proposals = pd.DataFrame(found, columns=[*EDGES, "confidence"])
    proposals.insert(0, "clip", number[position])
    return proposals


def _one(teacher: Detector, conf: float, job: Job, worker: Worker) -> list[np.ndarray]:
    starts_s, human, frames = job

    def look(clip: tuple[float, np.ndarray | None, np.ndarray]) -> np.ndarray:
        start_s, human_boxes, levels = clip
        worker.advance(1 / len(starts_s))
        found = teacher.in_window(levels, CLIP_FRAMES, start_s, conf)
        if human_boxes is None:
            return found
        common = overlap(found.repeat(len(human_boxes), 0), np.tile(human_boxes, (len(found), 1)))
        return found[(common > 0).reshape(len(found), len(human_boxes)).any(axis=1)]

    return list(
        ordered_map(look, zip(starts_s, human, frames.read(worker.threads), strict=True), worker.threads)
    )
