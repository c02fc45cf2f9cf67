"""Speed beside a baseline, in one run on the same cores. Needs the demo's outputs (`make`).

python benchmarks/speed.py [PART ...] [--work DIR] [--project DIR] [--device cuda]
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

import callbox
from callbox.audio.recording import open_recording, open_recordings
from callbox.core.device import DEVICE
from callbox.core.geometry import EDGES
from callbox.datasets.simulate.scene import Site

HERE = Path(__file__).resolve().parent

# Run by a small parent: a child's peak memory starts from that of the process that forked it.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def process(*command, cwd=None):
    """A whole Python process: its seconds, its peak memory in MB, and the words that it printed."""
    words = [sys.executable, "-c", MEASURE, sys.executable, *map(str, command)]
    *printed, seconds, megabytes = subprocess.run(
        words, cwd=cwd, check=True, stdout=subprocess.PIPE
    ).stdout.split()
    return float(seconds), float(megabytes), printed


def timed(function, repeats=1):
    """The median seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds)), result


def row(work, ours, baseline="", ratio=""):
    print(f"| {work} | {ours} | {baseline} | {ratio} |", flush=True)


@cache
def soundscape(rate):
    """Five simulated minutes, from sites that no model has seen."""
    rng = np.random.default_rng(12345)
    sites = [Site.sample(10, 2, rng) for _ in range(10)]
    return np.concatenate(
        [soxr.resample(site.record(30, rng)[0] * 0.9, site.rate_hz, rate) for site in sites]
    )


def recording(path, seconds, rate=32_000, channels=1, start_s=0):
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with soundfile.SoundFile(path, "w", rate, channels) as file:
            for at_s in range(start_s, start_s + seconds, 5):
                file.write(soundscape(rate)[at_s % 300 * rate :][: 5 * rate, None].repeat(channels, 1))
    return path


def detect(audio, work, model):
    with tempfile.TemporaryDirectory(dir=work) as out:
        return process("-m", "callbox", "detect", audio, "--model", model, "-o", out)


def decode(path):
    for _ in open_recording(path).stream():
        pass


def bench_detect(work, project):
    from callbox.core.image import Image
    from callbox.models.metadata import Metadata
    from callbox.models.network.checkpoint import save_checkpoint, save_onnx, to_onnx
    from callbox.models.network.model import build
    from callbox.project.presets import PRESETS

    # Untrained, so it finds nothing and its suppression costs nothing: that favours the baseline.
    image, suffix = (
        Image(**PRESETS["published"]["spectrogram"]),
        ".onnx" if os.environ[DEVICE] == "cpu" else ".pt",
    )
    weights, large = work / "yolo11s.pt", build("yolo11s", image)
    model = project / f"models/release/model{suffix}"
    metadata = Metadata(spectrogram=image, window_s=12, threshold=0.25, val_f1_iou50=0)
    save_checkpoint(large, weights, metadata)
    save_onnx(to_onnx(large, image), metadata, work / "yolo11s.onnx")
    for number in range(500):
        recording(work / "short" / f"{number}.flac", 5, start_s=5 * number)
    hour = recording(work / "hour.flac", 3600)
    jobs = [
        ("one 10 s file", recording(work / "ten.flac", 10), 10),
        ("1 hour of 32 kHz FLAC", hour, 3600),
        ("1 hour of 48 kHz stereo WAV", recording(work / "hour.wav", 3600, 48_000, 2), 3600),
        ("1 hour of 44.1 kHz MP3", recording(work / "hour.mp3", 3600, 44_100), 3600),
        ("500 files of 5 s", work / "short", 2500),
    ]

    def baseline(audio):
        return process(HERE / "baseline.py", "detect", audio, weights, work / "baseline.csv")[0]

    def compared(name, ours, theirs, seconds):
        cells = (f"{took:.2f} s ({seconds / took:,.0f}× real time)" for took in (ours, theirs))
        row(f"`detect`, {name}", *cells, f"{theirs / ours:.1f}×")

    baseline(jobs[0][1])  # librosa compiles on its first run
    for name, audio, seconds in jobs:
        ours, theirs = float(np.median([detect(audio, work, model)[0] for _ in range(3)])), baseline(audio)
        compared(name, ours, theirs, seconds)
        if audio == hour:
            compared(
                "that FLAC, YOLO11s on both sides",
                detect(hour, work, weights.with_suffix(suffix))[0],
                theirs,
                3600,
            )
    ours, alone = timed(lambda: callbox.detect(hour, model), 3)[0], timed(lambda: decode(hour), 3)[0]
    row("`callbox.detect` on that FLAC, beside decoding alone", f"{ours:.2f} s", f"{alone:.2f} s")


