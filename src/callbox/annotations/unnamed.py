"""A table that names no recording, neither in its rows nor by its own name, as `bouts.txt` from Audacity."""

from collections.abc import Collection
from dataclasses import replace

from callbox.annotations.lookup import match_mentions
from callbox.annotations.types import Annotations, Mention


def for_only_recording(read: Annotations, recordings: Collection[str], meant: Collection[str]) -> Annotations:
    """If `read` is one such table and just one of the `recordings` can be `meant`, it is that one's."""
    if len(meant) != 1 or len(read.mentions) != 1 or read.mentions[0].row:
        return read
    (name,), table = meant, read.mentions[0].table
    match = match_mentions(read.mentions, recordings, read.root)[0]
    if match.recording is not None or match.ambiguous:
        return read
    return replace(
        read,
        boxes=read.boxes.assign(recording=name),
        mentioned=(name,),
        mentions=(Mention(name, table, 0, name),),
        notes=[*read.notes, f"{table} names no recording, and is taken for {name}."],
    )
