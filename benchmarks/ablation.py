"""Label F1 of the consensus rule with each step left out, from cached teachers. Needs the demo (`make`).

python benchmarks/ablation.py DIR [--seeds N]

It reads neither hold-out, nor field/bouts. The real bouts are joined from field/calls, a quarter of its
recordings at a time, and refined by a teacher that has trained and validated on the other three.
"""

import argparse
import contextlib
import hashlib
import io
import shutil
from pathlib import Path
from unittest import mock

import field
import numpy as np
import pandas as pd

from callbox import consensus, views
from callbox.clips import WHOLE, cut
from callbox.detector import Detector
from callbox.frames import Frames
from callbox.labelset import LabelSet
from callbox.layout import CLIPS, INIT, LABELS, MODELS, PARAMS, SPECTROGRAMS, TABLES
from callbox.params import load_params
from callbox.proposals import propose
from callbox.relabel import by_consensus, by_published_rule
from callbox.rule import Rule
from callbox.stages import train
from callbox.tables import read_table
from callbox.truth import compare_labels, with_true_calls

DEMO = Path(__file__).resolve().parents[1]
FOLDS = 4
PAUSE_S = 5  # calls of one species are one bout up to this far apart

WITHOUT = {
    "trusting call-sized boxes": (consensus, "_trusted", lambda length_s, *_: np.zeros(len(length_s), bool)),
    "the changed views": (views, "VIEWS", views.VIEWS[:1]),
    "the fit to the band": (consensus, "_band_fit", lambda *_: 1),
    "one call at a time": (consensus, "_one_at_a_time", lambda boxes, *_: np.arange(len(boxes))),
    "resemblance": (consensus, "_resemblance", lambda *_: 1),
    "widening to the band": (consensus, "FALLS_SHORT_SHARE", 0),
}


def teacher(project, folder, seed, labels):
    """Trained once, and each window seen once."""
    if not (folder / MODELS / "calls/model.onnx").exists():
        shutil.rmtree(folder, ignore_errors=True)
        for shared in (PARAMS, SPECTROGRAMS, INIT):
            (folder / shared).parent.mkdir(parents=True, exist_ok=True)
            (folder / shared).symlink_to(project / shared)
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
            params = load_params()
            labels.write(LABELS / "calls")
            settings = params.train.model_copy(update={"seed": seed})
            train.run(params.model_copy(update={"train": settings}), "calls")
    detector, seen = Detector.open(folder / MODELS / "calls/model.onnx"), {}

    def network(levels):
        if (key := hashlib.sha1(levels).digest()) not in seen:
            seen[key] = detector.network(levels)
        return seen[key]

    return Detector(network, detector.card)


def demo_cases(work, seed):
    """Each case is a project, a teacher, bouts, and the true calls in the same clips."""
    with contextlib.chdir(DEMO):
        params = load_params()
        bouts, true = with_true_calls(LabelSet.read(CLIPS).of(params.training_sets("bout")), params)
    yield DEMO, teacher(DEMO, work / f"demo{seed}", seed, LabelSet.read(DEMO / LABELS / "calls")), bouts, true


def field_cases(work, seed):
    project = work / "field"
    calls = read_table(project / TABLES / "calls/annotations.parquet").assign(dataset="calls")
    calls = calls.sort_values(["recording", "label", "start_s"], ignore_index=True)
    reached_s = calls.groupby(["recording", "label"])["end_s"].transform(lambda end_s: end_s.cummax().shift())
    bout = (~(calls["start_s"] - reached_s < PAUSE_S)).cumsum()
    drawn = calls.groupby(bout).agg(WHOLE | dict.fromkeys(["dataset", "recording"], "first"))
    for fold in range(FOLDS):
        labels = LabelSet.read(project / LABELS / "calls")
        clips, own = labels.clips, labels.clips["dataset"] == "calls"
        turn = (pd.factorize(clips["recording"].where(own), sort=True)[0] - fold) % FOLDS
        clips.loc[clips["use"] == "val", "use"] = "train"
        clips.loc[own & (turn == 0), "use"] = "none"
        clips.loc[own & (turn == 1), "use"] = "val"
        detector = teacher(project, work / f"field{seed}-{fold}", seed, labels)
        true = LabelSet(clips.assign(dataset=clips["dataset"].where(turn == 0)), labels.boxes).of(["calls"])
        human = cut(drawn, true.clips, detector.card.spectrogram).assign(label="", annotation_id="")
        yield project, detector, LabelSet(true.clips, human), true


def published(project, detector, bouts):
    proposals = propose(detector, bouts.clips, Frames(bouts.clips, project / SPECTROGRAMS), bouts.boxes, 0.05)
    return by_published_rule(bouts, proposals, Rule())[0]


def agreed(project, detector, bouts):
    return by_consensus(bouts, detector, project / SPECTROGRAMS, Rule(method="consensus"))[0]


def cells(method, sets):
    """For each set, the means over its seeds."""
    for seeds in sets:
        scores = []
        for cases in seeds:
            made, true = [method(*case[:3]) for case in cases], [case[3] for case in cases]
            scores.append(compare_labels(sum(made[1:], made[0]), sum(true[1:], true[0])))
        yield "{label_f1:.3f} | {boxes_per_true_box:.2f}".format(**pd.DataFrame(scores).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path, help="keeps the teachers")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    work = arguments.folder.resolve()
    field.build(work / "field", everything=False)
    field.run("dvc", "repro", "--quiet", "init", "labels_calls", cwd=work / "field")
    sets = [
        [list(cases(work, seed)) for seed in range(arguments.seeds)] for cases in (demo_cases, field_cases)
    ]

    def row(name, method):
        print("| " + " | ".join([name, *cells(method, sets)]) + " |", flush=True)

    print("| Rule | Demo: label F1 | Boxes per true | Real: label F1 | Boxes per true |\n" + "|---" * 5 + "|")
    row("Published", published)
    row("Consensus", agreed)
    for name, change in WITHOUT.items():
        with mock.patch.object(*change):
            row(f"without {name}", agreed)


if __name__ == "__main__":
    main()