def bench_memory(work, project):
    model = project / "models/release/model.onnx"
    files = {
        hours: recording(work / ("hour.flac" if hours == 1 else "night.flac"), hours * 3600)
        for hours in (1, 10)
    }
    peaks = " / ".join(f"{detect(path, work, model)[1]:.0f} MB" for path in files.values())
    row("Peak memory of `detect`, 1 hour / 10 hours", peaks)
    script = (
        "import sys; from pathlib import Path; from callbox.audio.recording import open_recordings;"
        "from callbox.core.image import Image; from callbox.spectrograms.write import write_store;"
        "write_store(open_recordings({'a': Path(sys.argv[1])}), Image(), Path(sys.argv[2]))"
    )
    peaks = " / ".join(f"{process('-c', script, path, work / 'store')[1]:.0f} MB" for path in files.values())
    row("Peak memory of writing spectrograms, 1 hour / 10 hours", peaks)


STAMPS = []


def stamp(history, network):
    STAMPS.append(time.perf_counter())


def bench_train(work, project):
    import cv2

    from callbox.core.image import Image
    from callbox.datasets.labelset import LabelSet
    from callbox.models.network.model import Painter
    from callbox.models.schedule import Train
    from callbox.project.presets import PRESETS
    from callbox.spectrograms.write import write_store
    from callbox.training.batches import Clips, collate
    from callbox.training.trainer import Job, fit

    labels = LabelSet.read(project / "data/labels/calls")
    clips, large = labels.used_for("train"), Image(**PRESETS["published"]["spectrogram"])
    names = labels.clips["recording"].unique()
    audio = {name: project / "data/recordings/ridge/audio" / name for name in names}
    write_store(open_recordings(audio), large, work / "large" / "ridge")
    published = Clips(clips, labels.boxes, work / "large", large)
    for folder in ("images", "labels"):
        (work / folder).mkdir(exist_ok=True)
    for number in range(len(published)):
        batch = collate([published[number]])
        cv2.imwrite(
            work / "images" / f"{number}.png",
            (Painter(large)(batch["img"])[0] * 255).byte().permute(1, 2, 0).numpy()[..., ::-1],
        )
        np.savetxt(work / "labels" / f"{number}.txt", np.hstack([batch["cls"], batch["bboxes"]]), "%g")
    (work / "data.yaml").write_text(
        json.dumps({"path": str(work), "train": "images", "val": "images", "names": ["call"]})
    )
    stock = float(process(HERE / "baseline.py", "train", work / "data.yaml", work / "runs", cwd=work)[2][-1])

    small = Clips(clips, labels.boxes, project / "data/spectrograms", Image())
    for name, network, data, epochs in [
        ("swift", "swift", small, 13),
        ("YOLO11s", "yolo11s", published, 3),
    ]:
        with tempfile.TemporaryDirectory(dir=work) as state:
            STAMPS.clear()
            fit(Job(name, Train(network=network), data, None, None, epochs, Path(state), log=stamp))
        ours = len(data) * (epochs - 1) / (STAMPS[-1] - STAMPS[0])
        row(
            f"Training, {name}",
            f"{ours:.0f} clips/s",
            f"{stock:.1f} clips/s",
            f"{ours / stock:.1f}×",
        )


