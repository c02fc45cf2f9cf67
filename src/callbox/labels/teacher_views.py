"""A teacher's several views of the annotated audio, and the consensus on them, recording by recording."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.core.cluster import Worker, spread
from callbox.core.geometry import EDGES, area, at_least, iou, only_band, simultaneous, stacked
from callbox.core.image import CLIP_FRAMES, FRAME_S, resampled, shaded
from callbox.core.parallel import ordered_map
from callbox.inference.detector import Detector
from callbox.inference.fusion import Window, windows
from callbox.labels.calls import Bouts, Calls, rows_by
from callbox.labels.consensus import Verdict, decide
from callbox.labels.outcomes import OUTCOMES, OUTSIDE_BAND
from callbox.labels.rule import Rule
from callbox.spectrograms.read import Part


class View(NamedTuple):
    time_scale: float = 1
    delay_frames: int = 0
    pitch: float = 0
    """Upwards, as a share of the bands."""
    contrast: float = 1


# The delays put a call at other places in the network's grid. A faster view shows several notes as one call.
VIEWS = [
    View(),
    View(delay_frames=11, pitch=6 / 128),
    View(delay_frames=8, pitch=-6 / 128),
    View(delay_frames=6, pitch=-2 / 128, contrast=1.25),
    View(delay_frames=10, pitch=2 / 128, contrast=0.8),
    View(time_scale=0.9, delay_frames=9, pitch=5 / 128),
    View(time_scale=0.8, pitch=2 / 128),
    View(time_scale=0.67),
]
VIEW_CONFIDENCE = 0.01
STRIDE_FRAMES = 32
BORDER_S = 0.15  # a box that ends this near its window's end is cut off
SAME_BAND_IOU = 0.5

# One recording's annotations, the windows that show them, and those windows' frames.
Job = tuple[np.ndarray, list[Window], Part]


def consensus_calls(bouts: Bouts, teacher: Detector, rule: Rule) -> Calls:
    """Run the teacher on every view of the windows that show an annotation, and take the consensus."""
    image, recordings = teacher.metadata.spectrogram, bouts.recordings
    edges = image.within_band(bouts.edges)
    in_band = np.flatnonzero(area(edges) > 0)
    groups = {k: in_band[rows] for k, rows in rows_by(bouts.recording[in_band]).items()}
    frames = recordings["frames"].to_numpy()
    shown = [_windows(edges[rows], frames[k], teacher.metadata.window_frames) for k, rows in groups.items()]
    counts = np.array([len(own) for own in shown], int)
    table = recordings.take(np.array(list(groups), int).repeat(counts))
    first, length = np.array([(w.first, w.length) for own in shown for w in own], int).reshape(-1, 2).T
    stored = bouts.source(
        table.assign(row=table["row"] + first, frames=np.minimum(table["frames"] - first, length))
    )

    positions, stops = list(groups.values()), counts.cumsum()
    jobs: list[Job] = [
        (edges[rows], own, stored.part(stop - len(own), stop))
        for rows, own, stop in zip(positions, shown, stops, strict=True)
    ]
    verdicts = dict(spread(partial(_one, teacher, rule), jobs, counts.tolist(), "views", teacher.wants_gpu))

    outcome, rows = np.full(len(edges), OUTSIDE_BAND, object), [np.empty((0, 8))]
    for k, own in enumerate(positions):
        boxes, confidence, annotation, doubtful, codes = verdicts[k]
        outcome[own] = np.array(OUTCOMES)[codes]
        unchanged = (boxes == edges[own[annotation]]).all(axis=1) & np.isin(confidence, [0, 1])
        rows.append(np.column_stack([boxes, confidence, own[annotation], doubtful, unchanged]))
    kinds = {"annotation": int, "doubtful": bool, "unchanged": bool}
    found = pd.DataFrame(np.concatenate(rows), columns=[*EDGES, "confidence", *kinds])
    return Calls(found.astype(kinds), outcome)


def _windows(human: np.ndarray, frames: int, length: int) -> list[Window]:
    every = list(windows(frames, length))
    spans_s = np.array([(window.first, window.first + window.length, 0, 0) for window in every]) * FRAME_S
    return [every[k] for k in np.unique(simultaneous(spans_s, human)[0])]


def _one(teacher: Detector, rule: Rule, job: Job, worker: Worker) -> Verdict:
    human, shown, frames = job

    def look(part: tuple[Window, np.ndarray]) -> list[np.ndarray]:
        worker.advance(1 / len(shown))
        return [_view(teacher, *part, view) for view in VIEWS]

    per_window = list(ordered_map(look, zip(shown, frames.read(worker.threads), strict=True), worker.threads))
    seen = [_across_windows(found, shown) for found in zip(*per_window, strict=True)]
    return decide(human, seen, rule, teacher.metadata.spectrogram)


def _across_windows(seen: Sequence[np.ndarray], shown: Sequence[Window]) -> np.ndarray:
    """The boxes that each window keeps. One that is cut off at its end goes on as the next one saw it."""
    found, window = stacked(seen, 5)
    kept = np.concatenate([[], *(one.keeps(boxes) for one, boxes in zip(shown, seen, strict=True))]) > 0
    ends_s = np.array([(one.first, one.first + one.length) for one in shown]).reshape(-1, 2)[window] * FRAME_S
    cut = np.abs(found[:, :2] - ends_s) < BORDER_S
    i, j = simultaneous(found, found)
    continues = (window[j] == window[i] + 1) & cut[i, 1] & cut[j, 0]
    continues &= at_least(iou(only_band(found[i]), only_band(found[j])), SAME_BAND_IOU)
    i, j = i[continues], j[continues]
    start_s, end_s = found[:, 0].copy(), found[:, 1].copy()
    np.maximum.at(end_s, i, found[j, 1])
    np.minimum.at(start_s, j, found[i, 0])
    return np.column_stack([start_s, end_s, found[:, 2:]])[kept]


def _view(teacher: Detector, window: Window, levels: np.ndarray, view: View) -> np.ndarray:
    """Detect in one altered view of a window, and map the boxes back to recording time."""
    image = teacher.metadata.spectrogram
    scales = np.array([view.time_scale, 1])
    shifts = np.array([view.delay_frames, -round(view.pitch * image.bands)])
    frames = int(np.ceil(len(levels) * view.time_scale + view.delay_frames))
    changed = resampled(shaded(levels, view.contrast), scales, shifts, (frames, image.bands))
    found = teacher.in_window(changed, max(frames + -frames % STRIDE_FRAMES, CLIP_FRAMES), 0, VIEW_CONFIDENCE)
    pixels = (image.to_pixels(found[:, :4]) - shifts.repeat(2)) / scales.repeat(2)
    pixels = pixels.clip(0, np.repeat(levels.shape, 2))
    found[:, :4] = image.from_pixels(pixels + np.array([window.first, window.first, 0, 0]))
    return found[(pixels[:, 1::2] > pixels[:, ::2]).all(axis=1)]
