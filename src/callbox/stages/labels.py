"""The label sets that need no teacher: calls, human and ceiling."""

from callbox.core.errors import CallboxError
from callbox.core.paths import CLIPS, LABELS
from callbox.datasets.labelset import LabelSet
from callbox.labels.truth import with_true_calls
from callbox.project.params import Params
from callbox.project.roles import training_sets


def run(params: Params, name: str) -> None:
    everything = LabelSet.read(CLIPS)
    labels = everything.of(training_sets(params, "call", "background"))
    bouts = everything.of(training_sets(params, "bout"))
    if name == "ceiling":
        bouts = with_true_calls(bouts, params.datasets, params.spectrogram)[1]
        if not len(bouts.boxes):
            raise CallboxError(
                "baselines: ceiling needs a bout-labelled dataset with true calls (`callbox add --truth`)"
            )
    (labels if name == "calls" else bouts + labels).write(LABELS / name)
