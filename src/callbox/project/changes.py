"""Changing a dataset's folder, its DVC file and params.yaml together: all or nothing, and one at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dvc.utils.fs import remove
from filelock import FileLock, Timeout

from callbox.core.errors import CallboxError, newer_format
from callbox.core.files import write_bytes
from callbox.core.paths import CHANGE, PARAMS, RECORDINGS, UNDO
from callbox.project.repository import run_command, run_dvc
from callbox.project.yaml_files import read_yaml, to_yaml

FORMAT = 1
LOCK = Path(".dvc/tmp/callbox-datasets.lock")
IGNORED = RECORDINGS / ".gitignore"
NEW, OLD = CHANGE / "new", CHANGE / "old"


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Wait for any other change to the datasets, and undo one that was killed."""
    read_yaml(PARAMS)  # which says if this is no project
    LOCK.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another `callbox add` or `callbox remove` in this project.", flush=True)
        lock.acquire()
    try:
        _undo()
        yield
    finally:
        lock.release()


def change_dataset(name: str, values: Any, fill: Callable[[Path], None] | None) -> None:
    """Make `values` the params, and give the dataset the folder that `fill` makes, or none."""
    folder, params, entry = RECORDINGS / name, to_yaml(values), f"/{name}"
    try:
        # Git takes nothing from here, whenever this is killed.
        write_bytes(b"*\n", CHANGE / ".gitignore")
        if fill:
            fill(NEW)
        before = {path.as_posix(): _text(path) for path in (PARAMS, IGNORED, _dvc_file(name))}
        undo = {"format": FORMAT, "name": name, "existed": folder.exists(), "files": before, "params": params}
        write_bytes(json.dumps(undo).encode(), UNDO)
        lines = [line for line in (_text(IGNORED) or "").splitlines() if fill or line != entry]
        if folder.exists():
            folder.rename(OLD)
        _put(IGNORED, "".join(f"{line}\n" for line in lines + [entry] * bool(fill and entry not in lines)))
        if fill:
            NEW.rename(folder)
        _put(PARAMS, params)
        if fill:
            run_dvc(["add", folder.as_posix()], Path())
        else:
            _put(_dvc_file(name), None)
        _stage(name)
        UNDO.unlink()
    finally:
        _undo()


def _undo() -> None:
    """Put back what an unfinished change has touched. If this is killed too, it can run again."""
    if UNDO.exists():
        undo = json.loads(UNDO.read_bytes())
        if undo["format"] != FORMAT:
            raise newer_format(UNDO, undo["format"], FORMAT)
        name, files, folder = undo["name"], undo["files"], RECORDINGS / undo["name"]
        if folder.exists() and (OLD.exists() or not undo["existed"]):
            folder.rename(NEW)
        if OLD.exists():
            OLD.rename(folder)
        if _text(PARAMS) not in (undo["params"], files[PARAMS.as_posix()]):
            files[PARAMS.as_posix()] = _with_later_edits(name, files[PARAMS.as_posix()])
        for path in (PARAMS, IGNORED, _dvc_file(name)):
            _put(path, files[path.as_posix()])
        _stage(name)
        UNDO.unlink()
        print(f"The unfinished change to {name} was undone.", flush=True)
    if CHANGE.exists():
        for part in (NEW, OLD, CHANGE):  # last the file that hides them from Git
            remove(part)  # DVC has made its files read-only, which stops rmtree on Windows


def _with_later_edits(name: str, text: str) -> str:
    """params.yaml as the user has it now, with this dataset as it was in `text`."""
    write_bytes(text.encode(), CHANGE / PARAMS)
    before, now = read_yaml(CHANGE / PARAMS), read_yaml(PARAMS)
    for old, new in zip(dataset_sections(before), dataset_sections(now), strict=True):
        if name in old:
            new[name] = old[name]
        else:
            new.pop(name, None)
    if name in (before.get("holdout"), now.get("holdout")):
        now["holdout"] = before.get("holdout")
    return to_yaml(now)


def dataset_sections(values: Any) -> list[dict[str, Any]]:
    """The parts of params.yaml that have a key for each dataset."""
    made = [values.get("simulate", {}).get("sites", {}), values.get("fetch", {}).get("records", {})]
    return [values.get("datasets", {}), *made]


def _dvc_file(name: str) -> Path:
    return RECORDINGS / f"{name}.dvc"


def _text(path: Path) -> str | None:
    return path.read_bytes().decode() if path.exists() else None


def _put(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink(missing_ok=True)
    else:
        write_bytes(text.encode(), path)


def _stage(name: str) -> None:
    """DVC stages its files in Git, so the index must follow them."""
    with suppress(CallboxError):  # the change stands without it
        paths = [_dvc_file(name).as_posix(), IGNORED.as_posix()]
        run_command(["git", "update-index", "--add", "--remove", "--", *paths], Path())
