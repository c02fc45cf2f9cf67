"""Run a round's detector over the bout-labelled clips. A guided round has none, and gets an empty table."""

import pandas as pd

from callbox.core.geometry import EDGES
from callbox.core.parquet import write_table
from callbox.core.paths import CLIPS, MODELS, PROPOSALS
from callbox.datasets.labelset import LabelSet
from callbox.datasets.store import Store
from callbox.inference.detector import Detector
from callbox.inference.proposals import propose
from callbox.labels.rule import LOWEST_CONFIDENCE
from callbox.project.params import Params
from callbox.project.roles import rule_for, teacher_file, training_sets


def run(params: Params, name: str) -> None:
    proposals = pd.DataFrame(
        {"clip": 0, **dict.fromkeys([*EDGES, "confidence"], 0.0)}, index=pd.RangeIndex(0)
    )
    if rule_for(params, name).method != "guided":
        bouts, path = LabelSet.read(CLIPS).of(training_sets(params, "bout")), teacher_file(params, name)
        clips = bouts.clips[bouts.clips["clip"].isin(bouts.boxes["clip"])]
        teacher = Detector.open(path) if path else Detector.for_hardware(MODELS / params.rounds[name].teacher)
        frames = Store(params.datasets, params.spectrogram).frames(clips, teacher.image)
        proposals = propose(teacher, clips, frames, bouts.boxes, LOWEST_CONFIDENCE)
    write_table(proposals, PROPOSALS / f"{name}.parquet")
