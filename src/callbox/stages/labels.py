"""The label sets that need no teacher: calls, human and ceiling."""

from callbox.errors import CallboxError
from callbox.labelset import LabelSet
from callbox.layout import CLIPS, LABELS
from callbox.params import Params
from callbox.truth import with_true_calls


def run(params: Params, name: str) -> None:
    everything = LabelSet.read(CLIPS)
    labels = everything.of(params.training_sets("call", "background"))
    bouts = everything.of(params.training_sets("bout"))
    if name == "ceiling":
        bouts = with_true_calls(bouts, params)[1]
        if not len(bouts.boxes):
            raise CallboxError(
                "baselines: ceiling needs a bout-labelled dataset with true calls (`callbox add --truth`)"
            )
    (labels if name == "calls" else bouts + labels).write(LABELS / name)
