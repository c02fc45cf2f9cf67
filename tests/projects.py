"""Driving real projects with the real commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]

ENVIRONMENT = {
    **{
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("GIT_", "AWS_", "PYTHONDONTWRITE"))
    },
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "DVC_NO_ANALYTICS": "1",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}

# Just enough for a teacher that finds most calls.
TINY = {
    "datasets": {"ridge": {"level": "call"}, "marsh": {"level": "bout"}, "summit": {"level": "call"}},
    "simulate.sites": {
        "ridge": {"labels": "call", "recordings": 10, "seconds": 9, "species": 7, "noises": 0},
        "marsh": {"labels": "bout", "recordings": 6, "seconds": 9, "species": 7, "noises": 0},
        "summit": {"labels": "call", "recordings": 6, "seconds": 14, "species": 7, "noises": 0},
    },
    "rule.conf": 0.15,
    "train.batch": 4,
    "train.teacher_epochs": 40,
    "train.epochs": 6,
}
QUICK = {"pretrain.minutes": 1, "pretrain.epochs": 1, "train.teacher_epochs": 2, "train.epochs": 1}
SHORT_TUNING = {"splitter.scenes": 40, "splitter.epochs": 1, "splitter.steps": 10}
ONE_ROUND = {"rounds": {"round1": {"teacher": "calls"}}, "release.labels": "round1", "baselines": []}


def run(*command, cwd=None, ok=True, env=None):
    """Standard output, then standard error. With `ok=False` it must fail, and without a traceback."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=ENVIRONMENT | (env or {}),
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == ok, output
    assert "Traceback" not in output and "nanobind: leaked" not in output, output
    return output


def set_params(project, changes):
    yaml = YAML()
    params = yaml.load(project / "params.yaml")
    for key, value in changes.items():
        *parents, last = key.split(".")
        section = params
        for parent in parents:
            section = section[parent]
        section[last] = value
    yaml.dump(params, project / "params.yaml")


def commit(project):
    run("git", "add", "--all", cwd=project)
    run("git", "commit", "--quiet", "--allow-empty", "--message", "test", cwd=project)


def copy_source(folder):
    return shutil.copytree(ROOT / "src", folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text, path
    path.write_text(text.replace(old, new), "utf-8")


def copy_of(project, folder):
    return Path(shutil.copytree(project, folder / "copy", symlinks=True))


def stages_run(output):
    """Less `digests`, which runs every time."""
    return [name for name in re.findall(r"Running stage '([^']+)'", output) if name != "digests"]


def summary(project):
    return json.loads((project / "metrics" / "summary.json").read_text())


def imported(*command, cwd=None):
    """The modules that a callbox command loads."""
    output = run(sys.executable, "-X", "importtime", "-m", "callbox", *command, cwd=cwd)
    return set(re.findall(r"\| +([\w.]+)\n", output))
