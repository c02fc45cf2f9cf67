"""The published size and beyond, on generated data. Needs the demo (`make`), Linux and 8 GB of disk.

python benchmarks/scale.py [PART ...] [--work DIR]
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import field
import numpy as np
import pandas as pd
import soundfile
from speed import HERE, process, recording, soundscape

from callbox.core import paths as at
from callbox.core.geometry import EDGES
from callbox.core.image import frame_count
from callbox.core.parquet import read_table, write_table
from callbox.datasets.labelset import LabelSet
from callbox.inference.fusion import fuse
from callbox.project.presets import params_yaml
from callbox.scores.evaluation import Evaluation
from callbox.spectrograms.read import FRAMES, INDEX

sys.path.insert(0, str(HERE.parent / "tests"))
from projects import set_params
from ray_cluster import two_nodes

DEMO = HERE.parent
# For each dataset: its level, its recordings of an hour, and their annotations with the range of lengths.
PUBLISHED = {
    "calls": ("call", 51, 60_000, (0.1, 1)),
    "bouts": ("bout", 183, 82_000, (1, 8.2)),
    "quiet": ("background", 149, 0, (1, 1)),
    "unseen": ("call", 17, 10_000, (0.1, 1)),
}
PROPOSALS_PER_BOX = 10  # down to confidence 0.001. On the field corpus there are 5 to 7
CONFIDENT_SHARE = 0.3


def row(work, result, target):
    print(f"| {work} | {result} | {target} |", flush=True)


def stage(project, *words):
    return process("-m", "callbox", "stage", *words, cwd=project)[:2]


def generate_tables(project, times, rng):
    """What `ingest` and `spectrograms` would leave, less the frames, which these stages never read."""
    (project / at.PARAMS).write_text(params_yaml("empty"))
    datasets = {name: {"level": level} for name, (level, *_) in PUBLISHED.items()}
    set_params(project, {"datasets": datasets, "holdout": "unseen"})
    frames = int(frame_count(3600))
    for name, (_, hours, count, length_s) in PUBLISHED.items():
        hours, count = hours * times, count * times
        names = np.array([f"{name}_{number:05}_20170225_090000.flac" for number in range(hours)])
        index = {"recording": names, "row": np.arange(hours) * frames, "frames": frames, "fingerprint": names}
        write_table(pd.DataFrame(index), project / at.SPECTROGRAMS / name / INDEX)
        start_s, low_hz = rng.uniform(0, 3590, count), rng.uniform(500, 5000, count)
        edges = (
            start_s,
            start_s + rng.uniform(*length_s, count),
            low_hz,
            low_hz + rng.uniform(2000, 5000, count),
        )
        boxes = pd.DataFrame(dict(zip(EDGES, edges, strict=True)))
        boxes = boxes.assign(
            recording=np.sort(rng.choice(names, count)), label="bird", id=boxes.index.astype(str)
        )
        write_table(boxes, project / at.TABLES / name / "annotations.parquet")
        write_table(boxes[:0], project / at.TRUTH / f"{name}.parquet")


def near(boxes, each, rng):
    """Call-sized boxes that touch each of `boxes`, most of them weak."""
    found = boxes.repeat(each, 0)
    found[:, 0] = rng.uniform(found[:, 0] - 0.1, found[:, 1] - 0.05)
    found[:, 1] = found[:, 0] + rng.uniform(0.11, 0.4, len(found))
    found[:, 2] += rng.uniform(-400, 1000, len(found))
    found[:, 3] = found[:, 2] + rng.uniform(500, 2000, len(found))
    weak = rng.random(len(found)) > CONFIDENT_SHARE
    return np.column_stack(
        [found, np.where(weak, 0.001, 0.05) * np.where(weak, 50, 20) ** rng.random(len(found))]
    )


def generate_proposals(project, rng):
    human = LabelSet.read(project / at.CLIPS).of(["bouts"]).boxes
    for name in ("round1", "round2"):
        found = near(human[EDGES].to_numpy(), PROPOSALS_PER_BOX, rng)
        proposals = pd.DataFrame(found, columns=[*EDGES, "confidence"], copy=False)
        proposals.insert(0, "clip", human["clip"].to_numpy().repeat(PROPOSALS_PER_BOX))
        write_table(proposals, project / at.PROPOSALS / f"{name}.parquet")
    return human["clip"].nunique(), len(human)


def score_holdout(project):
    """What `evaluate` does after the network, for the four models: fusing and matching at 99 thresholds."""
    calls, rng = read_table(Path(project, at.TABLES, "unseen/annotations.parquet")), np.random.default_rng(0)
    true, span = calls[EDGES].to_numpy(), pd.factorize(calls["recording"])[0]
    for _ in range(4):
        found = near(true, PROPOSALS_PER_BOX, rng)
        found[::PROPOSALS_PER_BOX, :4] = true + rng.normal(0, [0.02, 0.02, 150, 150], true.shape)
        Evaluation(*fuse(found, 0.01, recording=span.repeat(PROPOSALS_PER_BOX)), true, span).curves()


def label_stages(work, times):
    project, rng = Path(tempfile.mkdtemp(dir=work)), np.random.default_rng(0)
    generate_tables(project, times, rng)
    steps = {"clips": stage(project, "clips")}
    clips, boxes = generate_proposals(project, rng)
    for words in ["labels calls", "labels human", "refine round1", "refine round2", "release"]:
        steps[words] = stage(project, *words.split())
    steps["scores"] = process("-c", "import scale, sys; scale.score_holdout(sys.argv[1])", project, cwd=HERE)[
        :2
    ]
    for small in (at.SCORES, at.CURVES):  # a row for each threshold, epoch or recording
        shutil.copytree(DEMO / small, project / small)
    steps |= {name: stage(project, name) for name in ("summary", "tables")}
    made = len(LabelSet.read(project / at.LABELS / "round2").boxes)
    print(f"{clips:,} bout clips, {boxes:,} human boxes, {made:,} boxes in round 2", file=sys.stderr)
    print(", ".join(f"{name} {s:.1f} s {mb:,.0f} MB" for name, (s, mb) in steps.items()), file=sys.stderr)
    shutil.rmtree(project)
    return sum(seconds for seconds, _ in steps.values()), max(mb for _, mb in steps.values()) / 1024


def bench_labels(work):
    seconds, gb = label_stages(work, 1)
    row("Clips, rule, tables and scores at the published size", f"{seconds:.1f} s, {gb:.2f} GB", "60 s, 3 GB")
    more_s, more_gb = label_stages(work, 10)
    result = f"{more_s:.0f} s ({more_s / seconds:.1f}×), {more_gb:.1f} GB ({more_gb / gb:.1f}×)"
    row("The same at ten times that", result, "12×, linear")


# The real stage, ended after 600 batches. It prints its first batch's time, its rate and its own memory.
WATCH_TRAINING = """
import os, re, sys, time
from callbox.stages.runner import run_stage
from callbox.training.trainer import Trainer

