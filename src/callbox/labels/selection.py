"""Which clips of a round's label set train."""

import numpy as np
import pandas as pd

from callbox.datasets.splits import random_keys
from callbox.labels.outcomes import in_training
from callbox.labels.rule import Rule


def select_clips(clips: pd.DataFrame, outcomes: pd.DataFrame, rule: Rule, fraction: float) -> pd.DataFrame:
    """The clips with their `use` in a round.

    Only a `fraction` of each dataset's recordings trains, rounded up. Unless the method masks, a clip with
    a human box that was not replaced is discarded.
    """
    use = clips["use"].mask(_beyond(fraction, clips), "none")
    if not rule.masks:
        human = in_training(outcomes, clips.assign(use=use))
        use = use.mask(clips["clip"].isin(human.loc[human["outcome"] != "replaced", "clip"]), "discarded")
    return clips.assign(use=use)


def _beyond(fraction: float, clips: pd.DataFrame) -> pd.Series:
    """The training clips of the recordings that a fraction leaves out."""
    trains = clips["use"] == "train"
    recordings = clips.loc[trains, ["dataset", "recording"]].drop_duplicates()
    keys = recordings.assign(key=random_keys("fraction", recordings["recording"])).groupby("dataset")["key"]
    dropped = recordings[keys.rank() > np.ceil(fraction * keys.transform("size"))]
    return trains & pd.MultiIndex.from_frame(clips[dropped.columns]).isin(pd.MultiIndex.from_frame(dropped))
