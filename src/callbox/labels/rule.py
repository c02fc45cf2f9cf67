"""The settings that all methods share."""

from typing import Annotated

import numpy as np
from pydantic import Field

from callbox.core.geometry import TOLERANCE
from callbox.core.settings import PositiveShare, Settings
from callbox.labels.methods import Method

# Proposals are stored down to this confidence, so that a change of rule never reruns a teacher.
LOWEST_CONFIDENCE = 0.001


class Rule(Settings):
    """How teacher boxes replace human boxes: the `rule` section of params.yaml. The defaults are published.

    Attributes:
        method: "published" discards a clip with a human box that it cannot replace. "consensus" masks
            that box, and makes better calls. "guided" masks it too, and asks a splitter and no detector.
        conf: The lowest confidence of a teacher box that becomes a call.
        half_inside: The share of a teacher box that must lie inside the human box.
        call_cover: Also let a teacher box replace a call-sized human box that it covers.
        cover_share: The share of the human box that must then be covered.
        call_sized_s: The length of the longest call-sized annotation.
        merge_iou: The IoU at which two call boxes merge.
    """

    method: Method = "published"
    conf: Annotated[float, Field(ge=LOWEST_CONFIDENCE, le=1)] = 0.05
    half_inside: PositiveShare = 0.5
    call_cover: bool = False
    cover_share: PositiveShare = 0.5
    call_sized_s: Annotated[float, Field(gt=0)] = 0.5
    merge_iou: PositiveShare = 0.6

    @property
    def masks(self) -> bool:
        """Whether the method decides on whole annotations and masks what is doubtful, or discards clips."""
        return self.method != "published"

    def is_call_sized(self, annotation_s: np.ndarray) -> np.ndarray:
        return annotation_s <= self.call_sized_s + TOLERANCE
