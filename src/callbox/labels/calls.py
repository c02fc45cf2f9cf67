"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.spectrograms.read import Source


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


class Calls(NamedTuple):
    boxes: pd.DataFrame
    """The four edges, `confidence`, `annotation` (a position in the bouts), `doubtful`, and `unchanged`:
    whether the box is the annotation itself."""
    outcome: np.ndarray
    """For each annotation, one of `outcomes.OUTCOMES` or `outcomes.OUTSIDE_BAND`."""
