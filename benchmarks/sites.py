"""How well `callbox refine` splits the bouts of eight real sites, beside the baselines, and how fast.

python benchmarks/sites.py [DIR] [--only shipped|baselines|tuned|ablation|speed]...

DIR keeps the trained models for the next run.
"""

import argparse
import hashlib
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import field
import numpy as np
import pandas as pd
from energy import energy_calls
from refine_speed import speed
from site_scores import SHARED, SITES, audio, label_f1, table

import callbox
from callbox.labels import call_lengths, guided, splitter_views
from callbox.labels.examples import hints_of

CONFIDENCES = [0.05, 0.1, 0.15, 0.25, 0.35, 0.5]
TUNING_FILES = 50


def by_command(site, folder, *options, examples=True):
    out = Path(tempfile.mkdtemp(dir=folder)) / "calls.csv"
    shown = ["--examples", table(site, "examples")] if examples else []
    command = ["callbox", "refine", table(site, "bouts"), "--audio", audio(site), "-o", out]
    field.run(*command, *shown, *options, quiet=True)
    return pd.read_csv(out)


def by_function(site, model=None, **options):
    return label_f1(site, callbox.refine(table(site, "bouts"), audio(site), model, **options).boxes)


def teacher(folder):
    """Teacher 1 of field.py, which knows the species of `nocturnal`."""
    field.build(folder / "field", seed=0)
    field.run("dvc", "repro", "train_calls", cwd=folder / "field", quiet=True)
    return folder / "field/models/calls/model.onnx"


def shipped(folder):
    yield "guided, with examples", [label_f1(site, by_command(site, folder)) for site in SITES]
    yield "guided, without", [label_f1(site, by_command(site, folder, examples=False)) for site in SITES]


def baselines(folder):
    model = teacher(folder)

    def at_each_confidence(method):
        rules = [callbox.Rule(method=method, conf=conf) for conf in CONFIDENCES]
        return np.array([[by_function(site, model, rule=rule) for site in SITES] for rule in rules])

    for method in ("published", "consensus"):
        scores = at_each_confidence(method)
        yield f"{method}, 0.05", scores[0]
        yield f"{method}, each site's best", scores.max(axis=0)
    yield "energy", [label_f1(site, energy_calls(site)) for site in SITES]


def tuned(folder):
    """Fine-tuned on field/calls and some files of nips4b, which are then not scored."""
    project, own, truth = folder / "tuned", folder / "tuning", pd.read_csv(table("nips4b", "truth"))
    # Files whose number leaves 1 when divided by 4 are kept for scoring detectors.
    usable = truth["recording"][truth["recording"].str.extract(r"(\d+)\.")[0].astype(int) % 4 != 1]
    files = frozenset(
        sorted(set(usable), key=lambda name: hashlib.sha1(name.encode()).digest())[:TUNING_FILES]
    )
    if not project.exists():
        (own / "audio").mkdir(parents=True)
        for name in files:
            shutil.copyfile(audio("nips4b") / name, own / "audio" / name)
        truth[truth["recording"].isin(files)].to_csv(own / "annotations.csv", index=False)
        field.run("callbox", "init", project, quiet=True)
        for source, tables in {SHARED / "field/calls": "annotations", own: "annotations.csv"}.items():
            options = ["--audio", source / "audio", "--annotations", source / tables, "--level", "call"]
            field.run("callbox", "add", source.name, *options, cwd=project, quiet=True)
    field.run("dvc", "repro", "splitter", cwd=project, quiet=True)
    for name, options in {
        "shipped": [],
        "fine-tuned": ["--model", project / "models/splitter/model.onnx"],
    }.items():
        yield (
            f"{name}, other files",
            [label_f1(site, by_command(site, folder, *options), files) for site in SITES],
        )


def ablation(folder):
    def lengths_only(*arguments):
        return {label: hint._replace(summaries=()) for label, hint in hints_of(*arguments).items()}

    with_examples = {
        "no sound of the examples": [(guided, "hints_of", lengths_only)],
        "no band from the examples": [(guided, "drawn_alike", lambda boxes, sure, examples: boxes.edges)],
        "one zoom": [(splitter_views, "VIEWS", (1, 1))],
        "one threshold, 0.25": [(guided, "SURE_SHARE", 0), (guided, "MIN_SURE", 0.25)],
    }
    without = {
        "without examples: no usual length": [(call_lengths, "UNUSUAL_COST", 0)],
        "without examples: no series": [(call_lengths, "NO_SERIES_COST", 0)],
    }
    for name, changes in (with_examples | without).items():
        with ExitStack() as patches:
            for change in changes:
                patches.enter_context(mock.patch.object(*change))
            examples = {site: table(site, "examples") for site in SITES if name in with_examples}
            yield name, [by_function(site, examples=examples.get(site)) for site in SITES]
    yield "without examples: always 0.2 s", [by_function(site, call_length_s=0.2) for site in SITES]


def main():
    parts = {"shipped": shipped, "baselines": baselines, "tuned": tuned, "ablation": ablation}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?")
    parser.add_argument("--only", action="append", choices=[*parts, "speed"])
    arguments = parser.parse_args()
    if not (SHARED / "sites").is_dir():
        sys.exit(f"The sites are not in {SHARED / 'sites'}")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (arguments.folder or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        print(f"{'Label F1':34}", *(f"{site[:10]:>10}" for site in [*SITES, "mean"]))
        for part in arguments.only or [*parts, "speed"]:
            if part == "speed":
                speed(teacher(folder), Path(scratch))
                continue
            for name, scores in parts[part](folder):
                print(f"{name:34}", *(f"{f1:10.3f}" for f1 in [*scores, np.mean(scores)]), flush=True)


if __name__ == "__main__":
    main()
