"""File names from users' text, and the index that leads back from them."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from callbox.annotations import delimited
from callbox.annotations.names import folded
from callbox.core.files import write_bytes

INDEX = "index.csv"
MAX_NAME = 50  # letters, of up to 4 bytes each
_RESERVED = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")  # on Windows


def file_name(text: str) -> str:
    """One part of a path that every system takes: no dots, slashes or signs."""
    name = re.sub(r"[^\w -]", "_", text)[:MAX_NAME].strip() or "unlabelled"
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    """For each label, no two alike in any letter case."""
    names, taken = {}, Counter[str]()
    for label in sorted(set(labels)):
        name = file_name(label)
        taken[folded(name)] += 1
        names[label] = name if taken[folded(name)] == 1 else f"{name}~{taken[folded(name)]}"
    return names


def write_index(table: pd.DataFrame, path: Path) -> None:
    layout = delimited.layout(table)
    write_bytes((layout.head + "".join(layout.lines.to_pylist())).encode(), path)
