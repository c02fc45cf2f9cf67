"""The real sites, and label F1 as their README defines it."""

from pathlib import Path

import numpy as np
import pandas as pd

from callbox.core.geometry import EDGES, simultaneous
from callbox.scores.matching import Overlaps, f1_score

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Settings were chosen on the first four and on field/calls, but those for labels without examples on all.
SITES = ["nocturnal", "nips4b", "piha", "canary", "hermits", "costa_rica", "owls", "bengalese_finch"]
AUDIO = {"nocturnal": SHARED / "field/bouts/audio", "nips4b": SHARED / "field/nips4bplus/audio"}


def table(site: str, name: str) -> Path:
    return SHARED / "sites" / site / f"{name}.csv"


def audio(site: str) -> Path:
    return AUDIO.get(site, SHARED / "sites" / site / "audio")


def label_f1(site: str, made: pd.DataFrame, without: frozenset[str] = frozenset()) -> float:
    """Examples, boxes on them and doubtful boxes are left out, and so are the recordings `without`."""
    examples, truth = (pd.read_csv(table(site, name)) for name in ("examples", "truth"))
    keys = ["recording", "start_s", "end_s"]
    truth = truth[~pd.MultiIndex.from_frame(truth[keys]).isin(pd.MultiIndex.from_frame(examples[keys]))]
    made = made[made["review"] != "doubtful"] if "review" in made else made
    tables = [boxes[~boxes["recording"].isin(without)] for boxes in (made, examples, truth)]
    names = pd.Index(pd.concat(tables)["recording"].unique())
    found, shown, true = (boxes[EDGES].to_numpy(float) for boxes in tables)
    found_in, shown_in, true_in = (names.get_indexer(boxes["recording"]) for boxes in tables)

    i, j = simultaneous(found, shown, found_in, shown_in)
    common_s = np.minimum(found[i, 1], shown[j, 1]) - np.maximum(found[i, 0], shown[j, 0])
    kept = ~np.isin(np.arange(len(found)), i[common_s >= (found[i, 1] - found[i, 0]) / 2])
    matches = Overlaps(found[kept], found_in[kept], true, true_in).matched(0.5).sum()
    return float(f1_score(matches, kept.sum(), len(true)))
