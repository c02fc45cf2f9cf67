"""`callbox compare`: differences in F1 between experiments, or between the models of one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from callbox.core.errors import CallboxError
from callbox.core.records import Record
from callbox.results.analysis.intervals import difference
from callbox.results.analysis.runs import SEED, Run, read_run

# Runs that differ only in their seed, and one of their models.
Side = tuple[list[Run], str]


@dataclass(frozen=True)
class ModelScore(Record):
    """One model's score over runs that differ only in their seed."""

    model: str
    revisions: list[str]
    changes: dict[str, object]
    """The params, data and code in which these runs differ from the first one given."""
    f1: float
    """The mean over the seeds."""
    seed_sd: float | None
    """None with a single seed."""


@dataclass(frozen=True)
class Comparison(Record):
    """How much better `b` is than `a`."""

    metric: str
    a: ModelScore
    b: ModelScore
    difference: float
    interval: list[float]
    """The low and high end of the difference's 95% interval."""
    verdict: str
    """better, worse or no measurable difference, or why there is no verdict."""


def compare(
    revisions: Sequence[str],
    *,
    models: Sequence[str] = (),
    metric: str = "f1_at_val_threshold",
    project: str | os.PathLike[str] = ".",
) -> list[Comparison]:
    """Group the runs by all but `train.seed`, and compare each group with the first.

    Groups are compared by their last round, or by the one model given. With several `models`, or only one
    group, each model is compared with the one before it, within each group.

    Args:
        revisions: Experiments, commits or "workspace". The first is the baseline.
        models: The models to compare, such as "human" and "round1".
        metric: "f1_at_val_threshold", "f1_iou25", "f1_iou50" or "f1_iou75".
        project: The project's folder.

    Returns:
        One comparison for each pair. Its fields read as `row.verdict` or `row["verdict"]`.

    Raises:
        CallboxError: If a revision holds no finished run, or the runs have different hold-outs.
    """
    groups = _grouped([read_run(revision, Path(project)) for revision in revisions])
    pairs: list[tuple[Side, Side]]
    if len(models) > 1 or len(groups) == 1:
        pairs = [
            ((group, a), (group, b))
            for group in groups
            for a, b in pairwise(models or group[0].counts["model"].unique().tolist())
        ]
    else:
        sides = [(group, models[0] if models else group[0].last_round) for group in groups]
        pairs = [(sides[0], side) for side in sides[1:]]
    if not pairs:
        raise CallboxError(
            "There is nothing to compare. Give two models, or runs that differ in more than the seed"
        )
    return [_row(a, b, groups[0][0], metric) for a, b in pairs]


def _grouped(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        if set(run.counts["recording"]) != set(runs[0].counts["recording"]):
            raise CallboxError(
                f"{runs[0].revision} and {run.revision} have different hold-outs (other recordings or "
                "annotations), so their scores cannot be compared"
            )
        group = next((group for group in groups if group[0].setup == run.setup), None)
        if group is None:
            groups.append([run])
        elif not (twins := [other for other in group if other.seed == run.seed]):
            group.append(run)
        elif not twins[0].counts.equals(run.counts):  # the same run twice is no second seed
            raise CallboxError(
                f"{twins[0].revision} and {run.revision} have the same setup and {SEED}. Give only one"
            )
    return groups


def _counts(side: Side, metric: str) -> np.ndarray:
    runs, model = side
    known = runs[0].counts
    if model not in set(known["model"]):
        raise CallboxError(
            f"{runs[0].revision} has no model {model}, only {', '.join(known['model'].unique())}"
        )
    if f"matches_{metric}" not in known:
        raise CallboxError(f"There is no metric {metric}")
    columns = [f"matches_{metric}", f"detections_{metric}", "annotations"]
    return np.array(
        [run.counts[run.counts["model"] == model].sort_values("recording")[columns] for run in runs], float
    )


def _row(a: Side, b: Side, baseline: Run, metric: str) -> Comparison:
    found = difference(_counts(a, metric), _counts(b, metric), paired_seeds=a[0] is b[0])
    scores = []
    for (runs, model), f1, sd in zip((a, b), found.f1, found.seed_sd, strict=True):
        setup = runs[0].setup
        changes = {
            key: setup.get(key) for key in baseline.setup | setup if setup.get(key) != baseline.setup.get(key)
        }
        scores.append(ModelScore(model, [run.revision for run in runs], changes, f1, sd))
    gain = found.f1[1] - found.f1[0]
    return Comparison(metric, scores[0], scores[1], gain, [found.low, found.high], found.verdict)


def describe(row: Comparison) -> str:
    """Two lines for people to read."""

    def side(score: ModelScore) -> str:
        changes = [f"{key}={value}" for key, value in score.changes.items()]
        shown = f" with {', '.join(changes[:4])}{', ...' if changes[4:] else ''}" if changes else ""
        spread = (
            "1 seed" if score.seed_sd is None else f"{len(score.revisions)} seeds, SD {score.seed_sd:.3f}"
        )
        return f"{score.model}{shown}: {score.f1:.3f} ({spread})"

    low, high = row.interval
    return (
        f"{side(row.b)} against {side(row.a)}\n"
        f"  {row.metric} {row.difference:+.3f}, 95% interval {low:+.3f} to {high:+.3f}: {row.verdict}"
    )
