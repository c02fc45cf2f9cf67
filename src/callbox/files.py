"""Writing a file whole or not at all, and only where there is room."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from callbox.errors import CallboxError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which takes its place only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_text(name: str) -> str:
    """A file name that tables can hold: bytes of an old encoding show as escapes, such as %F6."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", name)


def require_space(folder: Path, size: int, purpose: str) -> None:
    existing = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if (free := shutil.disk_usage(existing).free) < size:
        raise CallboxError(
            f"{purpose} needs {size / 1e9:.2f} GB in {folder}, and {free / 1e9:.2f} GB are free"
        )


def protect_inputs(out: Path, *inputs: Path) -> None:
    """Refuse an output that is an input, holds one, or would be read with one the next time."""
    target = out.resolve()
    for path in inputs:
        source = path.resolve()
        if (
            source.is_relative_to(target)
            or target.is_relative_to(source)
            or (out.exists() and out.samefile(path))
        ):
            raise CallboxError(
                f"The output {out} would overwrite or mix with the input {path}. Choose another"
            )
