"""metrics/summary.json, with one entry for each scored model, and the counts behind its scores."""

import json

import pandas as pd

from callbox.core.files import source_digest, write_bytes
from callbox.core.parquet import read_table, write_csv
from callbox.core.paths import DIGESTS, HOLDOUT_COUNTS, SCORES, SUMMARY
from callbox.project.params import Params
from callbox.project.roles import scored_models
from callbox.results.summary import summarise

HEADINGS = {
    "f1_at_val_threshold": "Hold-out F1",
    "val_f1_iou50": "Validation F1",
    "threshold": "Threshold",
    "label_f1": "Label F1",
}


def run(params: Params) -> None:
    counts = {
        name: read_table(SCORES / name / "recordings.parquet")
        for name in scored_models(params)
        if params.holdout
    }
    table = (
        pd.concat(counts, names=["model"]).reset_index("model") if counts else pd.DataFrame(columns=["model"])
    )
    if not DIGESTS.exists():
        # This dvc.yaml records no code in the lock, and `compare` must still tell versions apart.
        table["code"] = f"c{source_digest()[:7]}"
    write_csv(table, HOLDOUT_COUNTS)
    summary = {name: summarise(params, name, counts.get(name)) for name in scored_models(params)}
    write_bytes(json.dumps(summary, indent=2).encode() + b"\n", SUMMARY)
    shown = pd.DataFrame.from_dict(summary, "index").filter(list(HEADINGS)).rename(columns=HEADINGS)
    print(shown.to_string(na_rep="", float_format="{:.3f}".format), f"All scores are in {SUMMARY}.", sep="\n")
