"""The calls of a label set's training clips, put together again."""

import pandas as pd

from callbox.datasets.clips import WHOLE
from callbox.datasets.labelset import LabelSet


def training_calls(labels: LabelSet) -> pd.DataFrame:
    """Sorted by dataset and recording, with label, the four edges, and whether a person has `drawn` each."""
    boxes = labels.boxes.join(labels.used_for("train")[["dataset", "recording"]], on="clip", how="inner")
    boxes["drawn"] = boxes["confidence"].isna() if "confidence" in boxes else True
    keys = ["dataset", "recording", "annotation", "label"]
    return boxes.groupby(keys, as_index=False).agg(WHOLE | {"drawn": "all"})
