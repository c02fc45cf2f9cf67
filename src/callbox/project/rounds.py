"""The `rounds` and `release` sections of params.yaml."""

from typing import Annotated

from pydantic import Field

from callbox.core.settings import Count, Name, PositiveShare, Settings
from callbox.labels.rule import Rule


class Round(Settings):
    teacher: Annotated[str, Field(min_length=1)]
    rule: Rule = Field(default_factory=Rule)
    epochs: Count | None = None
    keep_epochs: bool | None = None
    fraction: PositiveShare = 1


class Release(Settings):
    labels: Name = "round2"
