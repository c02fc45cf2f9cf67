"""Where a model is wrong on the unseen site: its missed and false calls, by recording and as examples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from callbox.core.image import CLIP_FRAMES, FRAME_S
from callbox.core.parallel import cores, ordered_map
from callbox.core.parquet import read_table
from callbox.core.paths import SPECTROGRAMS
from callbox.datasets.splits import random_keys
from callbox.project.params import Params
from callbox.results.report.excerpts import Example, Panel, drawn, excerpt
from callbox.results.report.wording import counted
from callbox.scores.matching import IOUS
from callbox.spectrograms.read import INDEX, Frames

KINDS = {
    "missed call": "No detection overlaps an annotated call.",
    "false call": "A detection overlaps no annotated call.",
    "poor fit": "A detection overlaps an annotated call, but does not match it.",
}
WORST_RECORDINGS = 10
PER_KIND = 6
MAX_FRAMES = 4 * CLIP_FRAMES


@dataclass(frozen=True)
class Mistakes:
    model: str
    boxes: pd.DataFrame
    """As `scores.holdout.matches` gives them, plus `is_call`, `missed` and `false`."""

    @classmethod
    def of(cls, model: str, matches: pd.DataFrame) -> Mistakes:
        is_call, wrong = matches["confidence"].isna(), ~matches["matched"]
        return cls(model, matches.assign(is_call=is_call, missed=wrong & is_call, false=wrong & ~is_call))

    def sentences(self) -> list[str]:
        """The counts, and how many of each are near misses."""
        calls, detections = (self.boxes[self.boxes["is_call"] == side] for side in (True, False))
        missed, false = calls[calls["missed"]], detections[detections["false"]]
        texts = [f"The model `{self.model}` misses {len(missed):,} of {counted(len(calls), 'call')}."]
        if near := (missed["iou"] > 0).sum():
            texts.append(f"At {near:,} of those it has a detection that fits poorly.")
        if detections.empty:
            return [*texts, "It detects nothing at its threshold."]
        near = (false["iou"] > 0).sum()
        parts = (
            f": {near:,} as a poor fit, and {len(false) - near:,} where no call is annotated" if near else ""
        )
        return [
            *texts,
            f"Of its {counted(len(detections), 'detection')}, {len(false):,} count as false{parts}.",
        ]

    def by_recording(self) -> pd.DataFrame:
        """The recordings with mistakes, those with the most first."""
        table = self.boxes.groupby("recording", as_index=False).agg(
            calls=("is_call", "sum"), missed=("missed", "sum"), false=("false", "sum")
        )
        table = table.assign(found=table["calls"] - table["missed"], wrong=table["missed"] + table["false"])
        return table[table["wrong"] > 0].sort_values("wrong", ascending=False, kind="stable")

    def chosen(self) -> pd.DataFrame:
        """Mistakes of each `kind` by lot: one from each recording, the worst first, before any second."""
        wrong = self.boxes[self.boxes["missed"] | self.boxes["false"]]
        kind = np.select([wrong["iou"] > 0, wrong["missed"]], ["poor fit", "missed call"], "false call")
        wrong = wrong.assign(
            kind=kind,
            place=pd.Index(self.by_recording()["recording"]).get_indexer(pd.Index(wrong["recording"])),
            random_key=random_keys("mistakes", wrong.index),
        )
        # A poor fit is a missed and a false call, and is shown once.
        wrong = wrong[(kind != "poor fit") | wrong["false"]].sort_values("random_key")
        wrong["turn"] = wrong.groupby(["kind", "recording"]).cumcount()
        return wrong.sort_values(["turn", "place"], kind="stable").groupby("kind").head(PER_KIND)

    def examples(self, params: Params) -> Iterator[Example]:
        """The chosen mistakes, each in the middle of its excerpt."""
        chosen, site = self.chosen(), str(params.holdout)
        index = read_table(SPECTROGRAMS / site / INDEX).set_index("recording")
        recordings = Frames(index.loc[chosen["recording"]].assign(dataset=site), SPECTROGRAMS)

        def example(k: int) -> Example:
            box, frames = chosen.iloc[k], recordings[k]
            length = int(np.clip((box["end_s"] - box["start_s"] + 1) / FRAME_S, CLIP_FRAMES, MAX_FRAMES))
            first = int((box["start_s"] + box["end_s"]) / 2 / FRAME_S - length / 2)
            first = max(min(first, len(frames) - length), 0)
            shown = excerpt(
                params, site, box["recording"], first * FRAME_S, frames[first : first + length], length
            )
            around = self.boxes[
                (self.boxes["recording"] == box["recording"])
                & (self.boxes["end_s"] > shown.area["start_s"])
                & (self.boxes["start_s"] < shown.area["end_s"])
            ].drop(box.name)
            marked = chosen.iloc[[k]].assign(caption=box["kind"])
            subject = drawn(marked, "wrong call" if box["is_call"] else "wrong detection")
            boxes = drawn(around[around["is_call"]], "call") + drawn(around[~around["is_call"]], "detection")
            return Example(box["kind"], "", shown, [Panel("", boxes + subject, _reason(box))], subject[0])

        return ordered_map(example, range(len(chosen)), cores())


def _reason(box: pd.Series) -> str:
    if box["is_call"]:
        return "The model detects nothing at this annotated call."
    detection, limit = f"This detection, with a confidence of {box['confidence']:.2f},", IOUS["iou50"]
    if not box["iou"]:
        return f"{detection} overlaps no annotated call."
    if box["iou"] >= limit:
        return f"{detection} fits a call that another detection already matches."
    iou = math.floor(box["iou"] * 100) / 100
    return f"{detection} has an IoU of {iou:.2f} with the nearest call, and a match takes {limit:g}."
