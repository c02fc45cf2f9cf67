"""What example calls tell: the length and sound of a label's calls, and how their bands are drawn."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.geometry import hz_to_mel, iou, mel_to_hz, only_time, simultaneous
from callbox.core.parallel import cores, ordered_map
from callbox.inference.splitter import NO_EXAMPLES, Splitter
from callbox.labels.calls import Labelled, by_label, evenly, rows_by
from callbox.labels.splitter_views import VIEWS, Hint
from callbox.models.prompts import EXAMPLE_MARGIN
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.zoom import IMAGE, MAX_CALL_S, MIN_CALL_S

HEARD = 20  # of a label's examples. All count for its length and band
STRIP_EXAMPLES, EXAMPLE_FRAMES = 5, 60  # as many and as long as in training
SAME_CALL_IOU = 0.3
MAX_SHRINK = 0.3  # of a box, at each edge
OUTWARDS = np.array([-1, 1])


def hints_of(splitter: Splitter, audio: Sequence[Recording], examples: Labelled) -> dict[int, Hint]:
    """For each label that has examples."""
    seconds = pd.Series(examples.edges[:, 1] - examples.edges[:, 0])
    lengths_s = seconds.groupby(examples.label).median().clip(MIN_CALL_S, MAX_CALL_S)
    hints = {int(str(label)): Hint(length_s) for label, length_s in lengths_s.items()}
    heard = {label: evenly(rows, HEARD) for label, rows in by_label(examples).items()}
    excerpts = {}
    for row in (row for rows in heard.values() for row in rows):
        for view, zoom in enumerate(hints[examples.label[row]].zooms):
            whole = Excerpt.around(examples.edges[row, 0], examples.edges[row, 1], zoom, EXAMPLE_MARGIN)
            excerpts[row, view] = whole._replace(frames=min(whole.frames, EXAMPLE_FRAMES))
    keys = list(excerpts)

    def read(group: tuple[int, np.ndarray]) -> list[tuple[tuple[int, int], np.ndarray]]:
        recording, own = audio[group[0]], [keys[k] for k in group[1]]
        return [(own[k], part) for k, part in read_excerpts(recording, [excerpts[key] for key in own])]

    groups = rows_by(examples.recording[[row for row, _ in keys]]).items()
    levels = dict(pair for pairs in ordered_map(read, groups, cores()) for pair in pairs)

    def summary(rows: np.ndarray, view: int) -> np.ndarray:
        """Of a few examples side by side."""
        parts, boxes, used = [], [], 0
        for row in rows:
            parts.append(levels[row, view])
            box = excerpts[row, view].to_pixels(IMAGE.fill_band(examples.edges[[row]]))
            box[:, :2] = used + box[:, :2].clip(max=len(parts[-1]))
            boxes.append(box)
            used += len(parts[-1])
        frame_s = excerpts[rows[0], view].zoom.frame_s
        return splitter.look(np.vstack(parts), np.vstack(boxes), NO_EXAMPLES, frame_s).summary

    summaries: dict[int, list[np.ndarray]] = {label: [] for label in hints}
    for label, view in product(hints, range(len(VIEWS))):
        strips = np.array_split(heard[label], -(-len(heard[label]) // STRIP_EXAMPLES))
        summaries[label].append(np.mean([summary(rows, view) for rows in strips], axis=0))
    return {label: hint._replace(summaries=summaries[label]) for label, hint in hints.items()}


def drawn_alike(boxes: Labelled, sure: np.ndarray, examples: Labelled) -> np.ndarray:
    """Move top and bottom by their median errors on the label's examples, as far as those agree on them.

    People differ in how many harmonics they take in. Moving start and end too makes the labels worse.
    """
    i, j = together(boxes, examples)
    same = sure[i] & ~IMAGE.is_time_only(examples.edges)[j]
    i, j = i[same], j[same]
    same = iou(only_time(boxes.edges[i]), only_time(examples.edges[j])) > SAME_CALL_IOU
    i, j, band = i[same], j[same], hz_to_mel(boxes.edges[:, 2:])
    errors = pd.DataFrame(hz_to_mel(examples.edges[j, 2:]) - band[i]).groupby(examples.label[j])
    certainty = (1 - (errors.sem() / errors.mean()) ** 2).clip(lower=0)
    shift = (errors.median() * certainty).reindex(boxes.label).fillna(0).to_numpy(float)
    band += np.maximum(shift * OUTWARDS, -MAX_SHRINK * np.diff(band)) * OUTWARDS
    return np.hstack([boxes.edges[:, :2], mel_to_hz(band)])


def together(a: Labelled, b: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of rows with one recording and label that overlap in time."""
    i, j = simultaneous(a.edges, b.edges, a.recording, b.recording)
    meet = (a.label[i] == b.label[j]) & (common_s(a.edges[i], b.edges[j]) > 0)
    return i[meet], j[meet]


def common_s(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.minimum(a[:, 1], b[:, 1]) - np.maximum(a[:, 0], b[:, 0])
