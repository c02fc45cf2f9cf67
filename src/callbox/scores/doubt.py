"""Scoring beside doubtful boxes: a detection in one is neither right nor wrong."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES, area, at_least, iou, of_pairs, overlap, simultaneous
from callbox.core.image import Image
from callbox.inference.detector import Detector
from callbox.scores.evaluation import Evaluation
from callbox.scores.holdout import Holdout
from callbox.scores.matching import IOUS

INSIDE_SHARE = 0.5

# Boxes, and the number of each one's recording.
Placed = tuple[np.ndarray, np.ndarray]


def in_doubt(found: Placed, doubts: Placed, true: Placed) -> np.ndarray:
    """Whether each detection lies mostly in a doubtful box, and could match no true call."""
    boxes, masks, calls = (Image().fill_band(edges[:, :4]) for edges, _ in (found, doubts, true))
    i, j = simultaneous(boxes, masks, found[1], doubts[1])
    inside = i[at_least(of_pairs(overlap, boxes, i, masks, j) / area(boxes)[i], INSIDE_SHARE)]
    i, j = simultaneous(boxes, calls, found[1], true[1])
    # Against a call without frequencies, only time counts.
    own = np.where(np.isnan(true[0][j, :4]), boxes[i], calls[j])
    matching = i[at_least(iou(boxes[i], own), min(IOUS.values()))]
    return np.isin(np.arange(len(boxes)), np.setdiff1d(inside, matching))


def checked_recordings(calls: pd.DataFrame) -> pd.Index:
    """Those of a hold-out with a model's calls that hold only a person's. A model's silence is no truth."""
    is_models = calls["confidence"].notna().groupby(calls["recording"]).any()
    if is_models.all():
        raise CallboxError(
            "The holdout has nothing to score against: each recording has boxes that a model made and nobody "
            "accepted. Check them with `callbox review`. If a person gave their confidences, "
            "use --column confidence="
        )
    return is_models.index[~is_models]


@dataclass(frozen=True)
class CheckedHoldout(Holdout):
    """A hold-out that scores only against boxes that a person drew or accepted."""

    doubts: pd.DataFrame

    @classmethod
    def of(cls, holdout: Holdout, doubts: pd.DataFrame) -> CheckedHoldout:
        """Without the recordings that nobody has checked."""
        recordings, calls = holdout.recordings, holdout.calls
        if "confidence" in calls:
            recordings = recordings[recordings["recording"].isin(checked_recordings(calls))]
        names = pd.Index(recordings["recording"])
        calls, doubts = (
            table.assign(span=names.get_indexer(pd.Index(table["recording"]))).query("span >= 0")
            for table in (calls, doubts)
        )
        return cls(recordings.reset_index(drop=True), calls, holdout.spectrograms, doubts)

    def evaluate(self, detector: Detector) -> Evaluation:
        all_ = super().evaluate(detector)
        doubts = self.doubts[EDGES].to_numpy(float), self.doubts["span"].to_numpy()
        kept = ~in_doubt((all_.found, all_.found_span), doubts, (all_.true, all_.true_span))
        return replace(all_, found=all_.found[kept], found_span=all_.found_span[kept])
