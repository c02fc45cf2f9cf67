"""Which channel of its recording each box is heard on. 0 is a mix of all."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from callbox.annotations.types import CHANNEL
from callbox.audio.stream import Recording


def box_channels(boxes: pd.DataFrame, recordings: Mapping[str, Recording]) -> pd.Series:
    """As the table says. A recording with one channel is its own mix, as after a user has mixed it down."""
    if CHANNEL not in boxes:
        return pd.Series(0, boxes.index)
    several = [name for name, recording in recordings.items() if recording.channels > 1]
    return boxes[CHANNEL].where(boxes["recording"].isin(several)).fillna(0).astype(int)


def recording_channels(
    boxes: pd.DataFrame, recordings: Mapping[str, Recording], asked: int | None
) -> tuple[dict[str, int], np.ndarray]:
    """For training: one channel for each recording, and which boxes are heard on it.

    Without one `asked` for, it is the channel that all its boxes are on: the others' calls have no labels.
    """
    channels = box_channels(boxes, recordings)
    if asked:
        # Tools that know no channels write 1 throughout.
        heard = channels.isin([0, asked]) | bool((channels <= 1).all())
        return dict.fromkeys(recordings, asked), heard.to_numpy()
    spread = channels.groupby(boxes["recording"]).agg(["min", "max"])
    shared = spread["min"][spread["min"] == spread["max"]]
    chosen = {name: int(shared.get(name, 0)) for name in recordings}
    for name, channel in chosen.items():
        recordings[name].on_channel(channel or None)  # which refuses one that it lacks
    return chosen, np.ones(len(boxes), bool)
