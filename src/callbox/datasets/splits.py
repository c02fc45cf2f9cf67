"""Train, val and test splits, chosen by name so that they hold when recordings are added."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from callbox.core.geometry import ranges
from callbox.core.image import CLIP_FRAMES, FRAME_S
from callbox.core.settings import Count, Settings, Share

MINUTE_FRAMES = round(60 / FRAME_S)


class Splits(Settings):
    """The `splits` section."""

    val: Annotated[float, Field(gt=0, le=0.5)] = 0.15
    test: Share = 0.15
    min_recordings: Count = 10
    min_val_boxes: Count = 40
    empty_share: Share = 0.1

    @model_validator(mode="after")
    def _some_train(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test must add up to less than 1")
        return self


def random_keys(purpose: str, names: Iterable[object]) -> np.ndarray:
    """A number in [0, 1) for each name, the same on every machine and whatever the other names."""
    digests = [hashlib.blake2b(f"{purpose}/{name}".encode(), digest_size=8).digest() for name in names]
    return (np.frombuffer(b"".join(digests), "<u8") >> 11) / 2**53


def split_spans(index: pd.DataFrame, splits: Splits) -> pd.DataFrame:
    """One dataset's index as spans with a split: whole recordings, or their minutes if there are few."""
    frames = index["frames"].to_numpy()
    by_minute = len(index) < splits.min_recordings
    counts = np.maximum(-(-(frames - CLIP_FRAMES) // MINUTE_FRAMES), 1) if by_minute else np.ones_like(frames)
    recording, minute = ranges(np.zeros_like(counts), counts)
    first = minute * MINUTE_FRAMES
    spans = index.take(recording).reset_index(drop=True)
    spans["start_s"] = first * FRAME_S
    spans["row"] += first
    spans["frames"] = np.where(minute == counts[recording] - 1, frames[recording] - first, MINUTE_FRAMES)
    random_key = random_keys(
        "split", (f"{name}/{m}" for name, m in zip(spans["recording"], minute, strict=True))
    )
    split = np.select(
        [random_key < splits.val, random_key < splits.val + splits.test], ["val", "test"], "train"
    )
    return spans.assign(random_key=random_key, split=split)


def size_validation(spans: pd.DataFrame, boxes: np.ndarray, splits: Splits) -> np.ndarray:
    """The splits of the call-labelled spans, which hold `boxes` each, with validation made usable.

    In a small project it grows, by the spans' random keys, to `min_val_boxes` or a third of the boxes.
    It never takes more than half of them, so that the rest can train.
    """
    split = spans["split"].to_numpy(object, copy=True)
    total, held = boxes.sum(), 0
    wanted = min(splits.min_val_boxes, total / 3)
    for span in np.argsort(spans["random_key"].to_numpy(), kind="stable"):
        if split[span] != "val" and (held >= wanted or not boxes[span]):
            continue
        fits = held + boxes[span] <= total / 2
        split[span] = "val" if fits else "train"
        held += boxes[span] * fits
    return split
