"""The files through which DVC sees the installed code, corrections, and the models that params.yaml names."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from callbox.core.paths import (
    DIGESTS,
    INIT_DIGEST,
    MODEL_SUFFIXES,
    MODELS,
    NAMED_INITS,
    PARAMS,
    REVIEW_DIGESTS,
    SPLITTER_USE,
    TEACHER_DIGESTS,
    reviewed_table,
)
from callbox.core.settings import NAME_PATTERN
from callbox.core.sources import code_digest
from callbox.project.dependencies import stage_files
from callbox.project.pipeline import pipeline
from callbox.project.yaml_files import read_yaml

FORMAT = 1


def digest_files() -> dict[Path, bytes]:
    """The content of each file for the project in this folder: one for each kind of stage that has one."""
    listed = defaultdict[Path, list[object]](list)
    for entry in pipeline(from_source=False)["stages"].values():
        stage = entry.get("do", entry)
        for path in map(Path, stage.get("deps", [])):
            if path.parent == DIGESTS and path != INIT_DIGEST:
                listed[path] += stage.get("params", [])
    digests = {path: code_digest(stage_files(path.name, params)) for path, params in listed.items()}
    digests[INIT_DIGEST] = _init_digest()
    digests |= _teacher_digests() | _review_digests()
    return {path: f"format {FORMAT}\n{digest}\n".encode() for path, digest in digests.items()}


def _init_digest() -> str:
    with suppress(KeyError, TypeError):  # the stage `check` tells what is wrong
        if (init := read_yaml(PARAMS)["train"]["init"]) not in NAMED_INITS:
            return _file_digest(init)
    return "no file"


def _teacher_digests() -> dict[Path, str]:
    """Whether each round is guided, and what its teacher's file holds. The rest of its rule is left out."""
    digests = {SPLITTER_USE: "not used"}
    with suppress(AttributeError, KeyError, TypeError):
        params = read_yaml(PARAMS)
        for name, round_ in params["rounds"].items():
            is_guided = {**params["rule"], **round_.get("rule", {})}.get("method") == "guided"
            teacher, content = round_.get("teacher", ""), "of the project"
            if teacher.endswith(MODEL_SUFFIXES):
                content = _file_digest(teacher)
                if _is_free(stand_in := Path(f"{MODELS}/{teacher}")):
                    digests[stand_in] = content
            elif is_guided:
                digests[SPLITTER_USE] = "used"
            if re.fullmatch(NAME_PATTERN, name):
                digests[TEACHER_DIGESTS / name] = f"{'splitter' if is_guided else 'detector'} {content}"
    return digests


def _review_digests() -> dict[Path, str]:
    """A stage cannot depend on the corrections themselves, which most datasets lack."""
    digests = {}
    with suppress(KeyError, TypeError):
        for name in read_yaml(PARAMS)["datasets"]:
            if re.fullmatch(NAME_PATTERN, name):
                table = reviewed_table(name)
                is_missing = not table.exists() and Path(f"{table}.dvc").exists()
                digests[REVIEW_DIGESTS / name] = "not pulled" if is_missing else _file_digest(str(table))
    return digests


def _is_free(stand_in: Path) -> bool:
    """Whether it lies in models/ and would replace no model."""
    if ".." in stand_in.parts or ":" in str(stand_in):
        return False
    return not stand_in.exists() or (stand_in.is_file() and stand_in.read_bytes().startswith(b"format "))


def _file_digest(path: str) -> str:
    with suppress(OSError), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return "no file"
