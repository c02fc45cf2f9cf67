"""Keeping a dataset's corrections under DVC, as one table beside its folder."""

import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from callbox.annotations.types import Annotations
from callbox.annotations.writing import carried_over, format_annotations
from callbox.core.errors import CallboxError
from callbox.core.files import write_bytes
from callbox.core.paths import PARAMS, PIPELINE, RECORDINGS, REVIEW_DIGESTS, reviewed_table
from callbox.datasets.settings import Dataset
from callbox.project.params import parse_params
from callbox.project.repository import run_command, run_dvc
from callbox.project.yaml_files import read_yaml

IGNORED = RECORDINGS / ".gitignore"
SCRATCH = Path(".dvc/tmp/callbox-review")  # a folder for each dataset, with the review page's journal


def stored_dataset(name: str) -> Dataset:
    """The settings of a dataset that can take corrections."""
    datasets = parse_params(read_yaml(PARAMS)).datasets
    if name not in datasets:
        raise CallboxError(f"There is no dataset {name}. The project has: {', '.join(datasets) or 'none'}")
    if datasets[name].level == "background":
        raise CallboxError(f"{name} has level background, and so no boxes to correct")
    if not (RECORDINGS / name).is_dir():
        raise CallboxError(f"There is no {RECORDINGS / name} yet. Use `dvc pull` or `dvc repro`")
    require_current_pipeline()
    return datasets[name]


def require_current_pipeline() -> None:
    """An older dvc.yaml would not rerun anything when the corrections change."""
    if not PIPELINE.is_file() or REVIEW_DIGESTS.as_posix() not in PIPELINE.read_text("utf-8"):
        raise CallboxError(f"{PIPELINE} is from a callbox without corrections. Run `callbox upgrade` first")


@contextmanager
def editing(name: str) -> Iterator[Path]:
    """Keep other commands from a dataset's corrections, and give its scratch folder."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    lock = FileLock(SCRATCH / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CallboxError(f"`callbox review {name}` is running. Stop it first") from None
    try:
        (SCRATCH / name).mkdir(exist_ok=True)
        yield SCRATCH / name
    finally:
        lock.release()


def make_editable(name: str) -> None:
    """Call this before the table is written.

    After `dvc pull` it is a read-only link into the cache. And unless Git ignores it from the start, a commit
    made during the review would take it in.
    """
    table = reviewed_table(name)
    if table.exists() and (table.is_symlink() or not table.stat().st_mode & stat.S_IWUSR):
        run_dvc(["unprotect", table.as_posix()], Path())
    lines = IGNORED.read_text("utf-8").splitlines() if IGNORED.exists() else []
    entries = [f"/{table.name}", "/.callbox-*"]
    if missing := [entry for entry in entries if entry not in lines]:
        write_bytes("".join(f"{line}\n" for line in lines + missing).encode(), IGNORED)


def store_corrections(name: str) -> None:
    """Put the table into DVC's cache as it is. It stays an ordinary file, which can be edited."""
    if reviewed_table(name).exists():
        run_dvc(["add", "--no-relink", reviewed_table(name).as_posix()], Path())
        _stage(name)


def replace_corrections(name: str, reviewed: Annotations) -> None:
    """The cache keeps the earlier ones."""
    store_corrections(name)
    make_editable(name)
    shutil.rmtree(SCRATCH / name, ignore_errors=True)
    boxes = carried_over(reviewed.boxes, reviewed.format, "csv", ())[0]
    write_bytes(format_annotations(boxes, "csv").encode(), reviewed_table(name))
    store_corrections(name)


def remove_corrections(name: str) -> None:
    """The cache keeps them."""
    store_corrections(name)
    shutil.rmtree(SCRATCH / name, ignore_errors=True)
    if _dvc_file(name).exists():
        make_editable(name)
        _dvc_file(name).unlink()
        reviewed_table(name).unlink(missing_ok=True)
        _stage(name)


def _dvc_file(name: str) -> Path:
    return Path(f"{reviewed_table(name)}.dvc")


def _stage(name: str) -> None:
    with suppress(CallboxError):  # the change stands without it
        paths = [_dvc_file(name).as_posix(), IGNORED.as_posix()]
        run_command(["git", "update-index", "--add", "--remove", "--", *paths], Path())
