"""Tables about the models: their scores and their training curves."""

import json

import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import CURVES, SCORES, SUMMARY
from callbox.project.params import Params
from callbox.project.roles import scored_models

STEPS = [
    "f1_iou25",
    "f1_iou50",
    "f1_iou75",
    "f1_at_val_threshold",
    "f1_on_clips",
    "threshold",
    "val_f1_iou50",
    "label_f1",
]
LOGGED = {
    "box_loss": "train/box_loss",
    "val_map50": "val/map50",
    "val_map50_95": "val/map50_95",
    "val_f1": "val/f1",
}


def _curves(params: Params) -> pd.DataFrame:
    if not params.holdout:
        return pd.DataFrame(columns=["model", "curve", "threshold", "precision", "recall", "f1"])
    return pd.concat(
        [read_table(SCORES / name / "curves.parquet").assign(model=name) for name in scored_models(params)]
    )


def steps(params: Params) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(json.loads(SUMMARY.read_text()), orient="index")
    table["f1_on_clips"] = _curves(params).query("curve == 'clips'").groupby("model")["f1"].max()
    return table.reindex(columns=STEPS).reset_index(names="model")


def precision_recall(params: Params) -> pd.DataFrame:
    return _curves(params).query("curve == 'iou50' and recall > 0")[
        ["model", "threshold", "precision", "recall"]
    ]


def epochs(params: Params) -> pd.DataFrame:
    """What DVCLive logged, with the hold-out's F1 for the models that kept their epochs.

    `release` has only its loss: it validates on the hold-out too, so its scores compare with no other's.
    """
    tables = []
    for name in [*scored_models(params), "release"]:
        files = {key: CURVES / name / f"plots/metrics/{file}.tsv" for key, file in LOGGED.items()}
        if name == "release":
            files = {"box_loss": files["box_loss"]}
        logs = {key: pd.read_csv(file, sep="\t") for key, file in files.items() if file.exists()}
        table = pd.DataFrame(
            {"model": name, "epoch": logs["box_loss"]["step"] + 1}
            | {key: log.iloc[:, -1] for key, log in logs.items()}
        )
        if params.holdout and name != "release":
            table = table.merge(
                read_table(SCORES / name / "epochs.parquet").astype({"epoch": int}), how="left"
            )
        tables.append(table)
    return pd.concat(tables).reindex(columns=["model", "epoch", *LOGGED, "unseen_f1"])
