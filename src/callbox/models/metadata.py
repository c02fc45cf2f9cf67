"""What a checkpoint says about itself, so that it can be used with nothing else at hand."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from callbox.core.errors import CallboxError, newer_format
from callbox.core.image import FRAME_S, STEP_S, Image
from callbox.core.settings import Settings, Share

FORMAT = 1
KEY = "callbox"

WindowSeconds = Annotated[float, Field(ge=2 * STEP_S, le=60, multiple_of=STEP_S)]


class Card(Settings):
    format: int = FORMAT
    spectrogram: Image
    window_s: WindowSeconds
    threshold: Share
    val_f1_iou50: Share

    @property
    def window_frames(self) -> int:
        return round(self.window_s / FRAME_S)


def not_a_model(path: Path, reason: str) -> CallboxError:
    return CallboxError(
        f"{path} is not a callbox model ({reason}). Give a model.onnx or model.pt from models/"
    )


def read_card(text: object, path: Path) -> Card:
    if not isinstance(text, str):
        raise not_a_model(path, "it has no spectrogram settings and no threshold")
    try:
        if (version := json.loads(text)["format"]) != FORMAT:
            raise newer_format(path, version, FORMAT)
        return Card.model_validate_json(text)
    except (ValidationError, json.JSONDecodeError, KeyError, TypeError):
        raise not_a_model(path, "its settings are damaged") from None
