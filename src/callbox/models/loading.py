"""Opening a model for inference. An .onnx file runs without torch."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from callbox.core.device import announce, requested_device
from callbox.core.errors import CallboxError, needs_extra
from callbox.models.integrity import check_seal
from callbox.models.metadata import INPUT, KEY, OUTPUT, Metadata, Network, not_a_model, read_metadata

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() == ".pt"


def has_gpu() -> bool:
    """Whether torch will run on a GPU here. One that it cannot drive is named, with the fix."""
    requested = requested_device()
    likely = requested != "auto" or sys.platform == "darwin" or shutil.which("nvidia-smi")
    if requested == "cpu" or not likely:  # torch takes a second to import
        return False
    from callbox.models.network.devices import usable_devices

    return usable_devices()[0].type != "cpu"


def open_model(path: Path) -> tuple[Network, Metadata]:
    """Neither format can run code when opened."""
    if not path.is_file():
        raise CallboxError(f"{path}: there is no such model file")
    if is_checkpoint(path):
        with needs_extra(f"{path}, unlike a model.onnx,"):
            from callbox.models.network.checkpoint import open_checkpoint

        return open_checkpoint(path)
    content = path.read_bytes()
    try:
        session = onnx_session(content)  # from bytes, so that it can name no other file
    except CallboxError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise not_a_model(path, "ONNX Runtime cannot read it") from error
    metadata = read_metadata(session.get_modelmeta().custom_metadata_map.get(KEY), path)
    check_seal(content, path)
    return onnx_network(session), metadata


def onnx_session(model: bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One window to a thread beats all threads on one window, and gives the same result on any number.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    requested = requested_device()
    cuda = requested in {"auto", "cuda"} and CUDA in onnxruntime.get_available_providers()
    if cuda:
        onnxruntime.preload_dlls()  # pip puts CUDA's libraries where the system does not look
    session = onnxruntime.InferenceSession(model, options, [CUDA, CPU] if cuda else [CPU])
    if CUDA in session.get_providers():
        announce("Device: cuda")
    elif cuda:
        announce("Device: cpu, since ONNX Runtime cannot start CUDA. It needs onnxruntime-gpu[cuda,cudnn]")
    elif requested in {"cuda", "mps"}:  # no error, since a project that trains there also runs ONNX files
        announce(f"Device: cpu, since this ONNX Runtime has no {requested}. A detector's model.pt runs there")
    else:
        announce("Device: cpu")
    return session


def onnx_network(session: Any) -> Network:
    return lambda levels: session.run([OUTPUT], {INPUT: levels})[0]
