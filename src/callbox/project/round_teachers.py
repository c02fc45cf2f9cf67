"""The model that teaches each round."""

from callbox.core.paths import MODELS, SPLITTER
from callbox.inference.detector import Detector
from callbox.labels.teachers import Teacher, open_teacher
from callbox.project.params import Params
from callbox.project.roles import rule_for, teacher_file


def teacher_of(params: Params, name: str) -> Teacher:
    """The round's own file or the model that it names. Guided, it is the project's splitter for any name."""
    method, tuned = rule_for(params, name).method, SPLITTER / "model.onnx"
    if path := teacher_file(params, name):
        return open_teacher(path, method)
    if method == "guided":
        return open_teacher(tuned if tuned.exists() else None, method)
    return Detector.for_hardware(MODELS / params.rounds[name].teacher)
