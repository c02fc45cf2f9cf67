"""metrics/summary.json: one entry for each scored model."""

import json

from callbox.files import replacing
from callbox.labelset import LabelSet
from callbox.layout import LABELS, SCORES, SUMMARY
from callbox.params import Params
from callbox.tables import read_table
from callbox.truth import label_scores


def run(params: Params) -> None:
    summary = {name: _entry(params, name) for name in params.scored}
    with replacing(SUMMARY) as partial:
        partial.write_text(json.dumps(summary, indent=2) + "\n")
    for name, entry in summary.items():
        print(f"{name}: " + ", ".join(f"{key} {value}" for key, value in entry.items()))


def _entry(params: Params, name: str) -> dict[str, float]:
    entry = {
        str(key): float(value)
        for key, value in read_table(SCORES / name / "validation.parquet").iloc[0].items()
    }
    if params.holdout:
        curves = read_table(SCORES / name / "curves.parquet")
        chosen = curves[(curves["iou"] == "iou50") & (curves["threshold"] == entry["threshold"])]
        best = {f"f1_{iou}": float(f1) for iou, f1 in curves.groupby("iou")["f1"].max().items()}
        entry = {**best, "f1_at_val_threshold": float(chosen["f1"].item()), **entry}
    if name in params.rounds:
        clips = LabelSet.read(LABELS / name).clips
        lost = clips[clips["discarded"]]
        trains = (
            split in params.datasets[data].train_splits
            for data, split in zip(lost["dataset"], lost["split"], strict=True)
        )
        entry["discarded_clips"] = sum(trains)
    if name in params.rounds or name == "human":
        entry |= label_scores(LabelSet.read(LABELS / name), params)
    return {key: round(value, 4) for key, value in entry.items()}
