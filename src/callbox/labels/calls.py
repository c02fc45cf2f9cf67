"""What every method is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.spectrograms.read import Source


class Labelled(NamedTuple):
    """Boxes in seconds and Hz, each with the numbers of its recording and its label."""

    edges: np.ndarray
    recording: np.ndarray
    label: np.ndarray


@dataclass(frozen=True)
class Guide:
    """What only the guided method needs."""

    audio: Sequence[Recording]
    """Those of `Bouts.recordings`, and then any that hold only examples."""
    label: np.ndarray
    """For each annotation, a position in `names`."""
    names: list[str]
    examples: Labelled
    """The label of one that belongs to no bout's is -1."""
    holders: np.ndarray
    """For each example, the annotation that it lies in, or -1."""
    call_length_s: float | None
    """Of the labels without examples. None leaves it to the splitter."""


@dataclass(frozen=True)
class Bouts:
    """Whole annotations, and the recordings that they are in."""

    edges: np.ndarray
    """Of each annotation, in seconds and Hz. The frequencies may be NaN."""
    recording: np.ndarray
    """For each annotation, a position in `recordings`."""
    recordings: pd.DataFrame
    """recording, row and frames, and in a project dataset too."""
    source: Callable[[pd.DataFrame], Source]
    """Gives the frames of a table like `recordings`, which is sorted by row."""
    guide: Callable[[], Guide]


class Calls(NamedTuple):
    boxes: pd.DataFrame
    """The four edges, `confidence`, `annotation` (a position in the bouts), `doubtful`, and `unchanged`:
    whether the box is the annotation itself."""
    outcome: np.ndarray
    """For each annotation, one of `outcomes.OUTCOMES` or `outcomes.OUTSIDE_BAND`."""
    lengths: pd.DataFrame | None = None
    """From the guided method: label, call_length_s, the source of that length, and the count of examples."""


def rows_by(number: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that have each number, such as a recording's."""
    return {int(str(k)): np.asarray(rows) for k, rows in pd.Series(number).groupby(number).indices.items()}


def by_label(boxes: Labelled) -> dict[int, np.ndarray]:
    """The rows of each label by recording and time, so that the order of a table's rows changes nothing."""
    order = np.lexsort((boxes.edges[:, 1], boxes.edges[:, 0], boxes.recording))
    return {label: order[rows] for label, rows in sorted(rows_by(boxes.label[order]).items())}


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    count = min(len(rows), most)
    return rows[((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int)]
