"""From tables of bouts and examples to what the guided method is told."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from callbox.annotations.names import folded
from callbox.audio.recording import Recording
from callbox.core.geometry import EDGES
from callbox.labels.calls import Guide, Labelled
from callbox.labels.examples import common_s, together


def make_guide(
    bouts: pd.DataFrame, examples: pd.DataFrame, audio: Sequence[Recording], call_length_s: float | None
) -> Guide:
    """Both tables have the four edges, `label`, and `number`, a position in `audio`.

    An example belongs to the bouts' label that is spelt like its own, in any letter case. If it has no label,
    or no example has one of the bouts' labels, it belongs to that of the bout it lies in, or to the only one.
    """
    label, names = pd.factorize(bouts["label"], sort=True)
    spelt = {folded(name): k for k, name in enumerate(names)} | {name: k for k, name in enumerate(names)}
    own = np.array([spelt.get(name, spelt.get(folded(name), -1)) for name in examples["label"]], int)
    human, drawn = (
        Labelled(table[EDGES].to_numpy(float), table["number"].to_numpy(int), np.zeros(len(table), int))
        for table in (bouts, examples)
    )
    by_place = np.append(label, 0 if len(names) == 1 else -1)[_holders(drawn, human)]
    inherits = (own < 0) & ((examples["label"] == "").to_numpy() | (own < 0).all())
    drawn = drawn._replace(label=np.where(inherits, by_place, own))
    holders = _holders(drawn, human._replace(label=label))
    return Guide(audio, label, names.tolist(), drawn, holders, call_length_s)


def _holders(examples: Labelled, bouts: Labelled) -> np.ndarray:
    """For each example, the bout of its label that holds most of it, and of equals the shortest; or -1."""
    i, j = together(examples, bouts)
    order = np.lexsort((bouts.edges[j, 1] - bouts.edges[j, 0], -common_s(examples.edges[i], bouts.edges[j])))
    holders, (held, first) = np.full(len(examples.edges), -1), np.unique(i[order], return_index=True)
    holders[held] = j[order[first]]
    return holders
