"""What the params mean: the datasets that train, the models that are scored, and each round's rule."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callbox.labels.rule import Rule
    from callbox.project.params import Params


def training_sets(params: "Params", *levels: str) -> list[str]:
    """The datasets of these levels, less the hold-out."""
    return [name for name, data in params.datasets.items() if data.level in levels and name != params.holdout]


def scored_models(params: "Params") -> list[str]:
    return ["calls", *params.baselines, *params.rounds]


def rule_for(params: "Params", name: str) -> "Rule":
    """The `rule` section with a round's overrides."""
    return params.rule.model_copy(update=params.rounds[name].rule.model_dump(exclude_unset=True))
