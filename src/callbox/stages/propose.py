"""Run a round's teacher over the bout-labelled clips."""

from callbox.detector import Detector
from callbox.frames import Frames
from callbox.labelset import LabelSet
from callbox.layout import CLIPS, MODELS, PROPOSALS, SPECTROGRAMS
from callbox.params import Params
from callbox.proposals import propose
from callbox.tables import write_table


def run(params: Params, name: str) -> None:
    bouts = LabelSet.read(CLIPS).of(params.training_sets("bout"))
    clips = bouts.clips[bouts.clips["clip"].isin(bouts.boxes["clip"])]
    teacher = Detector.open(MODELS / params.rounds[name].teacher / "model.onnx")
    write_table(
        propose(teacher, clips, Frames(clips, SPECTROGRAMS), bouts.boxes), PROPOSALS / f"{name}.parquet"
    )