def bench_ingest(work, project):
    """The stages that read a dataset, as whole processes, on small recordings with a table each."""
    from callbox.project.presets import params_yaml

    sound, seconds = recording(work / "five.flac", 5).read_bytes(), []
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory(dir=work) as root:
            Path(root, "params.yaml").write_text(params_yaml("demo"))
            for part, suffix, content in [("audio", "flac", sound), ("annotations", "txt", b"1\t2\tcall\n")]:
                (folder := Path(root, "data/recordings/marsh", part)).mkdir(parents=True)
                for number in range(count):
                    (folder / f"{number}.{suffix}").write_bytes(content)
            seconds.append(
                [
                    process("-m", "callbox", "stage", stage, "marsh", cwd=root)[0]
                    for stage in ("ingest", "spectrograms")
                ]
            )
    for stage, (few, many) in zip(("ingest", "spectrograms"), np.transpose(seconds), strict=True):
        row(f"Stage `{stage}`, 1,000 / 10,000 files of 5 s", f"{few:.1f} s / {many:.1f} s")


def bench_commands(work, project):
    hour, model = recording(work / "hour.flac", 3600), project / "models/release/model.onnx"
    (work / "audio").mkdir(exist_ok=True)
    if not (work / "audio" / hour.name).exists():
        (work / "audio" / hour.name).hardlink_to(hour)
    for name, starts_s in {"one bout": [1800], "180 bouts of 10 s": range(0, 3600, 20)}.items():
        (work / "hour.txt").write_text("".join(f"{at}\t{at + 10}\tbird\n" for at in starts_s))
        options = ["--audio", work / "audio", "--model", model, "-o", work / "calls.txt"]
        took = process("-m", "callbox", "refine", work / "hour.txt", *options, "--method=published")[0]
        agreed = process("-m", "callbox", "refine", work / "hour.txt", *options, "--method=consensus")[0]
        row(f"`refine`, {name} in 1 hour, published / consensus", f"{took:.2f} s / {agreed:.2f} s")
    rng = np.random.default_rng(0)
    boxes = pd.DataFrame(random_boxes(rng, 100_000, 600, (0.1, 0.5), (1000, 3000)), columns=EDGES)
    boxes = boxes.assign(
        recording=[f"{n}.wav" for n in rng.integers(200, size=len(boxes))], confidence=rng.random(len(boxes))
    )
    boxes.to_csv(work / "boxes.csv", index=False)
    took = process("-m", "callbox", "score", work / "boxes.csv", work / "boxes.csv")[0]
    row("`score`, 100,000 boxes a side", f"{took:.2f} s")


def bench_windows(work, project):
    """What the long windows, detect's only shortcut, cost on validation."""
    from callbox.datasets.labelset import LabelSet
    from callbox.inference.detector import Detector
    from callbox.scores.evaluation import Evaluation

    for name in ("calls", "round1", "round2", "release"):
        long = Detector.open(project / "models" / name / "model.onnx")
        short = Detector(long.network, long.metadata.model_copy(update={"window_s": 3}))
        data = *LabelSet.read(project / "data/labels" / name).validation(), project / "data/spectrograms"
        ours, theirs = (Evaluation.run(one, *data).curves()["iou50"].f1.max() for one in (long, short))
        row(
            f"Validation F1 of `{name}`, beside 3 s windows",
            f"{ours:.3f}",
            f"{theirs:.3f}",
            f"{ours - theirs:+.3f}",
        )


def random_boxes(rng, count, span_s, length_s, height_hz):
    start_s, low_hz = rng.uniform(0, span_s, count), rng.uniform(500, 5000, count)
    edges = [
        start_s,
        start_s + rng.uniform(*length_s, count),
        low_hz,
        low_hz + rng.uniform(*height_hz, count),
    ]
    return np.column_stack(edges)


def main():
    parts = {"detect": bench_detect, "memory": bench_memory, "train": bench_train}
    parts |= {"ingest": bench_ingest, "commands": bench_commands, "windows": bench_windows}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--work", type=Path, help="keep the 3 GB of generated audio here")
    parser.add_argument("--project", type=Path, default=HERE.parent, help="a demo project that has been run")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="for both sides")
    arguments = parser.parse_args()
    os.environ[DEVICE] = arguments.device
    row("Work", "callbox", "Baseline", "Ratio")
    row(*["---"] * 4)
    compileall.compile_dir(Path(callbox.__file__).parent, quiet=1)  # as an install does
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["YOLO_CONFIG_DIR"] = scratch
        work = (arguments.work or Path(scratch)).resolve()
        work.mkdir(exist_ok=True)
        for name in arguments.parts or parts:
            parts[name](work, arguments.project.resolve())


if __name__ == "__main__":
    main()
