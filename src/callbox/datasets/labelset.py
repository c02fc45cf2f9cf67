"""A label set: the clips and boxes that one model learns from and is validated on."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES
from callbox.core.image import FRAME_S, STEP_S
from callbox.core.parquet import read_table, write_table
from callbox.datasets.clips import WHOLE, outlines

CLIPS_FILE, BOXES_FILE, MASKS_FILE = "clips.parquet", "boxes.parquet", "masks.parquet"
OUTCOMES_FILE = "outcomes.parquet"  # beside those of a round
CORRECTION = "correction"  # a column that numbers a person's corrections, where a round has any


def no_masks() -> pd.DataFrame:
    return pd.DataFrame({"clip": 0, **dict.fromkeys(EDGES, 0.0), "annotation": 0}, index=pd.RangeIndex(0))


def by_clip(first: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """Tables of boxes as one, in the order that a label set needs."""
    filled = [table for table in others if len(table)]
    return (
        pd.concat([first, *filled]).sort_values("clip", kind="stable", ignore_index=True) if filled else first
    )


@dataclass(frozen=True)
class LabelSet:
    """Clips are numbered by position, and boxes sorted by clip. Times count from a recording's start.

    A clip's `use` is train, val, none or, where a round's rule kept it from training, discarded.
    A box without a confidence is as a person drew it.
    """

    clips: pd.DataFrame
    boxes: pd.DataFrame
    masks: pd.DataFrame = field(default_factory=no_masks)
    """Regions in doubt, which teach neither a call nor background. Without any there is no file."""

    @classmethod
    def read(cls, folder: Path, brief: bool = False) -> LabelSet:
        """`brief` leaves out where the clips are, which is most of their size and no use for counting."""
        clips = read_table(folder / CLIPS_FILE, ["clip", "dataset", "level", "use"] if brief else None)
        masks = read_table(folder / MASKS_FILE) if (folder / MASKS_FILE).exists() else no_masks()
        return cls(clips, read_table(folder / BOXES_FILE), masks)

    def write(self, folder: Path) -> None:
        if len(self.masks):
            write_table(self.masks, folder / MASKS_FILE)
        else:
            (folder / MASKS_FILE).unlink(missing_ok=True)
        write_table(self.clips, folder / CLIPS_FILE)
        write_table(self.boxes, folder / BOXES_FILE)

    def _tables(self) -> list[pd.DataFrame]:
        return [self.clips, self.boxes, self.masks]

    def of(self, datasets: Collection[str]) -> LabelSet:
        """These datasets alone, numbered anew, so that nothing in the result depends on the others."""
        chosen = self.clips["dataset"].isin(datasets).to_numpy()
        number = np.cumsum(chosen) - 1
        tables = (table[chosen[table["clip"]]].reset_index(drop=True) for table in self._tables())
        clips, boxes, masks = (table.assign(clip=number[table["clip"]]) for table in tables)
        if "confidence" in boxes and boxes["confidence"].isna().all():
            boxes = boxes.drop(columns="confidence")
        return LabelSet(clips, boxes, masks)

    def __add__(self, other: LabelSet) -> LabelSet:
        shifted = (table.assign(clip=table["clip"] + len(self.clips)) for table in other._tables())
        return LabelSet(
            *(pd.concat(pair, ignore_index=True) for pair in zip(self._tables(), shifted, strict=True))
        )

    def used_for(self, use: str) -> pd.DataFrame:
        return self.clips[self.clips["use"] == use]

    @property
    def validates_on_calls(self) -> bool:
        """Whether people drew the validation calls. If not, they can choose a threshold but give no score."""
        clips = self.used_for("val")
        return bool(((clips["level"] == "call") & ~clips["clip"].isin(self.unsure_clips())).all())

    def unsure_clips(self) -> np.ndarray:
        """Those with a mask, or with a box that a model made."""
        made = self.boxes[self.boxes["confidence"].notna()] if "confidence" in self.boxes else self.boxes[:0]
        return np.union1d(made["clip"], self.masks["clip"])

    def validation(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The validation audio as whole spans, and its calls put together again, in each span's time."""
        clips, keys = self.used_for("val"), ["dataset", "recording", "span_start_s"]
        spans = outlines(clips, keys)
        boxes = self.boxes.join(clips.groupby(keys).ngroup().rename("span"), on="clip", how="inner")
        is_drawn = (self.clips["level"] == "call").to_numpy()[boxes["clip"]]
        calls = boxes[is_drawn].groupby(["span", "annotation"], as_index=False).agg(WHOLE)
        calls = pd.concat([calls, _once(boxes[~is_drawn], clips)], ignore_index=True)
        calls[["start_s", "end_s"]] -= spans["span_start_s"].to_numpy()[calls["span"], None]
        return spans.assign(duration_s=spans["frames"] * FRAME_S), calls


def _once(boxes: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """The calls of one bout share its annotation, so each is taken from the clip in whose middle it lies."""
    starts_s = clips.groupby(["dataset", "recording", "span_start_s"])["start_s"]
    start_s, first_s, last_s = (
        column.loc[boxes["clip"]].to_numpy()
        for column in (clips["start_s"], starts_s.transform("min"), starts_s.transform("max"))
    )
    centre_s = boxes[["start_s", "end_s"]].to_numpy().mean(axis=1) - start_s
    is_central = ((centre_s >= STEP_S / 2) | (start_s == first_s)) & (
        (centre_s < 1.5 * STEP_S) | (start_s == last_s)
    )
    return boxes.loc[is_central, ["span", "annotation", *EDGES]]
