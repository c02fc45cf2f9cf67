"""Changing YAML that a user may have edited, in place, so that their comments stay where they are."""

import re
from collections.abc import Mapping
from typing import Any

from callbox.project.yaml_files import to_yaml


def add_missing(present: Any, wanted: Mapping[str, Any]) -> None:
    """Insert each key that `present` lacks before the key that follows it in `wanted`.

    A new key never goes last: the comment above whatever follows a mapping belongs to its last entry.
    """
    known = [position for position, key in enumerate(present) if key in wanted]
    position = max(known, default=0)
    for key in reversed(list(wanted)):
        if key in present:
            position = list(present).index(key)
        else:
            present.insert(position, key, wanted[key])


def update_list(present: Any, wanted: list[Any]) -> None:
    """Make a list whose order does not matter hold the wanted items."""
    for position in reversed(range(len(present))):
        if present[position] not in wanted:
            del present[position]
    for item in reversed(wanted):
        if item not in present:
            present.insert(0, item)


def with_comments_of(before: str, values: Any) -> str:
    """The values as YAML. A comment whose entry is gone moves to the end."""
    text = to_yaml(values)
    comments = re.findall(r"(?<!\S)#.*\S", before)
    return text + "".join(f"{comment}\n" for comment in comments if comment not in text)
