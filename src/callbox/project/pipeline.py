"""The one source of dvc.yaml, for this repository and for the projects that `callbox init` makes.

`make dvc.yaml` writes the repository's.
"""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from callbox.core import paths as at
from callbox.project.plots import PLOTS
from callbox.project.presets import to_yaml

SOURCE = Path(__file__).resolve().parents[2]
# These only check and name things. DVC tracks the values of the params, and the paths, itself.
UNTRACKED = {"callbox.project.params", "callbox.core.paths", "callbox.core.errors", "callbox.core.settings"}
DATA_SUFFIXES = {".yaml", ".html"}

HEADER = """\
# Written by callbox. Change params.yaml, not this file.
#
# A stage that reads spectrograms through a table of clips depends on that table, which holds each
# recording's fingerprint: adding a dataset thus reruns only the models that learn from it.
"""


def dvc_yaml(from_source: bool) -> str:
    """With `from_source`, stages run the code in src/ and depend on it. Otherwise they run the package."""

    def stage(
        command: str, params: list[Any], deps: list[Path], outs: list[Path], **more: Any
    ) -> dict[str, Any]:
        code = _source_of(f"callbox.stages.{command.split()[0]}") if from_source else []
        entry = {
            "cmd": f"python src/stage.py {command}" if from_source else f"callbox stage {command}",
            "deps": [path.as_posix() for path in deps] + code,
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
    results = [*roles, "baselines", "rounds", "spectrogram"]
    recordings, tables = at.RECORDINGS / key, at.TABLES / key
    proposals = at.PROPOSALS / f"{key}.parquet"
    teacher = at.MODELS / "${item.teacher}/model.onnx"
    stages = {
        "check": stage("check", [{at.PARAMS.name: None}], [], []),
        "simulate": each(
            "simulate.sites",
            stage(f"simulate {key}", ["simulate.seed", f"simulate.sites.{key}"], [], [recordings]),
        ),
        "fetch": each("fetch.records", stage(f"fetch {key}", [f"fetch.records.{key}"], [], [recordings])),
        "ingest": each(
            "datasets",
            stage(f"ingest {key}", [f"datasets.{key}"], [recordings], [tables, at.TRUTH / f"{key}.parquet"]),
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
        "init": stage("init", ["train.init", "train.network", "pretrain", "spectrogram"], [], [at.INIT]),
        "train_calls": train("calls"),
        "train": each("baselines", train(item)),
        # DVC finds a circle of teachers before any stage can, and its message shows these stages' names.
        "propose_from_teacher": each(
            "rounds",
            stage(f"propose {key}", roles, [teacher, at.CLIPS], [proposals]),
        ),
        "refine": each(
            "rounds",
            stage(
                f"refine {key}",
                [*roles, "rule", f"rounds.{key}"],
                [at.CLIPS, proposals, teacher],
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
            [*results, "rule"],
            [at.CLIPS, at.PROPOSALS, at.LABELS, at.SCORES, at.CURVES, at.SUMMARY],
            [at.RESULT_TABLES, at.PLOTS],
        ),
        "report": stage(
            "report",
            [*results, "rule", "simulate.sites"],
            [at.RESULT_TABLES, at.PLOTS, at.HOLDOUT_COUNTS, at.CLIPS, at.PROPOSALS, at.LABELS],
            [at.REPORT],
        ),
    }
    plots = [{name: plot.definition()} for name, plot in PLOTS.items()]
    return HEADER + to_yaml({"stages": stages, "plots": plots})


def _output(path: Path) -> str | dict[str, Any]:
    """Metrics are small, and kept in Git."""
    return {path.as_posix(): {"cache": False}} if path.is_relative_to(at.METRICS) else path.as_posix()


def _source_of(module: str) -> list[str]:
    """The files that a module imports, directly or not."""
    reached, waiting = set[str](), [module]
    while waiting:
        if (name := waiting.pop()) not in reached | UNTRACKED and name.startswith("callbox."):
            reached.add(name)
            waiting += [name.rpartition(".")[0], *_imports(name)]
    files = {_file(name) for name in reached}
    data = {
        path
        for file in files
        if file.name == "__init__.py"
        for path in file.parent.iterdir()
        if path.suffix in DATA_SUFFIXES
    }
    # A package's docstring alone changes no result.
    files = data | {file for file in files if len(ast.parse(file.read_text("utf-8")).body) > 1}
    return sorted(f"src/{file.relative_to(SOURCE).as_posix()}" for file in files)


def _file(module: str) -> Path:
    path = SOURCE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _imports(module: str) -> list[str]:
    nodes = list(ast.walk(ast.parse(_file(module).read_text("utf-8"))))
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    members = [f"{node.module}.{alias.name}" for node in froms for alias in node.names]
    # A member may be a module. Classes are left out by their capital, which some file systems ignore.
    modules = [name for name in members if name.islower() and _file(name).is_file()]
    return plain + [str(node.module) for node in froms] + modules
