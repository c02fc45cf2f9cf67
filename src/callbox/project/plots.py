"""The figures, which `dvc plots` and the report draw from the same files in metrics/."""

from dataclasses import dataclass
from pathlib import Path

from callbox.core import paths

TEMPLATE = paths.PLOTS / "by_model.json"
EPOCHS = paths.PLOTS / "epochs.csv"
PRECISION_RECALL = paths.PLOTS / "precision_recall.csv"
BOX_LENGTHS = paths.PLOTS / "box_lengths.csv"


@dataclass(frozen=True)
class Plot:
    """One line for each value in the file's `model` column, or one bar if that is `x`."""

    title: str
    file: Path
    x: str
    y: str
    x_label: str
    y_label: str

    def definition(self) -> dict[str, object]:
        """For dvc.yaml. DVC's bars lie on their side."""
        bars = self.x == "model"
        (x, x_label), (y, y_label) = [(self.x, self.x_label), (self.y, self.y_label)][:: -1 if bars else 1]
        template = "bar_horizontal" if bars else TEMPLATE.as_posix()
        labels = {"title": self.title, "x_label": x_label, "y_label": y_label}
        return {"template": template, "x": x, "y": {self.file.as_posix(): y}, **labels}


PLOTS = {
    "steps": Plot(
        "Each step on the unseen site",
        paths.RESULT_TABLES / "steps.csv",
        "model",
        "f1_at_val_threshold",
        "model",
        "F1 at the validation threshold",
    ),
    "precision_recall": Plot(
        "Precision against recall, unseen site",
        PRECISION_RECALL,
        "recall",
        "precision",
        "recall",
        "precision",
    ),
    "box_lengths": Plot(
        "Box lengths in the bout datasets",
        BOX_LENGTHS,
        "length_s",
        "share",
        "length (s)",
        "share of boxes up to this length",
    ),
    "val_map": Plot("Validation mAP", EPOCHS, "epoch", "val_map50", "epoch", "mAP at IoU 0.5"),
    "box_loss": Plot("Box loss in training", EPOCHS, "epoch", "box_loss", "epoch", "box loss"),
    "val_f1": Plot("F1 on the validation clips", EPOCHS, "epoch", "val_f1", "epoch", "best F1 at IoU 0.5"),
    "unseen_f1": Plot(
        "F1 on the unseen site (with keep_epochs)",
        EPOCHS,
        "epoch",
        "unseen_f1",
        "epoch",
        "best F1 at IoU 0.5",
    ),
}

# DVC's own templates draw one line for each revision. This one draws one for each model in each.
BY_MODEL = {
    "data": {"values": "<DVC_METRIC_DATA>"},
    "title": "<DVC_METRIC_TITLE>",
    "width": 300,
    "height": 300,
    "transform": [{"filter": "datum['<DVC_METRIC_Y>'] !== ''"}],
    # In the file's order: fusion makes recall fall again at the lowest thresholds.
    "mark": {"type": "line", "tooltip": True, "order": False},
    "encoding": {
        "x": {"field": "<DVC_METRIC_X>", "type": "quantitative", "title": "<DVC_METRIC_X_LABEL>"},
        "y": {"field": "<DVC_METRIC_Y>", "type": "quantitative", "title": "<DVC_METRIC_Y_LABEL>"},
        "color": {"field": "model", "type": "nominal"},
        "strokeDash": {"field": "rev", "type": "nominal"},
    },
}
