"""Running a splitter on one image."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from callbox.core.errors import needs_extra
from callbox.core.image import Image, padded
from callbox.models.integrity import check_finite, check_seal
from callbox.models.loading import is_checkpoint, onnx_session
from callbox.models.prompts import CELL, INPUTS, OUTPUTS, SUMMARY_SHAPE, coverage
from callbox.spectrograms.zoom import IMAGE

NO_EXAMPLES = np.zeros(SUMMARY_SHAPE, np.float32)


class Seen(NamedTuple):
    """The splitter's outputs, as `prompts.OUTPUTS` explains them."""

    boxes: np.ndarray
    summary: np.ndarray


@dataclass(frozen=True)
class Splitter:
    session: Any
    path: Path
    image: ClassVar[Image] = IMAGE

    @classmethod
    def open(cls, path: Path) -> Splitter:
        """A file that is known to be a splitter's. A checkpoint is exported first, so both run alike."""
        if not is_checkpoint(path):
            check_seal(content := path.read_bytes(), path)
            return cls(onnx_session(content), path.absolute())
        with needs_extra(f"{path}, unlike a model.onnx,"):
            from callbox.models.network.splitter import load_splitter, splitter_to_onnx
        return cls(onnx_session(splitter_to_onnx(load_splitter(path)).SerializeToString()), path.absolute())

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine opens the file itself, once."""
        return _reopened, (self.path, self.path.stat().st_mtime_ns)

    def look(self, levels: np.ndarray, boxes: np.ndarray, examples: np.ndarray, frame_s: float) -> Seen:
        """`boxes`, in pixels, say where to look. `examples` is the summary of an earlier look."""
        frames = len(levels) + -len(levels) % CELL
        inputs = padded(levels, frames), coverage(frames, boxes), examples, np.array(frame_s, np.float32)
        outputs = self.session.run(OUTPUTS, {name: x[None] for name, x in zip(INPUTS, inputs, strict=True)})
        check_finite(outputs[0], self.path)
        return Seen(*(output[0] for output in outputs))


@lru_cache(maxsize=1)
def _reopened(path: Path, modified_ns: int) -> Splitter:
    return Splitter.open(path)
