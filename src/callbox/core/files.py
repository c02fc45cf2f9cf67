"""Finding files, and writing one whole or not at all."""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from callbox.core.errors import CallboxError

PathLike = str | os.PathLike[str]

PACKAGE = Path(__file__).resolve().parents[1]
DATA_SUFFIXES = {".yaml", ".html", ".css", ".js", ".onnx", ".pt"}  # of the files beside the code


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which takes its place only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(content: bytes | memoryview, path: Path) -> None:
    """Libraries that write files themselves tell of a full disk in their own ways, or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(content)


def files_below(folder: Path) -> Iterator[Path]:
    """In and below a folder. Links are followed, each folder is entered once, and nothing hidden is."""

    def refuse(error: OSError) -> None:
        raise CallboxError(f"{error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (here / name for name in files if not name.startswith("."))


@cache
def source_digest() -> str:
    """A hash of all of callbox's files. Unlike the version number, it changes with every edit."""
    paths = sorted(path for path in PACKAGE.rglob("*") if path.suffix in {".py", *DATA_SUFFIXES})
    return hashlib.sha1(b"".join(path.read_bytes() for path in paths)).hexdigest()


def as_text(name: str) -> str:
    """A file name that tables can hold: bytes of an old encoding show as escapes, such as %F6."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:X}", name)


def require_space(folder: Path, size: int, purpose: str) -> None:
    existing = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if (free := shutil.disk_usage(existing).free) < size:
        raise CallboxError(
            f"{purpose} needs {size / 1e9:.2f} GB in {folder}, and {free / 1e9:.2f} GB are free"
        )
