"""Turn boxes around bouts of bird song into one box per call, and train a call detector on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from callbox.errors import CallboxError

if TYPE_CHECKING:
    from callbox.annotations import read_annotations, write_annotations
    from callbox.comparison import compare
    from callbox.detection import detect
    from callbox.refinement import refine
    from callbox.rule import Rule, apply_rule
    from callbox.scoring import score

__all__ = [
    "CallboxError",
    "Rule",
    "apply_rule",
    "compare",
    "detect",
    "read_annotations",
    "refine",
    "score",
    "write_annotations",
]

_HOMES = {
    "Rule": "rule",
    "apply_rule": "rule",
    "compare": "comparison",
    "detect": "detection",
    "read_annotations": "annotations",
    "refine": "refinement",
    "score": "scoring",
    "write_annotations": "annotations",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `callbox --help` and each stage load only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'callbox' has no attribute {name!r}")
    return getattr(import_module(f"callbox.{_HOMES[name]}"), name)
