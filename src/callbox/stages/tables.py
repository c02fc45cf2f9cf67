"""The tables in metrics/tables, and the curves in metrics/plots."""

import json

from callbox.core.files import write_bytes
from callbox.core.parquet import write_csv
from callbox.core.paths import CLIPS, LABELS, RESULT_TABLES
from callbox.datasets.labelset import LabelSet
from callbox.project import plots
from callbox.project.params import Params
from callbox.project.roles import scored_models
from callbox.results.analysis import label_tables, model_tables
from callbox.results.analysis.rounds import read_rounds


def run(params: Params) -> None:
    rounds = read_rounds(params, brief=True)
    scored = {
        name: rounds[name].labels if name in rounds else LabelSet.read(LABELS / name, brief=True)
        for name in scored_models(params)
    }
    tables = {
        "label_style": label_tables.label_style(
            LabelSet.read(CLIPS, brief=True), params.rule, params.spectrogram
        ),
        "rounds": label_tables.per_round(rounds),
        "transitions": label_tables.transitions(rounds),
        "discards": label_tables.discards(rounds),
        "boxes": label_tables.boxes_per_split(
            scored | {"release": LabelSet.read(LABELS / "release", brief=True)}
        ),
        "steps": model_tables.steps(params),
    }
    for name, table in tables.items():
        write_csv(table, RESULT_TABLES / f"{name}.csv")
    write_csv(label_tables.box_lengths(scored), plots.BOX_LENGTHS)
    write_csv(model_tables.precision_recall(params), plots.PRECISION_RECALL)
    write_csv(model_tables.epochs(params), plots.EPOCHS)
    write_bytes(json.dumps(plots.BY_MODEL, indent=2).encode() + b"\n", plots.TEMPLATE)
