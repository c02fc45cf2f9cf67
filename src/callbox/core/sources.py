"""The files of callbox that a module reaches, and a digest of what they compute."""

import ast
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from callbox.core.files import DATA_SUFFIXES, PACKAGE

# These only check and name things. DVC tracks the values of the params, and the paths, itself.
UNTRACKED = {"callbox.core.errors", "callbox.core.paths", "callbox.core.settings", "callbox.project.params"}


@dataclass
class _Source:
    words: list[str] = field(default_factory=list)
    """The syntax tree without docstrings, spelt alike by every version of Python."""
    imports: list[str] = field(default_factory=list)
    strings: set[str] = field(default_factory=set)


def reached_files(module: str) -> set[Path]:
    """A module's file, all of callbox that it imports, directly or not, and their data files.

    A data file counts if it lies in or below a module's folder and the module has its name as a string.
    Imports inside functions count, and those under `if TYPE_CHECKING` do not.
    """
    reached, waiting = set[str](), [module]
    while waiting:
        if (name := waiting.pop()) not in reached | UNTRACKED and name.startswith("callbox."):
            reached.add(name)
            waiting += [name.rpartition(".")[0], *_read(module_file(name)).imports]
    # A package that holds only its docstring changes no result.
    code = {file for file in map(module_file, reached) if _read(file).words}
    return code.union(*map(_data_files, code))


def module_file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def code_digest(files: Iterable[Path]) -> str:
    """A hash that comments, docstrings, formatting, line endings and the version of Python do not change."""
    named = sorted((file.relative_to(PACKAGE).as_posix(), _file_digest(file)) for file in files)
    return hashlib.sha256(repr(named).encode()).hexdigest()


@cache
def _file_digest(file: Path) -> str:
    content = " ".join(_read(file).words).encode() if file.suffix == ".py" else file.read_bytes()
    if file.suffix == ".yaml":
        content = re.sub(rb"(^|\s)#.*", b"", content)
    if file.suffix in {".yaml", ".html", ".css", ".js"}:
        content = b"\n".join(line.rstrip() for line in content.splitlines() if line.strip())
    return hashlib.sha256(content).hexdigest()


def _data_files(file: Path) -> list[Path]:
    names = {text.rpartition("/")[2] for text in _read(file).strings if text.endswith(tuple(DATA_SUFFIXES))}
    return [path for path in file.parent.rglob("*") if path.name in names] if names else []


@cache
def _read(file: Path) -> _Source:
    source = _Source()
    for statement in ast.parse(file.read_bytes()).body:
        _visit(statement, source)
    return source


def _visit(node: object, source: _Source) -> None:
    if not isinstance(node, ast.AST):
        source.words.append(ascii(node))
        return
    match node:
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=[]):
            return
        case ast.Constant(value=str(text)):
            source.strings.add(text)
        case ast.JoinedStr():  # in some versions of Python, an f-string has empty parts
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
        case ast.Import():
            source.imports += [alias.name for alias in node.names]
        case ast.ImportFrom(module=str(module)) if module.startswith("callbox"):
            # A member may be a module. Classes are left out by their capital, which some file systems ignore.
            members = [f"{module}.{alias.name}" for alias in node.names if alias.name.islower()]
            source.imports += [module, *(name for name in members if module_file(name).is_file())]
    source.words.append(type(node).__name__)
    for name in node._fields:
        # Empty fields are left out, since each version of Python adds some.
        if name != "ctx" and (value := getattr(node, name, None)) is not None and value != []:
            source.words.append(name)
            for child in value if isinstance(value, list) else [value]:
                _visit(child, source)
    source.words.append(")")
