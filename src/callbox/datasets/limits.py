"""The limit on boxes that sound together. Pairing them costs the square of their number."""

import numpy as np
import pandas as pd

from callbox.core.errors import CallboxError
from callbox.core.geometry import concurrency
from callbox.core.image import CLIP_S

# A dawn chorus has some dozens of calls in a clip.
MAX_ANNOTATIONS = 500
MAX_DETECTIONS = 5000


def check_density(boxes: pd.DataFrame, limit: int = MAX_ANNOTATIONS) -> None:
    """Refuse a table of boxes with more than `limit` of them within one clip's length of a recording."""
    reach = boxes[["start_s", "end_s"]].to_numpy(float) + np.array([0, CLIP_S])
    together = concurrency(reach, pd.factorize(boxes["recording"])[0])
    if together.max(initial=0) > limit:
        box = boxes.iloc[int(together.argmax())]
        raise CallboxError(
            f"{box['table']}, row {box['row']}: {together.max():,} boxes of {box['recording']} lie within "
            f"{CLIP_S:g} s, at {box['start_s']:g} s, and the limit is {limit:,}. Are rows repeated, or the "
            "recordings' names missing?"
        )
