"""The one source of dvc.yaml, for this repository and for the projects that `callbox init` makes.

`make dvc.yaml` writes the repository's.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from callbox import __version__
from callbox.core import paths as at
from callbox.core.files import PACKAGE
from callbox.project.dependencies import stage_files
from callbox.project.plots import PLOTS
from callbox.project.yaml_files import to_yaml

HEADER = """\
# Written by callbox. Change params.yaml, not these stages. You may add stages of your own.
#
# A stage that reads spectrograms through a table of clips depends on that table, which holds each
# recording's fingerprint: adding a dataset thus reruns only the models that learn from it.
"""


COMMAND = "callbox stage "


def dvc_yaml(from_source: bool) -> str:
    """With `from_source`, stages run the code in src/ and depend on it. Otherwise they run the package."""
    return HEADER + to_yaml(pipeline(True) if from_source else stamped_pipeline())


def stamped_pipeline() -> dict[str, Any]:
    """A user's pipeline, with the version that wrote it and a hash by which to tell that it is outdated."""
    values = pipeline(from_source=False)
    values["stages"]["digests"]["meta"] = {"callbox": __version__, "pipeline": _pipeline_hash()}
    return values


def mention_upgrade() -> None:
    """Tell the user if the project's stages are not those that the installed callbox would write."""
    path = at.PIPELINE
    text = path.read_bytes() if path.is_file() else b""
    if COMMAND.encode() in text and _pipeline_hash().encode() not in text:
        print(
            f"Note: {path} is from another callbox, so results may be stale. Run `callbox upgrade`.",
            file=sys.stderr,
        )


def _pipeline_hash() -> str:
    return "p" + hashlib.sha256(json.dumps(pipeline(from_source=False)).encode()).hexdigest()[:12]


def pipeline(from_source: bool) -> dict[str, Any]:
    """The content of dvc.yaml."""
    start = "python src/stage.py " if from_source else COMMAND

    def code(kind: str, params: list[Any]) -> list[str]:
        if from_source:
            return sorted(
                f"src/callbox/{file.relative_to(PACKAGE).as_posix()}" for file in stage_files(kind, params)
            )
        # A download is fixed by its checksum, and may take a day.
        return [] if kind == "fetch" else [(at.DIGESTS / kind).as_posix()]

    def stage(
        command: str, params: list[Any], deps: list[Path], outs: list[Path], **more: Any
    ) -> dict[str, Any]:
        entry = {
            "cmd": start + command,
            "deps": [path.as_posix() for path in deps] + code(command.split()[0], params),
            "params": params,
            "outs": [_output(path) for path in outs],
            **more,
        }
        return {key: value for key, value in entry.items() if value}

    def each(items: str, do: dict[str, Any]) -> dict[str, Any]:
        return {"foreach": f"${{{items}}}", "do": do}

    def train(name: str, *params: str) -> dict[str, Any]:
        deps, outs = [at.LABELS / name, at.INIT], [at.MODELS / name, at.CURVES / name]
        return stage(f"train {name}", ["train", "spectrogram", *params], deps, outs)

    def evaluate(name: str) -> dict[str, Any]:
        deps = [at.MODELS / name, at.TABLES, at.SPECTROGRAMS]
        return stage(f"evaluate {name}", ["holdout"], deps, [at.SCORES / name])

    key, item = "${key}", "${item}"
    roles = ["datasets", "holdout"]
    results = [*roles, "baselines", "rounds", "rule", "spectrogram"]
    recordings, tables = at.RECORDINGS / key, at.TABLES / key
    proposals = at.PROPOSALS / f"{key}.parquet"
    # For a teacher that is a file, `digests` puts a stand-in at this path.
    teacher = [at.MODELS / "${item.teacher}", at.TEACHER_DIGESTS / key]
    stages = {
        "digests": {"cmd": f"{start}digests", "always_changed": True, "outs": [at.DIGESTS.as_posix()]},
        "check": stage("check", [{at.PARAMS.name: None}], [at.INIT_DIGEST], []),
        "simulate": each(
            "simulate.sites",
            stage(f"simulate {key}", ["simulate.seed", f"simulate.sites.{key}"], [], [recordings]),
        ),
        "fetch": each("fetch.records", stage(f"fetch {key}", [f"fetch.records.{key}"], [], [recordings])),
        "ingest": each(
            "datasets",
            stage(
                f"ingest {key}",
                [f"datasets.{key}"],
                [recordings, at.REVIEW_DIGESTS / key],
                [tables, at.TRUTH / f"{key}.parquet"],
            ),
        ),
        "spectrograms": each(
            "datasets",
            stage(
                f"spectrograms {key}",
                ["spectrogram"],
                [recordings / "audio", tables / "recordings.parquet"],
                [at.SPECTROGRAMS / key],
            ),
        ),
        "clips": stage("clips", [*roles, "splits", "spectrogram"], [at.TABLES, at.SPECTROGRAMS], [at.CLIPS]),
        "labels_calls": stage("labels calls", roles, [at.CLIPS], [at.LABELS / "calls"]),
        "labels": each(
            "baselines",
            stage(f"labels {item}", [*roles, "spectrogram"], [at.CLIPS, at.TRUTH], [at.LABELS / item]),
        ),
        "init": stage(
            "init", ["train.init", "train.network", "pretrain", "spectrogram"], [at.INIT_DIGEST], [at.INIT]
        ),
        "splitter": stage("splitter", ["splitter"], [at.LABELS / "calls", at.SPLITTER_USE], [at.SPLITTER]),
        "train_calls": train("calls"),
        "train": each("baselines", train(item)),
        # DVC finds a circle of teachers before any stage can, and its message shows these stages' names.
        "propose_from_teacher": each(
            "rounds",
            stage(f"propose {key}", roles, [*teacher, at.CLIPS], [proposals]),
        ),
        "refine": each(
            "rounds",
            stage(
                f"refine {key}",
                [*roles, "rule", f"rounds.{key}"],
                [at.CLIPS, at.TABLES, proposals, *teacher, at.SPLITTER],
                [at.LABELS / key],
            ),
        ),
        "train_round": each("rounds", train(key, f"rounds.{key}")),
        "evaluate_calls": evaluate("calls"),
        "evaluate": each("baselines", evaluate(item)),
        "evaluate_round": each("rounds", evaluate(key)),
        "labels_release": stage(
            "release", ["holdout"], [at.LABELS / "${release.labels}", at.CLIPS], [at.LABELS / "release"]
        ),
        "train_release": train("release"),
        "summary": stage(
            "summary",
            results,
            [at.SCORES, at.LABELS, at.TRUTH],
            [at.HOLDOUT_COUNTS],
            metrics=[_output(at.SUMMARY)],
        ),
        "tables": stage(
            "tables",
            results,
            [at.CLIPS, at.PROPOSALS, at.LABELS, at.SCORES, at.CURVES, at.SUMMARY],
            [at.RESULT_TABLES, at.PLOTS],
        ),
        "report": stage(
            "report",
            [*results, "simulate.sites"],
            [at.RESULT_TABLES, at.PLOTS, at.HOLDOUT_COUNTS, at.CLIPS, at.PROPOSALS, at.LABELS, at.SCORES],
            [at.REPORT],
        ),
    }
    plots = [{name: plot.definition()} for name, plot in PLOTS.items()]
    return {"stages": stages, "plots": plots}


def _output(path: Path) -> str | dict[str, Any]:
    """Metrics are small, and kept in Git."""
    return {path.as_posix(): {"cache": False}} if path.is_relative_to(at.METRICS) else path.as_posix()
