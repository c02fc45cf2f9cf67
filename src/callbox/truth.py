"""True call boxes of bout-labelled datasets. They train `ceiling` and score labels, and nothing else."""

import numpy as np
import pandas as pd

from callbox.clips import cut
from callbox.geometry import EDGES
from callbox.labelset import LabelSet
from callbox.layout import TRUTH
from callbox.matching import Overlaps
from callbox.params import Params
from callbox.tables import read_table


def with_true_calls(labels: LabelSet, params: Params) -> tuple[LabelSet, LabelSet]:
    """The datasets of `labels` that have true calls: with their boxes as they are, and with the true ones."""
    tables = [read_table(TRUTH / f"{name}.parquet").assign(dataset=name) for name in sorted(params.datasets)]
    truth = pd.concat(tables, ignore_index=True)
    known = labels.of(truth["dataset"].unique().tolist())
    boxes = cut(truth, known.clips, params.spectrogram)
    boxes["label"] = truth["label"].take(boxes["annotation"].to_numpy()).to_numpy()
    return known, LabelSet(known.clips, boxes)


def label_scores(labels: LabelSet, params: Params) -> dict[str, float]:
    """Boxes against true boxes, clip by clip at IoU 0.5. Those of a discarded clip are misses."""
    made, true = (side.boxes for side in with_true_calls(labels, params))
    if not len(true):
        return {}
    overlaps = Overlaps(
        made[EDGES].to_numpy(), made["clip"].to_numpy(), true[EDGES].to_numpy(), true["clip"].to_numpy()
    )
    return {
        "label_f1": float(overlaps.curve(np.ones(len(made)), 0.5).f1[0]),
        "boxes_per_true_box": len(made) / len(true),
    }
