"""The recordings that `refine` listens to."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from callbox.annotations.locating import locate
from callbox.annotations.types import Annotations
from callbox.audio.recording import Unopened
from callbox.audio.stream import Recording
from callbox.datasets.channels import box_channels


def with_audio(read: Annotations, files: Unopened) -> Annotations:
    """The located boxes. Only their recordings are opened."""
    read = locate(read, dict.fromkeys(files, math.inf))
    recordings = files.open_all(sorted(set(read.boxes["recording"])))
    durations_s = {name: recording.duration_s for name, recording in recordings.items()}
    cut = [name for name, recording in recordings.items() if recording.cut]
    return locate(read, dict.fromkeys(read.mentioned, math.inf) | durations_s, cut)


class Tracks:
    """A track is a recording on one channel, or mixed. They are numbered as they come."""

    def __init__(self, files: Unopened, channel: int | None):
        self.files, self.channel = files, channel
        self.numbers: dict[tuple[str, int], int] = {}

    def add(self, boxes: pd.DataFrame) -> np.ndarray:
        """The track of each box. One that names no channel joins a track that its recording has already."""
        earlier = dict(reversed(list(self.numbers)))
        channels = box_channels(boxes, self.files.opened).tolist()
        keys = [
            (name, self.channel or channel or earlier.get(name, 0))
            for name, channel in zip(boxes["recording"].tolist(), channels, strict=True)
        ]
        for key in sorted(set(keys)):
            self.numbers.setdefault(key, len(self.numbers))
        return np.array([self.numbers[key] for key in keys], int)

    def recordings(self) -> Mapping[str, Recording]:
        return {
            f"{channel}:{name}": self.files[name].on_channel(channel or None)
            for name, channel in self.numbers
        }
