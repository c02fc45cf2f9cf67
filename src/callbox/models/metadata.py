"""The spectrogram settings and threshold that a model file carries, and a network's interface."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError

from callbox.core.errors import CallboxError, newer_format
from callbox.core.image import FRAME_S, STEP_S, Image
from callbox.core.settings import Settings, Share

# Format 2 adds splitters, and detectors without a validation F1. Other detectors are still written as 1.
# Format 3 is a model.pt whose cells are not square. Its times need scaling, which its model.onnx includes.
FORMAT = 3
KEY = "callbox"

# From uint8 levels of shape (1, frames, bands) to rows of left, right, top, bottom and confidence, of shape
# (1, anchors, 5). Several threads may call it at once.
Network = Callable[[np.ndarray], np.ndarray]
INPUT, OUTPUT = "levels", "boxes"

WindowSeconds = Annotated[float, Field(ge=2 * STEP_S, le=60, multiple_of=STEP_S)]


class Metadata(Settings):
    format: int = 1
    spectrogram: Image
    window_s: WindowSeconds
    threshold: Share
    val_f1_iou50: Share | None
    """None if the threshold was not chosen on calls that people drew."""

    @property
    def window_frames(self) -> int:
        return round(self.window_s / FRAME_S)


class IsSplitter(CallboxError):
    """A splitter's file was opened as a detector's."""


def not_a_model(path: Path, reason: str) -> CallboxError:
    return CallboxError(
        f"{path} is not a callbox model ({reason}). Give a model.onnx or model.pt from models/"
    )


def read_metadata(text: object, path: Path) -> Metadata:
    if not isinstance(text, str):
        raise not_a_model(path, "it has no spectrogram settings and no threshold")
    try:
        fields = json.loads(text)
        if fields["format"] > FORMAT:
            raise newer_format(path, fields["format"], FORMAT)
        if fields.get("kind") == "splitter":
            raise IsSplitter(
                f"{path} is a splitter, and a detector is needed here. Give it to `callbox refine`"
            )
        return Metadata.model_validate_json(text)
    except ValidationError, json.JSONDecodeError, KeyError, TypeError:
        raise not_a_model(path, "its settings are damaged") from None
