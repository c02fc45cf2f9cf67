"""What the next `dvc repro` will run."""

import hashlib
from pathlib import Path
from typing import Any

from callbox.project.digests import digest_files
from callbox.project.repository import open_repo


def coming_reruns() -> tuple[list[str], list[str]]:
    """The stages that are out of date, and those that follow them. Nothing is run or written.

    A stage that follows runs only if what it reads comes out differently.
    """
    digests = {
        path.as_posix(): hashlib.md5(content, usedforsecurity=False).hexdigest()
        for path, content in digest_files().items()
    }

    def has_changed(dep: Any) -> bool:
        return dep.hash_info.value != digests[dep.def_path] if dep.def_path in digests else bool(dep.status())

    with open_repo(Path()) as repo, repo.lock:
        graph = repo.index.graph  # its edges lead from a stage to those that it reads from
        stages = [stage for stage in graph if stage.cmd and not stage.frozen and not stage.always_changed]
        stale = [s for s in stages if s.changed_stage() or s.changed_outs() or any(map(has_changed, s.deps))]
        reached = list(stale)
        for stage in reached:
            reached += [
                later for later in graph.predecessors(stage) if later in stages and later not in reached
            ]
        names = [stage.addressing for stage in reached]
    return names[: len(stale)], names[len(stale) :]
