"""Kill a small pipeline, `detect`, `add` and `remove` at random moments, finish them, and compare.

python benchmarks/faults.py [pipeline] [detect] [add] [--moments N] [--seed N]

Half of the runs get Ctrl-C and half SIGKILL. Each has one core, and the cores work side by side. For Linux.
"""

import argparse
import contextlib
import hashlib
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from speed import HERE, recording

sys.path.insert(0, str(HERE.parent / "tests"))
from projects import ENVIRONMENT, run, set_params

SMALL = {
    "datasets": {"ridge": {"level": "call"}, "marsh": {"level": "bout"}},
    "holdout": None,
    "simulate.sites": {
        "ridge": {"labels": "call", "recordings": 10, "seconds": 9, "species": 7, "noises": 0},
        "marsh": {"labels": "bout", "recordings": 6, "seconds": 9, "species": 7, "noises": 0},
    },
    "baselines": [],
    "rounds": {"round1": {"teacher": "calls"}},
    "release.labels": "round1",
    "rule.method": "consensus",
    "train.batch": 4,
    "train.teacher_epochs": 16,
    "train.epochs": 4,
}
# What a command says if it was killed only after it had finished.
FINISHED = ("There is a dataset new already", "There is no dataset")
CORES = queue.Queue()


def contents(folder):
    """Every file that is not hidden or in a hidden folder."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (path for path in files if not any(part.startswith(".") for part in path.parts))
    # The lock's stages are in the order in which they ran.
    return {
        path: hashlib.sha1((folder / path).read_bytes()).digest() for path in shown if path.name != "dvc.lock"
    }


def attempt(start, command, folder, fault=None, inspect=None):
    """The seconds of the last run, the files that it leaves, and what went wrong on the way.

    None if the first run ended before its signal. `inspect` lists what is wrong after the signal.
    """
    shutil.copytree(start, folder)
    core, problems = CORES.get(), []
    words = ["taskset", "-c", str(core), *map(str, command)]
    options = {
        "cwd": folder,
        "env": ENVIRONMENT,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    try:
        if fault:
            with subprocess.Popen(words, start_new_session=True, **options) as first:
                try:
                    first.communicate(timeout=fault[0])
                    return None
                except subprocess.TimeoutExpired:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(first.pid, fault[1])
                    first.communicate()
            problems += inspect(folder, fault[1]) if inspect else []
        started = time.perf_counter()
        last = subprocess.run(words, **options)
        if last.returncode and not (fault and any(words in last.stdout for words in FINISHED)):
            problems.append(f"the next run failed: {last.stdout[-1000:]}")
        return time.perf_counter() - started, contents(folder), problems
    finally:
        CORES.put(core)


def disturb(name, start, command, work, moments, rng, inspect=None):
    """The number of runs that came out wrong. The undisturbed one stays in `work / name`."""
    seconds, expected, problems = attempt(start, command, work / name)
    assert not problems, problems
    faults = [
        (at, [signal.SIGKILL, signal.SIGINT][k % 2])
        for k, at in enumerate(rng.uniform(0, 0.95 * seconds, moments))
    ]

    def trial(fault):
        folder = work / f"{name}-{fault[0]}"
        while not (result := attempt(start, command, folder, fault, inspect)):
            shutil.rmtree(folder)
            fault = 0.8 * fault[0], fault[1]
        _, found, problems = result
        problems += [
            f"{path} differs" for path in sorted({*expected, *found}) if expected.get(path) != found.get(path)
        ]
        print(
            f"{name}, {fault[1].name} at {fault[0]:.1f} of {seconds:.1f} s: {'; '.join(problems) or 'same'}",
            flush=True,
        )
        shutil.rmtree(folder)
        return bool(problems)

    with ThreadPoolExecutor(CORES.qsize()) as pool:
        wrong = sum(pool.map(trial, faults))
    print(f"{name}: {moments - wrong} of {moments} runs gave the same {len(expected)} files", flush=True)
    return wrong


def whole_or_nothing(start, end, folder, sign):
    """After Ctrl-C a project is as before or as after. After a kill, `callbox check` makes it so."""
    staged = run("git", "add", "--all", "--dry-run", cwd=folder)
    if sign == signal.SIGKILL:
        subprocess.run(["callbox", "check"], cwd=folder, env=ENVIRONMENT, capture_output=True)
    problems = ["Git would stage audio"] if ".flac" in staged else []
    return problems + ([] if contents(folder) in (contents(start), contents(end)) else ["it is half done"])


def disturb_datasets(work, moments, rng):
    """A first `add`, one that turns calls into bouts, `remove`, and two `add`s at once."""
    for level, end_s in {"call": 1.2, "bout": 9}.items():
        (work / f"{level}.csv").write_text(f"file,start,end\n0.flac,1,{end_s}\n")

    def add(name, level):
        tables = ["--annotations", work / f"{level}.csv", "--level", level]
        return ["callbox", "add", name, "--audio", work / "audio", *tables]

    start, wrong = work / "bare", 0
    run("callbox", "init", start)
    steps = {
        "add": add("new", "call"),
        "replace": [*add("new", "bout"), "--replace"],
        "remove": ["callbox", "remove", "new"],
    }
    for name, command in steps.items():
        wrong += disturb(
            name, start, command, work, moments, rng, partial(whole_or_nothing, start, work / name)
        )
        start = work / name
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: run(*add(name, "bout"), cwd=start), ["one", "two"]))
    both = all(f"{name}:" in (start / "params.yaml").read_text() for name in ("one", "two"))
    print(f"two at once: {'both are there' if both else 'one is lost'}")
    return wrong + (not both)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "parts", nargs="*", default=["pipeline", "detect", "add"], help="pipeline, detect, add"
    )
    parser.add_argument("--moments", type=int, default=30, help="for each part")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for core in sorted(os.sched_getaffinity(0)):
        CORES.put(core)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on its ignoring
    rng, wrong = np.random.default_rng(arguments.seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for number in range(12):
            recording(work / "audio" / f"{number}.flac", 300, start_s=20 * number)
        if "add" in arguments.parts:
            wrong += disturb_datasets(work, arguments.moments, rng)
        moments = {part: arguments.moments * (part in arguments.parts) for part in ("pipeline", "detect")}
        if not any(moments.values()):
            sys.exit(bool(wrong))

        run("callbox", "init", work / "project", "--preset", "demo")
        set_params(work / "project", SMALL)
        wrong += disturb("pipeline", work / "project", ["dvc", "repro"], work, moments["pipeline"], rng)
        (work / "empty").mkdir()
        model = work / "pipeline/models/release/model.onnx"
        detect = ["callbox", "detect", work / "audio", "--model", model, "-o", "out", "--format", "raven"]
        wrong += disturb("detect", work / "empty", detect, work, moments["detect"], rng)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
