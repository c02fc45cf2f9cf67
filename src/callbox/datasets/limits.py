"""The limit on boxes that sound together. Pairing them costs the square of their number."""

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError
from callbox.core.geometry import crowding
from callbox.core.image import CLIP_S

# A dawn chorus has some dozens of calls in a clip.
MAX_ANNOTATIONS = 500
MAX_DETECTIONS = 5000


def refuse_crowds(boxes: pd.DataFrame, limit: int = MAX_ANNOTATIONS) -> None:
    """For boxes as they are read from tables."""
    reach = boxes[["start_s", "end_s"]].to_numpy(float) + np.array([0, CLIP_S])
    crowd = crowding(reach, pd.factorize(boxes["recording"])[0])
    if crowd.max(initial=0) > limit:
        box = boxes.iloc[int(crowd.argmax())]
        raise CallboxError(
            f"{box['table']}, row {box['row']}: {crowd.max():,} boxes of {box['recording']} lie within "
            f"{CLIP_S:g} s, at {box['start_s']:g} s, and the limit is {limit:,}. Are rows repeated, or the "
            "recordings' names missing?"
        )
