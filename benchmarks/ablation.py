"""Label F1 of the consensus rule with each step left out, from cached teachers. Needs the demo (`make`).

python benchmarks/ablation.py DIR [--seeds N]

It reads neither hold-out, nor field/bouts. The real bouts are joined from field/calls, a quarter of its
recordings at a time, and refined by a teacher that has trained and validated on the other three.
"""

import argparse
import contextlib
import hashlib
import io
from functools import partial
from pathlib import Path
from unittest import mock

import field
import numpy as np
import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import CLIPS, INIT, LABELS, MODELS, PARAMS, SPECTROGRAMS, TABLES
from callbox.datasets.clips import WHOLE, cut
from callbox.datasets.labelset import LabelSet
from callbox.datasets.simulate.scene import Site
from callbox.datasets.store import Store
from callbox.inference.detector import Detector
from callbox.inference.proposals import propose
from callbox.labels import consensus, teacher_views
from callbox.labels.driver import relabel
from callbox.labels.rule import Rule
from callbox.labels.truth import compare_labels, with_true_calls
from callbox.project.params import load_params
from callbox.project.roles import training_sets
from callbox.spectrograms.read import Frames
from callbox.stages import init, train

DEMO = Path(__file__).resolve().parents[1]
FOLDS = 4
PAUSE_S = 5  # calls of one species are one bout up to this far apart

WITHOUT = {
    "trusting call-sized boxes": (consensus, "_trusted", lambda length_s, *_: np.zeros(len(length_s), bool)),
    "the changed views": (teacher_views, "VIEWS", teacher_views.VIEWS[:1]),
    "the fit to the band": (consensus, "_band_fit", lambda *_: 1),
    "one call at a time": (consensus, "one_at_a_time", lambda found: np.arange(len(found.boxes))),
    "resemblance": (consensus, "_resemblance", lambda *_: 1),
    "widening to the band": (consensus, "FALLS_SHORT_SHARE", 0),
}


def run_stage(project, folder, stage, *names, **settings):
    """In `folder`, with the project's params and whatever else of it the folder lacks."""
    for shared in (PARAMS, SPECTROGRAMS, *[INIT] * (stage is train)):
        if not (folder / shared).exists():
            (folder / shared).parent.mkdir(parents=True, exist_ok=True)
            (folder / shared).symlink_to(project / shared)
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        params = load_params()
        stage.run(params.model_copy(update={"train": params.train.model_copy(update=settings)}), *names)


def teacher(project, folder, labels, name="calls", **settings):
    """Trained once, and each window seen once."""
    if not (folder / MODELS / name / "model.onnx").exists():
        labels.write(folder / LABELS / name)
        run_stage(project, folder, train, name, **settings)
    detector, seen = Detector.open(folder / MODELS / name / "model.onnx"), {}

    def network(levels):
        if (key := hashlib.sha1(levels).digest()) not in seen:
            seen[key] = detector.network(levels)
        return seen[key]

    return Detector(network, detector.metadata)


def demo_cases(work, seed):
    """Each case is a project, a teacher, bouts, and the true calls in the same clips."""
    with contextlib.chdir(DEMO):
        params = load_params()
        bouts, true = with_true_calls(
            LabelSet.read(CLIPS).of(training_sets(params, "bout")), params.datasets, params.spectrogram
        )
    yield (
        DEMO,
        teacher(DEMO, work / f"demo{seed}", LabelSet.read(DEMO / LABELS / "calls"), seed=seed),
        bouts,
        true,
    )


def field_cases(work, seed, name="field", start="field", **settings):
    project = work / "field"
    calls = read_table(project / TABLES / "calls/annotations.parquet").assign(dataset="calls")
    calls = calls.sort_values(["recording", "label", "start_s"], ignore_index=True)
    reached_s = calls.groupby(["recording", "label"])["end_s"].transform(lambda end_s: end_s.cummax().shift())
    bout = (~(calls["start_s"] - reached_s < PAUSE_S)).cumsum()
    bouts = calls.groupby(bout).agg(WHOLE | dict.fromkeys(["dataset", "recording"], "first"))
    for fold in range(FOLDS):
        labels = LabelSet.read(project / LABELS / "calls")
        clips, own = labels.clips, labels.clips["dataset"] == "calls"
        turn = (pd.factorize(clips["recording"].where(own), sort=True)[0] - fold) % FOLDS
        clips.loc[clips["use"] == "val", "use"] = "train"
        clips.loc[own & (turn == 0), "use"] = "none"
        clips.loc[own & (turn == 1), "use"] = "val"
        detector = teacher(work / start, work / f"{name}{seed}-{fold}", labels, seed=seed, **settings)
        true = LabelSet(clips.assign(dataset=clips["dataset"].where(turn == 0)), labels.boxes).of(["calls"])
        human = cut(bouts, true.clips, detector.metadata.spectrogram).assign(label="", annotation_id="")
        yield project, detector, LabelSet(true.clips, human), true


def second_round(work, seed, masks):
    """The demo's case with a teacher that has learnt from round 1's consensus labels."""
    project, first, bouts, true = next(demo_cases(work, seed))
    made = agreed(project, first, bouts)
    labels = (made if masks else LabelSet(made.clips, made.boxes)) + LabelSet.read(DEMO / LABELS / "calls")
    yield project, teacher(DEMO, work / f"masks{masks}{seed}", labels, "round1", seed=seed), bouts, true


def refined(rule, project, detector, bouts):
    frames = Frames(bouts.clips, project / SPECTROGRAMS)
    proposals = partial(propose, detector, bouts.clips, frames, bouts.boxes, rule.conf)
    return relabel(bouts, rule, lambda: detector, proposals, Store({}, detector.image, project))[0]


published, agreed = partial(refined, Rule()), partial(refined, Rule(method="consensus"))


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
    field.build(work / "field")
    field.run("dvc", "repro", "--quiet", "init", "labels_calls", cwd=work / "field")
    if not (work / "plain" / INIT / "weights.pt").exists():
        with mock.patch.object(Site, "varied", lambda site, rng: site):
            run_stage(work / "field", work / "plain", init)

    def by_seed(cases, **options):
        return [list(cases(work, seed, **options)) for seed in range(arguments.seeds)]

    def row(name, method, sets):
        print("| " + " | ".join([name, *cells(method, sets)]) + " |", flush=True)

    print("| Rule | Demo: label F1 | Boxes per true | Real: label F1 | Boxes per true |\n" + "|---" * 5 + "|")
    both = [by_seed(demo_cases), by_seed(field_cases)]
    row("Published", published, both)
    row("Consensus", agreed, both)
    for name, change in WITHOUT.items():
        with mock.patch.object(*change):
            row(f"without {name}", agreed, both)
    row("without blending the teacher | |", agreed, [by_seed(field_cases, name="unblended", blend=0)])
    row("without varied pretraining | |", agreed, [by_seed(field_cases, name="plain", start="plain")])
    for masks in (True, False):
        cases = by_seed(second_round, masks=masks)
        val_f1 = np.mean([seed[0][1].metadata.val_f1_iou50 for seed in cases])
        row(
            f"Round 2, taught {'with' if masks else 'without'} masks (validation F1 {val_f1:.3f})",
            agreed,
            [cases],
        )


if __name__ == "__main__":
    main()
