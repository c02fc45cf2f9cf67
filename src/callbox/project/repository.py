"""DVC and Git, without analytics and with their failures as the user's errors."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from scmrepo.exceptions import SCMError

from callbox.core.errors import CallboxError


@contextmanager
def open_repo(project: Path, revision: str = "workspace") -> Iterator[Any]:
    """DVC's view of a project at a commit, an experiment or the workspace."""
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    from dvc.repo import Repo

    try:
        with Repo(os.fspath(project), rev=None if revision == "workspace" else revision) as repo:
            yield repo
    except (DvcException, SCMError) as error:
        raise CallboxError(f"{revision}: {error}") from None


def run_dvc(arguments: list[str], folder: Path) -> None:
    run_command([sys.executable, "-m", "dvc", *arguments], folder)


def run_command(command: list[str], folder: Path) -> None:
    environment = {**os.environ, "DVC_NO_ANALYTICS": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, errors="replace")
    if done.returncode:
        raise CallboxError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
