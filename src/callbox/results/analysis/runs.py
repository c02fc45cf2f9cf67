"""A finished run as Git holds it: a commit, an experiment or the workspace."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from callbox.core.errors import CallboxError, needs_extra
from callbox.core.paths import DIGESTS, HOLDOUT_COUNTS, MODEL_SUFFIXES, PARAMS, RECORDINGS, TEACHER_DIGESTS

SEED = "train.seed"
# These stages cannot change a score.
NOT_SCORED = {"check", "labels_release", "train_release", "summary", "tables", "report"}
# The code, as files in this repository or as digests in a project, and the data.
INPUTS = ("src/", DIGESTS.as_posix(), RECORDINGS.as_posix())


@dataclass(frozen=True)
class Run:
    revision: str
    seed: int
    setup: dict[str, object]
    """All else that makes the run what it is: each param, and the hash of each dataset and of the code."""
    last_round: str
    counts: pd.DataFrame


def read_run(revision: str, project: Path) -> Run:
    with needs_extra("compare"):
        from ruamel.yaml import YAML

        from callbox.project.repository import open_repo

    try:
        with open_repo(project, revision) as repo:
            lock, counts = (
                repo.fs.read_text(repo.fs.join(repo.root_dir, *path.parts))
                for path in (Path("dvc.lock"), HOLDOUT_COUNTS)
            )
    except FileNotFoundError:
        raise CallboxError(
            f"{revision} holds no finished run: it lacks dvc.lock or {HOLDOUT_COUNTS}"
        ) from None

    # From the lock, which tells what was run. params.yaml may have been edited since.
    stages = YAML(typ="safe").load(lock)["stages"]
    params = stages["summary"]["params"][PARAMS.name]
    setup: dict[str, Any] = {}
    for name, stage in stages.items():
        kind, _, key = name.partition("@")
        # The lock also keeps the stages of datasets and rounds that are gone.
        if kind not in NOT_SCORED and (not key or key in {*params["datasets"], *params["rounds"]}):
            setup |= _flat(stage.get("params", {}).get(PARAMS.name, {}))
            inputs = (dep for dep in stage.get("deps", []) if dep["path"].startswith(INPUTS))
            setup |= {dep["path"]: dep["md5"][:7] for dep in inputs}
    # The params tell all about a round's teacher, unless that is a file.
    files = {name for name, round_ in params["rounds"].items() if round_["teacher"].endswith(MODEL_SUFFIXES)}
    setup = {
        key: v for key, v in setup.items() if Path(key).parent != TEACHER_DIGESTS or Path(key).name in files
    }
    table = pd.read_csv(io.StringIO(counts), converters={"model": str})
    if table.empty:
        raise CallboxError(f"{revision} has no hold-out, and so no score to compare")
    if "code" in table:  # where the lock does not tell it
        setup["code"] = table.pop("code").iloc[0]
    return Run(revision, setup.pop(SEED, 0), setup, list(params["rounds"])[-1], table)


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
