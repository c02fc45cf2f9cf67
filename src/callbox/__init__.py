"""Turn boxes around bouts of bird song into one box per call, and train a call detector on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from callbox.core.errors import CallboxError

if TYPE_CHECKING:
    from callbox.annotations.output import write_annotations
    from callbox.annotations.reading import read_annotations
    from callbox.commands.comparison import Comparison, compare
    from callbox.commands.detection import detect
    from callbox.commands.exporting import export
    from callbox.commands.refinement import refine
    from callbox.commands.scoring import Scores, score
    from callbox.labels.published import apply_rule
    from callbox.labels.rule import Rule

__version__ = "0.3.0"

__all__ = [
    "CallboxError",
    "Comparison",
    "Rule",
    "Scores",
    "apply_rule",
    "compare",
    "detect",
    "export",
    "read_annotations",
    "refine",
    "score",
    "write_annotations",
]

_HOMES = {
    "Comparison": "commands.comparison",
    "Scores": "commands.scoring",
    "Rule": "labels.rule",
    "apply_rule": "labels.published",
    "compare": "commands.comparison",
    "detect": "commands.detection",
    "export": "commands.exporting",
    "read_annotations": "annotations.reading",
    "refine": "commands.refinement",
    "score": "commands.scoring",
    "write_annotations": "annotations.output",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `callbox --help` and each stage load only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'callbox' has no attribute {name!r}")
    return getattr(import_module(f"callbox.{_HOMES[name]}"), name)
