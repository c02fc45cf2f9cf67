"""Each scored model's entry in the summary."""

import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import LABELS, SCORES
from callbox.datasets.labelset import OUTCOMES_FILE, LabelSet
from callbox.labels.outcomes import in_training, unreplaced_share
from callbox.labels.truth import compare_labels, with_true_calls
from callbox.project.params import Params
from callbox.project.roles import rule_for
from callbox.scores.matching import IOUS, f1_score

METRICS = [*(f"f1_{name}" for name in IOUS), "f1_at_val_threshold"]


def summarise(params: Params, name: str, counts: pd.DataFrame | None) -> dict[str, float]:
    """The scores of a model and of its labels. `counts` are those of each hold-out recording, if any."""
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
            if rule_for(params, name).masks:
                human = in_training(read_table(LABELS / name / OUTCOMES_FILE), labels.clips)
                entry["masked_share"] = unreplaced_share(human["outcome"])
        entry |= compare_labels(*with_true_calls(labels, params.datasets, params.spectrogram))
    return {key: round(value, 4) for key, value in entry.items()}
