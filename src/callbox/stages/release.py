"""The label set of the released model: `release.labels` plus the hold-out site."""

from callbox.core.paths import CLIPS, LABELS
from callbox.datasets.labelset import LabelSet
from callbox.project.params import Params


def run(params: Params) -> None:
    held = LabelSet.read(CLIPS).of([params.holdout] if params.holdout else [])
    (LabelSet.read(LABELS / params.release.labels) + held).write(LABELS / "release")
