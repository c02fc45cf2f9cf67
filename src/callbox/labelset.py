"""A label set: the clips and boxes that one model learns from and is validated on."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.geometry import EDGES
from callbox.image import FRAME_S
from callbox.tables import read_table, write_table

CLIPS_FILE, BOXES_FILE = "clips.parquet", "boxes.parquet"
OUTCOMES_FILE = "outcomes.parquet"  # beside those of a round


@dataclass(frozen=True)
class LabelSet:
    """Clips are numbered by position, and boxes sorted by clip. Times count from a recording's start.

    A clip's `use` is train, val, none or, where a round's rule kept it from training, discarded.
    """

    clips: pd.DataFrame
    boxes: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> "LabelSet":
        return cls(read_table(folder / CLIPS_FILE), read_table(folder / BOXES_FILE))

    def write(self, folder: Path) -> None:
        write_table(self.clips, folder / CLIPS_FILE)
        write_table(self.boxes, folder / BOXES_FILE)

    def of(self, datasets: Collection[str]) -> "LabelSet":
        """These datasets alone, numbered anew, so that nothing in the result depends on the others."""
        chosen = self.clips["dataset"].isin(datasets).to_numpy()
        number = np.cumsum(chosen) - 1
        boxes = self.boxes[chosen[self.boxes["clip"]]]
        clips = self.clips[chosen].assign(clip=number[chosen])
        return LabelSet(
            clips.reset_index(drop=True), boxes.assign(clip=number[boxes["clip"]]).reset_index(drop=True)
        )

    def __add__(self, other: "LabelSet") -> "LabelSet":
        shift = len(self.clips)
        return LabelSet(
            pd.concat([self.clips, other.clips.assign(clip=other.clips["clip"] + shift)], ignore_index=True),
            pd.concat([self.boxes, other.boxes.assign(clip=other.boxes["clip"] + shift)], ignore_index=True),
        )

    def used_for(self, use: str) -> pd.DataFrame:
        return self.clips[self.clips["use"] == use]

    def validation(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The validation audio as whole spans, and its calls put together again, in each span's time."""
        clips = self.used_for("val")
        by_span = clips.assign(stop=clips["row"] + clips["frames"]).groupby(
            ["dataset", "recording", "span_start_s"]
        )
        spans = by_span.agg(row=("row", "min"), stop=("stop", "max")).reset_index()
        boxes = self.boxes.join(by_span.ngroup().rename("span"), on="clip", how="inner")
        outline = dict(zip(EDGES, ["min", "max", "min", "max"], strict=True))
        calls = boxes.groupby(["span", "annotation"], as_index=False).agg(outline)
        calls[["start_s", "end_s"]] -= spans["span_start_s"].to_numpy()[calls["span"], None]
        frames = spans["stop"] - spans["row"]
        return spans.assign(frames=frames, duration_s=frames * FRAME_S), calls
