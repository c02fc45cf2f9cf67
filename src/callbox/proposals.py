"""A teacher's boxes in the clips that hold human boxes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from tqdm import tqdm

from callbox.detector import Detector
from callbox.geometry import EDGES, overlap
from callbox.image import CLIP_FRAMES
from callbox.parallel import cores, ordered_map
from callbox.rule import LOWEST_CONFIDENCE


def propose(
    teacher: Detector,
    clips: pd.DataFrame,
    frames: Iterable[np.ndarray],
    human: pd.DataFrame,
    conf: float = LOWEST_CONFIDENCE,
) -> pd.DataFrame:
    """The teacher boxes that touch a human box. `frames` follow `clips`, and `human` is sorted by clip."""
    human_boxes, human_clip = human[EDGES].to_numpy(float), human["clip"].to_numpy()

    def look(job: tuple[int, float, np.ndarray]) -> np.ndarray:
        clip, start_s, levels = job
        found = teacher.in_window(levels, CLIP_FRAMES, start_s, conf)
        drawn = human_boxes[human_clip.searchsorted(clip) : human_clip.searchsorted(clip, "right")]
        common = overlap(found.repeat(len(drawn), 0), np.tile(drawn, (len(found), 1)))
        return found[(common > 0).reshape(len(found), len(drawn)).any(axis=1)]

    jobs = zip(clips["clip"], clips["start_s"], frames, strict=True)
    found = list(tqdm(ordered_map(look, jobs, cores()), "propose", len(clips), unit="clip", disable=None))
    proposals = pd.DataFrame(np.concatenate([np.empty((0, 5)), *found]), columns=[*EDGES, "confidence"])
    proposals.insert(0, "clip", clips["clip"].to_numpy().repeat([len(boxes) for boxes in found]))
    return proposals
