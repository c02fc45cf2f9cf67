from types import SimpleNamespace

import pandas as pd

from callbox.labels.borrowing import with_borrowed_examples
from callbox.labels.guide import make_guide

STORE = SimpleNamespace(open_recordings=lambda dataset, names: [f"{dataset}/{name}" for name in names])


def boxes(labels):
    start_s = pd.Series(range(len(labels)), dtype=float)
    edges = {"start_s": start_s, "end_s": start_s + 0.5, "low_hz": 1000.0, "high_hz": 2000.0}
    return pd.DataFrame(edges).assign(label=labels, number=0)


def test_every_spelling_of_a_label_borrows_unless_it_has_examples():
    guide = make_guide(boxes(["Wren", "wren", "tit", ""]), boxes(["tit"]), ["marsh/a.wav"], None)
    calls = boxes(["WREN", "tit", "", "wren", "wren"]).assign(dataset="ridge", recording="b.wav")
    guide = with_borrowed_examples(guide, calls.assign(drawn=[True] * 4 + [False]), STORE)
    edges, recording, label = guide.examples
    found = [
        (guide.names[k], guide.audio[r], at) for k, r, at in zip(label, recording, edges[:, 0], strict=True)
    ]
    wrens = [(name, "ridge/b.wav", start_s) for name in ("Wren", "wren") for start_s in (0, 3)]
    assert sorted(found) == sorted([("tit", "marsh/a.wav", 0), *wrens])
