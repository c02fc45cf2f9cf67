"""Opening a model for inference. An .onnx file runs without torch."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from callbox.core.errors import CallboxError, needs_extra
from callbox.models.integrity import check_seal
from callbox.models.metadata import INPUT, KEY, OUTPUT, Metadata, Network, not_a_model, read_metadata


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() == ".pt"


def has_gpu() -> bool:
    """torch takes a second to import, so it is asked only where a GPU is likely."""
    if sys.platform != "darwin" and not shutil.which("nvidia-smi"):
        return False
    from callbox.models.network.model import best_device

    return best_device().type != "cpu"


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
    available = onnxruntime.get_available_providers()
    providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]
    return onnxruntime.InferenceSession(model, options, providers)


def onnx_network(session: Any) -> Network:
    return lambda levels: session.run([OUTPUT], {INPUT: levels})[0]
