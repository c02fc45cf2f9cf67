"""Run a round's teacher over the bout-labelled clips."""

from callbox.detector import Detector
from callbox.frames import Frames
from callbox.labelset import LabelSet
from callbox.layout import CLIPS, MODELS, PROPOSALS, SPECTROGRAMS
from callbox.params import Params
from callbox.proposals import propose
from callbox.rule import LOWEST_CONFIDENCE
from callbox.tables import write_table


def run(params: Params, name: str) -> None:
    bouts = LabelSet.read(CLIPS).of(params.training_sets("bout"))
    clips = bouts.clips[bouts.clips["clip"].isin(bouts.boxes["clip"])]
    teacher = Detector.for_hardware(MODELS / params.rounds[name].teacher)
    proposals = propose(teacher, clips, Frames(clips, SPECTROGRAMS), bouts.boxes, LOWEST_CONFIDENCE)
    write_table(proposals, PROPOSALS / f"{name}.parquet")
