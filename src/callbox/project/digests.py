"""The files through which DVC sees the installed code and the `train.init` checkpoint."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from callbox.core.paths import DIGESTS, INIT_DIGEST, NAMED_INITS, PARAMS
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
    return {path: f"format {FORMAT}\n{digest}\n".encode() for path, digest in digests.items()}


def _init_digest() -> str:
    with suppress(KeyError, TypeError, OSError):  # the stage `check` tells what is wrong
        if (init := read_yaml(PARAMS)["train"]["init"]) not in NAMED_INITS:
            with Path(init).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return "no file"
