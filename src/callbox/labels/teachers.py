"""Opening a model file as the teacher of a method."""

from pathlib import Path
from typing import get_args

from callbox.core.errors import CallboxError
from callbox.inference.detector import Detector
from callbox.inference.splitter import Splitter
from callbox.labels.methods import Method
from callbox.models.metadata import IsSplitter
from callbox.models.shipped import SPLITTER

Teacher = Detector | Splitter


def open_teacher(path: Path | None, method: Method | None = None) -> Teacher:
    """A detector or a splitter, by default the shipped one. It must suit `method`, if one is given."""
    if method is not None and method not in get_args(Method):
        raise CallboxError(f"The method is {method!r}, and must be one of {', '.join(get_args(Method))}")
    teacher: Teacher
    try:
        teacher = Splitter.open(SPLITTER) if path is None else Detector.open(path)
    except IsSplitter:
        teacher = Splitter.open(path or SPLITTER)
    if method == "guided" and isinstance(teacher, Detector):
        raise CallboxError(
            f"{path} is a detector, and the method guided takes a splitter. Give no model, or use consensus"
        )
    if method not in {None, "guided"} and isinstance(teacher, Splitter):
        given = f"{path} is a splitter" if path else "no model is given"
        raise CallboxError(f"The method {method} takes a detector, and {given}")
    return teacher


def default_method(teacher: Teacher) -> Method:
    return "guided" if isinstance(teacher, Splitter) else "consensus"
