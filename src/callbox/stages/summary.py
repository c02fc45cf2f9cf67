"""metrics/summary.json, with one entry for each scored model, and the counts behind its scores."""

import json

import pandas as pd

from callbox.core.files import write_bytes
from callbox.core.parquet import read_table, write_csv
from callbox.core.paths import HOLDOUT_COUNTS, LABELS, SCORES, SUMMARY
from callbox.datasets.labelset import OUTCOMES_FILE, LabelSet
from callbox.labels.truth import label_scores
from callbox.project.params import Params
from callbox.scores.matching import IOUS, f1_score

METRICS = [*(f"f1_{name}" for name in IOUS), "f1_at_val_threshold"]


def run(params: Params) -> None:
    counts = {
        name: read_table(SCORES / name / "recordings.parquet") for name in params.scored if params.holdout
    }
    table = (
        pd.concat(counts, names=["model"]).reset_index("model") if counts else pd.DataFrame(columns=["model"])
    )
    write_csv(table, HOLDOUT_COUNTS)
    summary = {name: _entry(params, name, counts.get(name)) for name in params.scored}
    write_bytes(json.dumps(summary, indent=2).encode() + b"\n", SUMMARY)
    for name, entry in summary.items():
        print(f"{name}: " + ", ".join(f"{key} {value}" for key, value in entry.items()))


def _entry(params: Params, name: str, counts: pd.DataFrame | None) -> dict[str, float]:
    entry = {}
    if counts is not None:
        total = counts.drop(columns="recording").sum()
        for metric in METRICS:
            entry[metric] = float(
                f1_score(total[f"matches_{metric}"], total[f"detections_{metric}"], total["annotations"])
            )
    validation = read_table(SCORES / name / "validation.parquet")
    entry |= {key: validation[key].item() for key in validation.columns}
    if name not in {"calls", "ceiling"}:
        labels = LabelSet.read(LABELS / name)
        if name in params.rounds:
            entry["discarded_clips"] = len(labels.used_for("discarded"))
            if params.rule_for(name).method == "consensus":
                outcomes = read_table(LABELS / name / OUTCOMES_FILE)
                outcome = outcomes.loc[outcomes["clip"].isin(labels.used_for("train")["clip"]), "outcome"]
                entry["masked_share"] = int((outcome != "replaced").sum()) / max(len(outcome), 1)
        entry |= label_scores(labels, params)
    return {key: round(value, 4) for key, value in entry.items()}
