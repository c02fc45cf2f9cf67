"""What the tables and the gallery read about a round."""

from dataclasses import dataclass

import pandas as pd

from callbox.core.parquet import read_table
from callbox.core.paths import LABELS, PROPOSALS
from callbox.datasets.labelset import OUTCOMES_FILE, LabelSet
from callbox.labels.rule import Rule
from callbox.project.params import Params
from callbox.project.roles import rule_for


@dataclass(frozen=True)
class RoundResult:
    """In all rounds, a bout clip has the same number, and a human box the same row."""

    teacher: str
    rule: Rule
    labels: LabelSet
    outcomes: pd.DataFrame
    proposals: pd.DataFrame

    @property
    def clips(self) -> pd.DataFrame:
        """The training clips that hold a bout box: used or discarded."""
        clips = self.labels.clips
        return clips[clips["use"].isin(["train", "discarded"]) & clips["clip"].isin(self.outcomes["clip"])]

    @property
    def human(self) -> pd.DataFrame:
        """The human boxes of those clips, with their dataset and outcome."""
        return self.outcomes.join(self.clips["dataset"], on="clip", how="inner")


def read_rounds(params: Params, brief: bool = False) -> dict[str, RoundResult]:
    return {
        name: RoundResult(
            round_.teacher,
            rule_for(params, name),
            LabelSet.read(LABELS / name, brief),
            read_table(LABELS / name / OUTCOMES_FILE),
            read_table(PROPOSALS / f"{name}.parquet"),
        )
        for name, round_ in params.rounds.items()
    }
