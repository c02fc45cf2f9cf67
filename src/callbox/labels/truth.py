"""True call boxes of bout-labelled datasets. They train `ceiling` and score labels, and nothing else."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from callbox.core.bands import banded
from callbox.core.geometry import EDGES, area, at_least, of_pairs, overlap, simultaneous
from callbox.core.image import Image
from callbox.core.parquet import read_table
from callbox.core.paths import TRUTH
from callbox.datasets.clips import cut
from callbox.datasets.labelset import LabelSet
from callbox.scores.matching import Overlaps, f1_score

MASKED_SHARE = 0.5  # of a true box, from which it counts as lying in a mask


def with_true_calls(labels: LabelSet, datasets: Iterable[str], image: Image) -> tuple[LabelSet, LabelSet]:
    """The datasets of `labels` that have true calls: with their boxes as they are, and with the true ones."""
    tables = [read_table(TRUTH / f"{name}.parquet").assign(dataset=name) for name in sorted(datasets)]
    truth = pd.concat(tables, ignore_index=True)
    known = labels.of(truth["dataset"].unique().tolist())
    boxes = cut(truth, known.clips, image)
    boxes["label"] = truth["label"].take(boxes["annotation"].to_numpy()).to_numpy()
    return known, LabelSet(known.clips, boxes)


def compare_labels(made: LabelSet, true: LabelSet) -> dict[str, float]:
    """Boxes against true boxes, clip by clip at IoU 0.5. Those in a discarded clip or a mask are misses."""
    if not len(true.boxes):
        return {}
    boxes, calls, masks = (table[EDGES].to_numpy() for table in (made.boxes, true.boxes, made.masks))
    clip = true.boxes["clip"].to_numpy()
    i, j = simultaneous(calls, masks, clip, made.masks["clip"].to_numpy())
    hidden = i[at_least(of_pairs(overlap, calls, i, masks, j) / area(calls)[i], MASKED_SHARE)]
    shown = np.bincount(hidden, minlength=len(calls)) == 0
    matches = (
        Overlaps(boxes, made.boxes["clip"].to_numpy(), banded(calls[shown]), clip[shown]).matched(0.5).sum()
    )
    return {
        "label_f1": float(f1_score(matches, np.asarray(len(boxes)), len(calls))),
        "boxes_per_true_box": len(boxes) / len(calls),
    }
