"""The recordings in a folder."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from callbox.core.errors import CallboxError
from callbox.core.files import as_text, files_below
from callbox.core.suffixes import AUDIO_SUFFIXES


def find_recordings(folder: Path) -> dict[str, Path]:
    """Each recording by its path below `folder`, sorted. Links are followed, and hidden files left out."""
    if not folder.is_dir():
        raise CallboxError(f"{folder} is not a folder")
    depth = len(folder.parts)
    found = {
        as_text("/".join(path.parts[depth:])): path
        for path in files_below(folder)
        if path.suffix.lower() in AUDIO_SUFFIXES
    }
    if not found:
        raise CallboxError(f"{folder} holds no recordings (such as WAV, FLAC, MP3, Ogg or M4A)")
    return dict(sorted(found.items()))


def name_recordings(sources: Sequence[Path]) -> dict[str, Path]:
    """The recordings in files and folders, each by its path below its folder.

    If two would then share a name, all are named by their path below the folder that holds every source.
    """
    if not sources:
        raise CallboxError("No recordings were given")
    if not any(source.exists() for source in sources):
        raise CallboxError(f"There is no file or folder {', '.join(map(str, sources))}")
    names: dict[Path, str] = {}
    for source in sources:
        for name, path in (find_recordings(source) if source.is_dir() else {source.name: source}).items():
            names.setdefault(Path(os.path.abspath(path)), name)  # noqa: PTH100 (links keep their own names)
    if len(set(names.values())) < len(names):
        names = dict(zip(names, names_apart(list(names)), strict=True))
    return dict(sorted((as_text(name), path) for path, name in names.items()))


def names_apart(paths: Sequence[PurePath]) -> list[str]:
    """Each absolute path below the folder that holds them all. Across Windows' drives, the drive is named."""
    shared = (folder for folder in paths[0].parents if all(path.is_relative_to(folder) for path in paths))
    if top := next(shared, None):
        return [path.relative_to(top).as_posix() for path in paths]
    return [path.as_posix().replace(":", "").lstrip("/") for path in paths]
