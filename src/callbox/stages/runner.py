"""Starting a stage by name."""

import importlib

from callbox.project.params import load_params


def run_stage(stage: str, *names: str) -> None:
    """Every stage checks all of params.yaml first, so a mistake stops whichever runs next."""
    params = load_params()
    importlib.import_module(f"callbox.stages.{stage}").run(params, *names)
