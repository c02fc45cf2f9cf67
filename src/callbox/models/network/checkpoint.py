"""Saving a model as model.pt and model.onnx, and loading weights without running code from the file."""

import copy
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from ultralytics.nn.tasks import DetectionModel, _SafeLoad

from callbox.core.device import announce
from callbox.core.files import write_bytes
from callbox.core.image import CLIP_FRAMES, Image
from callbox.core.settings import Settings
from callbox.models.integrity import SEAL_KEY, UNSEALED, check_archive, sealed
from callbox.models.metadata import INPUT, KEY, OUTPUT, Metadata, Network, not_a_model, read_metadata
from callbox.models.network.batched import Batched
from callbox.models.network.devices import describe, usable_devices
from callbox.models.network.model import Inference, frame_width


def read_checkpoint(path: Path) -> dict[str, Any]:
    check_archive(path)
    # Not through torch_safe_load, which drops apostrophes from a path and then looks for the file online.
    try:
        with warnings.catch_warnings(action="ignore"):
            _SafeLoad.register(path)
            return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # unpickling a foreign file can raise anything
        raise not_a_model(path, "it is damaged, or holds more than weights") from error


def load_checkpoint(path: Path) -> tuple[DetectionModel, dict[str, Any]]:
    """The network in a callbox or ultralytics checkpoint, and the whole checkpoint."""
    checkpoint = read_checkpoint(path)
    model = checkpoint.get("ema") or checkpoint.get("model")
    if not isinstance(model, DetectionModel):
        if KEY in checkpoint:
            read_metadata(checkpoint[KEY], path)  # which tells if it is a splitter
        raise not_a_model(path, "it holds no detection network")
    return model.float(), checkpoint


def open_checkpoint(path: Path) -> tuple[Network, Metadata]:
    model, checkpoint = load_checkpoint(path)
    metadata = read_metadata(checkpoint.get(KEY), path)
    device = usable_devices()[0]
    announce(f"Device: {describe(device)}")
    return Batched(model, metadata.spectrogram, device), metadata


def to_onnx(model: DetectionModel, image: Image) -> onnx.ModelProto:
    """For any number of windows of any length that is a multiple of 32 frames."""
    model = copy.deepcopy(model).cpu().eval().fuse(verbose=False)
    model.set_head_attr(dynamic=True)
    levels = torch.zeros(1, CLIP_FRAMES, image.bands, dtype=torch.uint8)
    axes = {INPUT: {0: "batch", 1: "frames"}, OUTPUT: {0: "batch", 1: "anchors"}}
    return export(Inference(model, image).eval(), {INPUT: levels}, [OUTPUT], axes)


def export(
    network: torch.nn.Module,
    inputs: dict[str, torch.Tensor],
    outputs: Sequence[str],
    dynamic_axes: dict[str, dict[int, str]],
) -> onnx.ModelProto:
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            exported,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=dynamic_axes,
            opset_version=18,
            dynamo=False,  # the other exporter takes seconds, and stores source paths in the file
        )
    return onnx.load_from_string(exported.getvalue())


def save_checkpoint(model: DetectionModel, path: Path, metadata: Metadata | None = None) -> None:
    """In ultralytics' format. Weights that are only a start for training have no metadata."""
    if metadata and frame_width(model) != 1:
        metadata = metadata.model_copy(update={"format": 3})
    checkpoint = {
        "model": model,
        "train_args": {"task": "detect"},
        KEY: metadata and metadata.model_dump_json(),
    }
    save_torch(checkpoint, path)


def save_torch(values: dict[str, Any], path: Path) -> None:
    content = io.BytesIO()
    torch.save(values, content)
    write_bytes(content.getbuffer(), path)


def save_onnx(exported: onnx.ModelProto, metadata: Settings, path: Path) -> None:
    onnx.helper.set_model_props(exported, {KEY: metadata.model_dump_json(), SEAL_KEY: UNSEALED})
    write_bytes(sealed(exported.SerializeToString()), path)


def blend(model: torch.nn.Module, pretrained: torch.nn.Module, share: float) -> None:
    """Move the weights back towards those that training started from, by `share` of the way."""
    start = pretrained.state_dict()
    for name, weights in model.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(start[name], share)
