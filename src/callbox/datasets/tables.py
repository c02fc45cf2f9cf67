"""The columns of a dataset's tables, and those tables that only some datasets have."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES
from callbox.core.parquet import read_table
from callbox.core.paths import TABLES, reviewed_table

COLUMNS = ["recording", *EDGES, "label", "id"]


def present_corrections(dataset: str) -> Path | None:
    """Its reviewed table, if it has one. To go on without one that is not pulled would ignore or lose it."""
    table = reviewed_table(dataset)
    if not table.exists() and Path(f"{table}.dvc").exists():
        raise CallboxError(f"There is no {table}. Use `dvc pull`, or delete its .dvc file to go without it")
    return table if table.exists() else None


def optional_table(file: str, datasets: Iterable[str], root: Path = Path()) -> pd.DataFrame:
    """The rows of all these datasets, each with its `dataset`."""
    paths = {name: root / TABLES / name / file for name in sorted(datasets)}
    tables = [read_table(path).assign(dataset=name) for name, path in paths.items() if path.exists()]
    return pd.concat(tables, ignore_index=True) if tables else no_boxes()


def no_boxes() -> pd.DataFrame:
    return pd.DataFrame({"dataset": "", "recording": "", **dict.fromkeys(EDGES, 0.0)}, index=pd.RangeIndex(0))
