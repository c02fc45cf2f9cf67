"""The guard through which every command writes: it never replaces what is the user's."""

import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from callbox.core.errors import CallboxError, newer_format, raise_problems
from callbox.core.files import write_bytes
from callbox.core.suffixes import AUDIO_SUFFIXES

# A JSON line for each file that callbox wrote in or below this folder: format, path and SHA-1.
LEDGER, FORMAT = ".callbox-written", 1
# There while tables are moved into a folder. It lists them, as a JSON object with a format.
UNFINISHED = ".callbox-unfinished"
STAGING = ".callbox-staging"


class Guard:
    """Files in or below one folder.

    A file that callbox did not write, or that has been edited since, is replaced only with `overwrite`.
    One of the `inputs` or a recording never is. With `sounds`, it writes sound files, and any that it did not
    write counts as a recording.
    """

    def __init__(
        self, folder: Path, inputs: Iterable[Path] = (), overwrite: bool = False, sounds: bool = False
    ):
        self.folder, self.overwrite, self.sounds = folder, overwrite, sounds
        self.inputs = {(info.st_dev, info.st_ino) for path in inputs if (info := _stat(path))}

    def check(self, names: Collection[str]) -> None:
        """Refuse, before any work, what may not or cannot be written."""
        ours, never, foreign = self._ledger(), [], []
        for name in names:
            path = self.folder / name
            info = _stat(path)
            if info and (info.st_dev, info.st_ino) in self.inputs:
                never.append(f"{path} is an input")
            elif (path.resolve() if info else path).suffix.lower() in AUDIO_SUFFIXES and not (
                self.sounds and (not info or (path.is_file() and (name, _digest(path)) in ours))
            ):
                never.append(f"{path} is the name of a recording")
            elif info and not stat.S_ISREG(info.st_mode):
                never.append(f"{path} is no ordinary file")
            elif info and not self.overwrite and (name, _digest(path)) not in ours:
                foreign.append(str(path))
        raise_problems("callbox will not overwrite these. Choose another output", never)
        raise_problems(
            "callbox did not write these files, or they have been edited since. "
            "Choose another output, or give --overwrite to replace them",
            foreign,
        )
        for folder in {self.folder, *((self.folder / name).parent for name in names)}:
            existing = next(path for path in [folder, *folder.absolute().parents] if os.path.lexists(path))
            with _writing(existing), _scratch(existing):
                pass

    def claim(self, files: Iterable[tuple[str, str]]) -> None:
        """Record paths and their digests as written by callbox."""
        if new := sorted(set(files) - self._ledger()):
            with (self.folder / LEDGER).open("a", encoding="ascii", newline="\n") as ledger:
                ledger.write("".join(f"\n{json.dumps([FORMAT, *entry])}" for entry in new))

    @contextmanager
    def staging(self, retired: Collection[str] = ()) -> Iterator[Path]:
        """A hidden folder, whose files move into place if the block ends well.

        Those of the `retired` files that are callbox's, unedited and not written again are removed.
        """
        with _writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with _scratch(self.folder) as scratch:
                yield scratch
                self._publish(scratch, retired)

    def _publish(self, staging: Path, retired: Collection[str]) -> None:
        files = (path for path in staging.rglob("*") if path.is_file())
        new = {path.relative_to(staging).as_posix(): _digest(path) for path in files}
        self.check(new)  # again, since the user may have saved a file meanwhile
        self.claim(new.items())  # first, so that the files are known whenever the moves are interrupted
        pending = self._unfinished()
        if len(new) > 1:
            self._mark(pending | set(new))
        ours, inside = self._ledger(), self.folder.resolve()
        for name in set(retired) - set(new):
            path = self.folder / name
            if path.is_file() and (name, _digest(path)) in ours and path.resolve().is_relative_to(inside):
                path.unlink()
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.folder / name)
        self._mark(pending - set(new) - set(retired))

    def _unfinished(self) -> set[str]:
        path = self.folder / UNFINISHED
        return set(json.loads(path.read_bytes())["files"]) if path.exists() else set()

    def _mark(self, names: set[str]) -> None:
        if names:
            text = json.dumps({"format": FORMAT, "files": sorted(names)})
            write_bytes(text.encode(), self.folder / UNFINISHED)
        else:
            (self.folder / UNFINISHED).unlink(missing_ok=True)

    def _ledger(self) -> set[tuple[str, str]]:
        path, entries = self.folder / LEDGER, set()
        for line in path.read_bytes().splitlines() if path.is_file() else []:
            try:
                version, name, digest = json.loads(line)[:3]
            except ValueError, TypeError:
                continue  # cut by a crash: its file then counts as the user's
            if version != FORMAT:
                raise newer_format(path, version, FORMAT)
            entries.add((name, digest))
        return entries


def keep_apart(out: Path, *inputs: Path) -> None:
    """Refuse an output that is an input, holds one, or would be read with one the next time."""
    target = out.resolve()
    for path in inputs:
        if path.resolve().is_relative_to(target) or target.is_relative_to(path.resolve()):
            raise CallboxError(
                f"The output {out} would overwrite or mix with the input {path}. Choose another"
            )


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A hidden folder that lasts for the block, with the permissions of any other.

    On Windows, tempfile hangs where it may not write, and files made in its folders stay their owner's alone.
    """
    scratch = folder / f"{STAGING}{uuid.uuid4().hex[:8]}.partial"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CallboxError(f"Cannot write in {folder}: {error.strerror}") from None


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise CallboxError(f"{path}: {error.strerror}") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()
