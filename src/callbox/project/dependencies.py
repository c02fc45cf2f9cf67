"""The code that each kind of stage depends on."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from callbox.core.sources import UNTRACKED, module_file, reached_files


def stage_files(kind: str, params: Iterable[object]) -> set[Path]:
    """What the stage's module reaches, and the modules with the defaults of the `params` that it lists.

    Those count without what they import, or each training would depend on the rules through `rounds`.
    """
    sections = {key.partition(".")[0] for key in params if isinstance(key, str)}
    homes = {module for section in sections for module in _section_modules()[section]} - UNTRACKED
    return reached_files(f"callbox.stages.{kind}") | set(map(module_file, homes))


@cache
def _section_modules() -> dict[str, list[str]]:
    """From the source of `Params`, since importing it would load pandas."""
    body = ast.parse(module_file("callbox.project.params").read_bytes()).body
    homes = {
        alias.asname or alias.name: node.module
        for node in body
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("callbox.")
        for alias in node.names
    }
    schema = next(node for node in body if isinstance(node, ast.ClassDef) and node.name == "Params")
    return {
        ast.unparse(section.target): [
            homes[node.id] for node in ast.walk(section) if isinstance(node, ast.Name) and node.id in homes
        ]
        for section in schema.body
        if isinstance(section, ast.AnnAssign)
    }
