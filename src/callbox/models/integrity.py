"""Refusing damaged weights, which would otherwise run and find nothing."""

import hashlib
import re
import zipfile
from pathlib import Path

import numpy as np

from callbox.core.errors import CallboxError
from callbox.core.image import CLIP_FRAMES
from callbox.models.metadata import Metadata, Network, not_a_model

# An ONNX file has no checksum, so callbox puts one in its properties: of the file with zeros in that place.
SEAL_KEY, UNSEALED = "callbox_seal", "sha256:" + "0" * 64
_SEAL = re.compile(rb"sha256:[0-9a-f]{64}")
# Training leaves no such run of zeros, and a bad copy or disk does.
_LOST_BLOCK = bytes(4096)


def _damaged(path: Path, sign: str) -> CallboxError:
    return not_a_model(path, f"its weights are damaged: {sign}; copy or train it again")


def sealed(content: bytes) -> bytes:
    """An ONNX file whose property SEAL_KEY is UNSEALED, with its checksum."""
    return content.replace(UNSEALED.encode(), b"sha256:" + hashlib.sha256(content).hexdigest().encode())


def check_seal(content: bytes, path: Path) -> None:
    at = content.rfind(SEAL_KEY.encode())
    if at < 0:
        if _LOST_BLOCK in content:
            raise _damaged(path, "a block of them is zeros")
    elif sealed(content[:at] + _SEAL.sub(UNSEALED.encode(), content[at:], 1)) != content:
        raise _damaged(path, "its checksum is wrong")


def check_archive(path: Path) -> None:
    """A checkpoint is a zip file, whose checksums torch does not look at."""
    try:
        with zipfile.ZipFile(path) as archive:
            bad = archive.testzip()
    except zipfile.BadZipFile, OSError, ValueError, NotImplementedError, EOFError:
        return  # loading it says what it is
    if bad:
        raise _damaged(path, "its checksum is wrong")


def check_finite(answer: np.ndarray, path: Path) -> None:
    if not np.isfinite(answer).all():
        raise _damaged(path, "it answers with values that are not numbers")


def check_answers(network: Network, metadata: Metadata, path: Path) -> None:
    """Also for weights that were bad when they were saved."""
    noise = np.random.default_rng(0).integers(0, 256, (1, CLIP_FRAMES, metadata.spectrogram.bands), np.uint8)
    answer = network(noise)
    check_finite(answer, path)
    if not answer[..., 4].any():
        raise _damaged(path, "it has no confidence in anything")
