"""Starting a stage by name."""

import importlib

from callbox.core.errors import CallboxError
from callbox.core.paths import UNDO
from callbox.core.sources import module_file
from callbox.project.pipeline import mention_upgrade


def run_stage(stage: str, *names: str) -> None:
    """Every stage but `digests` checks all of params.yaml first, so a mistake stops whichever runs next."""
    mention_upgrade()
    if UNDO.exists():
        raise CallboxError(
            "A `callbox add` or `remove` is not finished. `callbox check` waits for it, or undoes it"
        )
    module = f"callbox.stages.{stage}"
    if not module_file(module).is_file():
        raise CallboxError(f"This callbox has no stage {stage}. If a newer one wrote dvc.yaml, install that")
    if stage == "digests":
        importlib.import_module(module).run()
        return
    from callbox.project.params import load_params

    params = load_params()
    importlib.import_module(module).run(params, *names)
