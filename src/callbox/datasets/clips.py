"""Clips of 3 s every 1.5 s, and annotations cut into one human box per clip."""

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES, TOLERANCE, area, at_least, intersection, ranges, simultaneous
from callbox.core.image import CLIP_FRAMES, FRAME_S, STEP_FRAMES, Image

SLIVER_S = 0.05
SLIVER_SHARE = 0.5
# How to aggregate the parts of an annotation into the whole.
WHOLE = dict(zip(EDGES, ["min", "max", "min", "max"], strict=True))


def is_sliver(part_s: np.ndarray, whole_s: np.ndarray) -> np.ndarray:
    """What an edge leaves of a box is no box if it is under both 0.05 s and half of the whole."""
    return ~at_least(part_s, SLIVER_S) & ~at_least(part_s / whole_s, SLIVER_SHARE)


def make_clips(spans: pd.DataFrame) -> pd.DataFrame:
    """The clips that cover each span, none reaching into the next. A last, short one is padded when read.

    A span is a recording or a part of one: start_s, frames, and row, its first in the stored spectrogram.
    Clips have the same columns, and `clip`, their position.
    """
    frames = spans["frames"].to_numpy()
    counts = np.maximum(-(-frames // STEP_FRAMES) - 1, 1)
    span, number = ranges(np.zeros_like(counts), counts)
    first = number * STEP_FRAMES
    clips = spans.take(span).reset_index(drop=True)
    clips["start_s"] += first * FRAME_S
    clips["row"] += first
    clips["frames"] = np.minimum(frames[span] - first, CLIP_FRAMES)
    clips.insert(0, "clip", np.arange(len(clips)))
    return clips


def recording_numbers(*tables: pd.DataFrame) -> np.ndarray:
    """For the rows of all tables in turn, a number for their recording, from 0 in order of appearance."""
    keys = [key for key in ("dataset", "recording") if key in tables[0]]
    return pd.concat([table[keys] for table in tables]).groupby(keys, sort=False).ngroup().to_numpy()


def outlines(clips: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The row and frames of the stretch that each group of clips covers, sorted by `keys`."""
    groups = clips.assign(stop=clips["row"] + clips["frames"]).groupby(keys, as_index=False)
    spans = groups.agg(row=("row", "min"), frames=("stop", "max"))
    return spans.assign(frames=spans["frames"] - spans["row"])


def touched(clips: pd.DataFrame, stretches: pd.DataFrame) -> np.ndarray:
    """Whether each clip overlaps one of the `stretches`, which have a recording, start_s and end_s."""
    recording = recording_numbers(clips, stretches)
    times = np.column_stack([clips["start_s"], clips["start_s"] + clips["frames"] * FRAME_S])
    others = stretches[["start_s", "end_s"]].to_numpy()
    clip, _ = simultaneous(times, others, recording[: len(clips)], recording[len(clips) :])
    return np.bincount(clip, minlength=len(clips)) > 0


def cut(annotations: pd.DataFrame, clips: pd.DataFrame, image: Image) -> pd.DataFrame:
    """One box for each annotation in each clip, in recording time and within the image's band.

    Each keeps `annotation`, the position of its annotation, and `annotation_s`, that one's full length.
    """
    recording = recording_numbers(clips, annotations)
    start_s = clips["start_s"].to_numpy()
    end_s = start_s + clips["frames"].to_numpy() * FRAME_S
    views = image.fill_band(np.column_stack([start_s, end_s, np.full((len(clips), 2), np.nan)]))
    whole = image.fill_band(annotations[EDGES].to_numpy(float))

    clip, annotation = simultaneous(views, whole, recording[: len(clips)], recording[len(clips) :])
    clip, annotation = np.divmod(np.sort(clip * len(whole) + annotation), max(len(whole), 1))
    parts = intersection(views.take(clip, 0), whole.take(annotation, 0))
    annotation_s = (whole[:, 1] - whole[:, 0])[annotation]
    kept = (area(parts) > TOLERANCE) & ~is_sliver(parts[:, 1] - parts[:, 0], annotation_s)

    boxes = pd.DataFrame(parts[kept], columns=EDGES)
    boxes.insert(0, "clip", clips["clip"].to_numpy()[clip[kept]])
    return boxes.assign(annotation=annotation[kept], annotation_s=annotation_s[kept])
