"""A simulated reviewer corrects bouts of the real sites, and teaches. How good are the other bouts then?

python benchmarks/reviewer.py [SITE ...] [--seeds N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from site_scores import SHARED, SITES, audio, table

import callbox
from callbox.core.geometry import EDGES
from callbox.scores.matching import Overlaps, f1_score

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from reviews import opened

COUNTS = (1, 3, 10)


def label_f1(boxes, truth):
    """Doubtful boxes are no calls."""
    tables = boxes[boxes["review"] == ""], truth
    names = pd.Index(pd.concat([part["recording"] for part in tables]).unique())
    found, true = ((part[EDGES].to_numpy(float), names.get_indexer(part["recording"])) for part in tables)
    return float(f1_score(Overlaps(*found, *true).matched(0.5).sum(), *map(len, tables)))


def correct(tab, truth):
    """Draw the true calls of the bout in view, and reject its other boxes. Returns the true calls left."""
    view, middle_s = tab.shown["view"], (truth["start_s"] + truth["end_s"]) / 2
    is_own = (truth["recording"] == view["recording"]) & (truth["label"] == view["label"])
    is_own &= middle_s.between(view["start_s"], view["end_s"])
    tab.draw(truth[is_own].astype(object).replace(np.nan, None))
    tab.change(*(box for box in tab.boxes if box["review"] != "accepted"), review="rejected")
    return truth[~is_own]


def review(site, calls, seed):
    """After each count of bouts, the label F1 of the others: as taught, and as they were at the start.

    Without a seed, the bouts come in the page's order.
    """
    truth, done, random = pd.read_csv(table(site, "truth")), [], np.random.default_rng(seed)
    out = calls.with_name(f"{site}.{seed}.csv")
    with opened(calls, audio(site), bouts=table(site, "bouts"), out=out) as tab:
        first, untaught = tab.session.boxes, {}
        views = random.permutation(first["view"].unique()).tolist()
        for count in range(1, max(count for count in COUNTS if count < len(views)) + 1):
            tab.ask("look", **{"advance": True} if seed is None else {"view": views[count - 1]})
            truth, done = correct(tab, truth), [*done, tab.view]
            untaught[tab.shown["view"]["label"]] = tab.view
            # A random order does not depend on the lessons, so there they can wait until they are scored.
            while untaught and (seed is None or count in COUNTS):
                tab.ask("look", view=untaught.popitem()[1])
                tab.teach()
            if count in COUNTS:
                now = tab.session.boxes
                yield count, *(label_f1(boxes[~boxes["view"].isin(done)], truth) for boxes in (now, first))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sites", metavar="SITE", nargs="*", default=SITES)
    parser.add_argument("--seeds", type=int, default=3, help="The number of random orders.")
    arguments = parser.parse_args()
    if not (SHARED / "sites").is_dir():
        sys.exit(f"The sites are not in {SHARED / 'sites'}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for site in arguments.sites:
            calls, boxes = (
                Path(folder, f"{site}.csv"),
                callbox.refine(table(site, "bouts"), audio(site)).boxes,
            )
            boxes.to_csv(calls, index=False)
            start = label_f1(boxes, pd.read_csv(table(site, "truth")))
            for seed in [None, *range(arguments.seeds)]:
                order = "page" if seed is None else "random"
                rows += [(site, order, *row) for row in [(0, start, start), *review(site, calls, seed)]]
    scores = pd.DataFrame(rows, columns=["site", "order", "bouts", "taught", "untaught"])
    for name in ("taught", "untaught"):
        wide = scores.pivot_table(name, "site", ["order", "bouts"])
        wide.loc["mean of the full rows"] = wide.dropna().mean()
        print(f"\nLabel F1 on the unreviewed bouts, {name}\n{wide.round(3).to_string(na_rep='')}")


if __name__ == "__main__":
    main()
