"""metrics/summary.json, with one entry for each scored model, and the counts behind its scores."""

import json

import pandas as pd

from callbox.core.files import source_digest, write_bytes
from callbox.core.parquet import read_table, write_csv
from callbox.core.paths import DIGESTS, HOLDOUT_COUNTS, SCORES, SUMMARY
from callbox.project.params import Params
from callbox.project.roles import scored_models
from callbox.results.summary import summarise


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
    for name, entry in summary.items():
        print(f"{name}: " + ", ".join(f"{key} {value}" for key, value in entry.items()))
