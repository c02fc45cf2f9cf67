"""Run a round's teacher over the bout-labelled clips."""

from callbox.core.parquet import write_table
from callbox.core.paths import CLIPS, MODELS, PROPOSALS, SPECTROGRAMS
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.inference.proposals import propose
from callbox.labels.rule import LOWEST_CONFIDENCE
from callbox.project.params import Params
from callbox.project.roles import training_sets
from callbox.spectrograms.read import Frames


def run(params: Params, name: str) -> None:
    bouts = LabelSet.read(CLIPS).of(training_sets(params, "bout"))
    clips = bouts.clips[bouts.clips["clip"].isin(bouts.boxes["clip"])]
    teacher = Detector.for_hardware(MODELS / params.rounds[name].teacher)
    proposals = propose(teacher, clips, Frames(clips, SPECTROGRAMS), bouts.boxes, LOWEST_CONFIDENCE)
    write_table(proposals, PROPOSALS / f"{name}.parquet")
