"""The `train`, `pretrain` and `splitter` sections."""

from typing import Annotated, Literal

from pydantic import Field

from callbox.core.settings import Count, Seed, Settings, Share
from callbox.models.metadata import WindowSeconds


class Train(Settings):
    network: Literal["swift", "compact", "yolo11s"] = "swift"
    init: Annotated[str, Field(min_length=1)] = "simulated"
    seed: Seed = 0
    epochs: Count = 10
    teacher_epochs: Count = 100
    patience: Count = 10
    blend: Share = 0.5
    batch: Annotated[int, Field(ge=2, le=4096)] = 16
    lr: Annotated[float, Field(gt=0, le=1)] = 0.004
    mixup: Share = 0.3
    mixup_off_epochs: Annotated[int, Field(ge=0)] = 3
    disturbances: Share = 0
    keep_epochs: bool = False
    window_s: WindowSeconds = 12


class Pretrain(Settings):
    minutes: Annotated[float, Field(ge=0.5, le=6000)] = 60
    epochs: Count = 10
    seed: Seed = 0


class SplitterSchedule(Settings):
    """The defaults fine-tune the shipped splitter."""

    scenes: Annotated[int, Field(ge=2, le=1_000_000, multiple_of=2)] = 3000
    epochs: Count = 8
    steps: Count = 100
    lr: Annotated[float, Field(gt=0, le=1)] = 0.001
    seed: Seed = 0
