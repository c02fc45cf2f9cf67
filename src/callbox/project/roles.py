"""What the params mean: the datasets that train, the models that are scored, and each round's rule."""

from pathlib import Path
from typing import TYPE_CHECKING

from callbox.core.paths import MODEL_SUFFIXES

if TYPE_CHECKING:
    from callbox.labels.rule import Rule
    from callbox.project.params import Params


def training_sets(params: Params, *levels: str) -> list[str]:
    """The datasets of these levels, less the hold-out."""
    return [name for name, data in params.datasets.items() if data.level in levels and name != params.holdout]


def scored_models(params: Params) -> list[str]:
    """Without call labels there is no model `calls`."""
    return [*(["calls"] if training_sets(params, "call") else []), *params.baselines, *params.rounds]


def teacher_file(params: Params, name: str) -> Path | None:
    """None if the round's teacher is a model of the project."""
    teacher = params.rounds[name].teacher
    return Path(teacher) if teacher.endswith(MODEL_SUFFIXES) else None


def rule_for(params: Params, name: str) -> Rule:
    """The `rule` section with a round's overrides."""
    return params.rule.model_copy(update=params.rounds[name].rule.model_dump(exclude_unset=True))
