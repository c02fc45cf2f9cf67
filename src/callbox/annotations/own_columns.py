"""The user's own columns, which travel with the boxes as text."""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from callbox.annotations.columns import NUMBERS, find_columns

# What Raven measures in a selection, which is not true of the calls inside it.
_MEASURED = re.compile(
    r"(?:Delta|Peak|Max|Min|Avg|Agg|Center|Q[13]|IQR|BW|Dur|Freq|Time|Inband|Energy|PFC|F-RMS|RMS|SEL|Leq|SNR"
    r"|Beg|Begin|End|Length|Sample)\b.*\((?:s|Hz|Hz/ms|dB[^)]*|U|bits|samples|frames)\)"
    r"|source_(?:File Offset|Beg File Samp).*|(?:Begin|End) (?:Clock Time|Date Time|File|Path)"
)


def unmeasured(names: Iterable[str]) -> list[str]:
    return [name for name in names if not _MEASURED.fullmatch(name)]


def inert(name: str) -> str:
    """A column that was not used, but would move boxes once it stands beside ours, gets `source_` too."""
    roles = find_columns(("recording", "start_s", "end_s", name), {})
    return f"source_{name}" if roles.keys() & {"offset_s", "file_sample", "folder"} else name


def free_name(name: str, taken: Collection[str]) -> str:
    """A column whose name callbox needs for one of its own gets `source_` before it."""
    while name in taken:
        name = f"source_{name}"
    return name


def renamed(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """With a format's `names` for our columns, and no other that a reader would take for one."""
    header = [names.get(name, str(name)) for name in table.columns]
    ours = {name: position for position, name in enumerate(table) if name in names}
    for position, name in enumerate(table):
        if name not in ours and header.count(header[position]) > 1:
            header[position] = free_name(header[position], header)
    for role, column in find_columns(header, {}).items():
        if role in (*NUMBERS, "label") and ours.get(role, column.position) != column.position:
            header[column.position] = free_name(header[column.position], header)
    return table.set_axis(header, axis="columns")
