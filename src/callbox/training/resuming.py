"""What a training has reached, kept after each epoch where DVC does not delete it."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from callbox.core.files import source_digest
from callbox.core.paths import RESUME
from callbox.models.network.checkpoint import save_torch

STATE = "state.pt"  # all that the next epoch needs
RESULT = "result.pt"  # after the last epoch: the weights to keep, and the history


@contextmanager
def resume_folder(name: str, *inputs: object) -> Iterator[Path]:
    """A folder that lasts until the block ends well, and only for these inputs and this code.

    Of a path, the content counts. The code's digest stands for the version of the folder's format.
    """
    digest = hashlib.sha1(f"{source_digest()} {torch.__version__}".encode())
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else repr(item).encode())
    folder = (RESUME / name / digest.hexdigest()).absolute()
    for stale in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(parents=True, exist_ok=True)
    for partial in folder.glob(".*.partial"):
        partial.unlink()
    yield folder
    for file in (STATE, RESULT):  # first, so that they never outlive the files beside them
        (folder / file).unlink(missing_ok=True)
    shutil.rmtree(folder.parent)


def is_finished(folder: Path) -> bool:
    return (folder / RESULT).exists()


def load_state(folder: Path, file: str = STATE) -> dict[str, Any] | None:
    path = folder / file
    return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None


def save_state(state: dict[str, Any], folder: Path, file: str = STATE) -> None:
    save_torch(state, folder / file)
