"""Decoding through libsndfile, which is the faster way for the files that it reads right."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np
import soundfile

READ_VALUES = 2**18


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which is slow and garbles MP3s at each seam.
        return False


class _Muted:
    """Shuts standard error while any thread is inside. The MP3 decoder writes there, and names no file."""

    def __init__(self) -> None:
        self.lock, self.inside, self.saved = threading.Lock(), 0, -1

    def __enter__(self) -> None:
        with self.lock:
            if not self.inside:
                with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                    self.saved = os.dup(2)
                    os.dup2(nowhere.fileno(), 2)
            self.inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.inside -= 1
            if not self.inside:
                os.dup2(self.saved, 2)
                os.close(self.saved)


_MUTED = _Muted()


def _quiet(is_mp3: bool) -> AbstractContextManager[None]:
    return _MUTED if is_mp3 else nullcontext()


def opened(path: Path, is_mp3: bool) -> soundfile.SoundFile:
    with _quiet(is_mp3):
        return _Stream(os.fsencode(path) if os.name == "posix" else path)  # which need not be valid UTF-8


def blocks(path: Path, is_mp3: bool, first: int, stop: int) -> Iterator[np.ndarray]:
    """The samples by channel, from `first` up to `stop` or to the first block that cannot be decoded."""
    try:
        with opened(path, is_mp3) as file:
            dtype = "int16" if file.subtype == "PCM_16" else "float32"
            if first:
                with _quiet(is_mp3):
                    file.seek(first)
            while first < stop:
                with _quiet(is_mp3):
                    block = file.read(min(READ_VALUES // file.channels, stop - first), dtype, always_2d=True)
                if not len(block):
                    return
                first += len(block)
                yield block
    except soundfile.LibsndfileError:
        return