real, stamps = Trainer.preprocess_batch, []

def watched(self, batch):
    stamps.append((time.time(), self.epoch, len(batch["img"])))
    if len(stamps) == 600:
        steps = [(b[0] - a[0], a[2]) for a, b in zip(stamps[20:], stamps[21:]) if a[1] == b[1]]
        memory_kb = re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]
        print(stamps[0][0], sum(n for _, n in steps) / sum(s for s, _ in steps), memory_kb, flush=True)
        os._exit(0)
    return real(self, batch)

Trainer.preprocess_batch = watched
run_stage("train", "round1")
"""


def repeat_demo(project, clips_wanted):
    """The demo's round 1, with its spectrograms copied until so many clips train."""
    labels = LabelSet.read(DEMO / at.LABELS / "round1")
    copies = -(-clips_wanted // len(labels.used_for("train")))
    rows = {}
    for name in labels.clips["dataset"].unique():
        frames = np.load(DEMO / at.SPECTROGRAMS / name / FRAMES)
        (path := project / at.SPECTROGRAMS / name / FRAMES).parent.mkdir(parents=True)
        with path.open("wb") as file:
            header = {
                "descr": "|u1",
                "fortran_order": False,
                "shape": (copies * len(frames), frames.shape[1]),
            }
            np.lib.format.write_array_header_1_0(file, header)
            for _ in range(copies):
                file.write(frames.data)
            file.flush()
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # so that it is read from the disk
        rows[name] = len(frames)
    clips, shift = labels.clips, len(labels.clips)
    more = clips.assign(use=clips["use"].replace("val", "none"))
    step = clips["dataset"].map(rows)
    parts = [(more if k else clips).assign(row=clips["row"] + k * step) for k in range(copies)]
    tables = (
        pd.concat(
            [table.assign(clip=table["clip"] + k * shift) for k, table in enumerate(tables)],
            ignore_index=True,
        )
        for tables in (parts, [labels.boxes] * copies)
    )
    LabelSet(*tables).write(project / at.LABELS / "round1")
    shutil.copy(DEMO / at.PARAMS, project)


def bench_training(work):
    results = []
    for clips in (1, 300_000):
        with tempfile.TemporaryDirectory(dir=work) as project:
            repeat_demo(Path(project), clips)
            started = time.time()
            first, rate, kb = map(float, process("-c", WATCH_TRAINING, cwd=project)[2][-3:])
            results.append((first - started, rate, kb / 2**20))
    (_, small, _), (first_s, rate, gb) = results
    result = f"first batch at {first_s:.1f} s; {rate:.0f} clips/s ({rate / small:.0%}); {gb:.2f} GB"
    row("Training on 300,000 clips, read from the disk", result, "20 s; 90%; 3 GB")


def bench_repro(work):
    """Each recording has its own table, so DVC watches 20,000 files."""
    with tempfile.TemporaryDirectory(dir=work) as folder, contextlib.redirect_stdout(sys.stderr):
        project, starts = Path(folder, "project"), itertools.count(0, 900)
        field.run("callbox", "init", project)
        for name, level, count in [("calls", "call", 100), ("bouts", "bout", 9800), ("unseen", "call", 100)]:
            (own := Path(folder, name)).mkdir()
            for number in range(count):
                soundfile.write(own / f"{number}.flac", soundscape(32_000)[next(starts) :][:32_000], 32_000)
                (own / f"{number}.txt").write_text(f"0.2\t0.8\t{number}\n" if number < 100 else "")
            options = [
                "--audio",
                own,
                "--annotations",
                own,
                "--level",
                level,
                *["--holdout"] * (name == "unseen"),
            ]
            field.run("callbox", "add", name, *options, cwd=project)
        quick = {"train.init": "random", "train.teacher_epochs": 1, "train.epochs": 1}
        rounds = {"rule.method": "published", "rounds.round2": {"teacher": "round1"}}
        set_params(project, quick | rounds)
        field.run("dvc", "repro", "--quiet", cwd=project)
        seconds, _, words = process("-m", "dvc", "repro", cwd=project)
        assert words.count(b"Running") == 1  # digests
    row("`dvc repro` with nothing to do, 10,000 recordings", f"{seconds:.1f} s", "15 s")


def bench_ray(work, hours=50):
    (audio := work / "nights").mkdir(exist_ok=True)
    for number in range(hours):
        if not (path := audio / f"{number}.flac").exists():
            path.hardlink_to(recording(work / "hour.flac", 3600))

    def detect(environment):
        with tempfile.TemporaryDirectory(dir=work) as out:
            command = [
                "-m",
                "callbox",
                "detect",
                audio,
                "--model",
                DEMO / "models/release/model.onnx",
                "-o",
                out,
            ]
            started = time.perf_counter()
            subprocess.run([sys.executable, *command], env=os.environ | environment, check=True)
            return time.perf_counter() - started, Path(out, "detections.csv").read_bytes()

    here_s, here = detect({})
    with two_nodes() as cluster:
        there_s, there = detect(cluster.environment)
    assert here == there
    result = f"{there_s:.0f} s against {here_s:.0f} s: {here_s / there_s:.0%}"
    row(f"`detect` on Ray, 2 workers, {hours} hours, beside the same cores without", result, "85%")


def main():
    parts = {"labels": bench_labels, "training": bench_training, "repro": bench_repro, "ray": bench_ray}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--work", type=Path, help="generate the data here")
    arguments = parser.parse_args()
    row("Work", "Result", "Target")
    row(*["---"] * 3)
    with tempfile.TemporaryDirectory(dir=arguments.work) as work:
        for name in arguments.parts or parts:
            parts[name](Path(work).resolve())


if __name__ == "__main__":
    main()
