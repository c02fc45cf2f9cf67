"""The label set of the released model: `release.labels` plus the hold-out site."""

from callbox.labelset import LabelSet
from callbox.layout import CLIPS, LABELS
from callbox.params import Params


def run(params: Params) -> None:
    held = LabelSet.read(CLIPS).of([params.holdout] if params.holdout else [])
    (LabelSet.read(LABELS / params.release.labels) + held).write(LABELS / "release")
