"""Changes to boxes, and how they are merged with what someone else has changed meanwhile."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, CHANNEL, REVIEW
from callbox.commands.review.boxes import (
    VIEW,
    Row,
    edges,
    is_reviewed,
    is_unsplit,
    own_columns,
    recording_numbers,
    reviewed,
    rows,
    typed,
)
from callbox.core.geometry import EDGES, in_mel, iou, nesting, only_band, only_time, simultaneous
from callbox.core.image import Image

# Raven and spreadsheets round what they save.
ROUNDING = {"start_s": 6e-4, "end_s": 6e-4, "low_hz": 0.6, "high_hz": 0.6, "confidence": 6e-3}
SAME_CALL = 0.5


class Change(NamedTuple):
    """A box as its editor saw it, and as it should be. None is no box."""

    box: int
    before: Row | None
    after: Row | None

    def undone(self) -> Change:
        return Change(self.box, self.after, self.before)


class Merged(NamedTuple):
    changes: list[Change]
    """Those that can be applied to the boxes as they are."""
    clashes: list[Change]
    """Those whose box has meanwhile been changed in another way."""


def differing(a: Row, b: Row) -> set[str]:
    """The columns of both in which they differ. The four edges differ together."""

    def differs(name: str) -> bool:
        if name in ROUNDING and a[name] is not None and b[name] is not None:
            return bool(abs(a[name] - b[name]) > ROUNDING[name])
        return bool(a[name] != b[name])

    names = {name for name in (a.keys() & b.keys()) - {VIEW, CHANNEL} if differs(name)}
    return names | set(EDGES) if names & set(EDGES) else names


def collapsed(changes: Iterable[Change]) -> list[Change]:
    """One change for each box, from its first state to its last."""
    whole: dict[int, Change] = {}
    for change in changes:
        whole[change.box] = whole.get(change.box, change)._replace(after=change.after)
    return [change for change in whole.values() if change.before != change.after]


def merge(boxes: pd.DataFrame, changes: list[Change]) -> Merged:
    """Two editors who changed different columns of a box both have their way.

    A box that is gone comes back only as a reviewed one.
    """
    current = rows(boxes[boxes.index.isin([change.box for change in changes])])
    merged = Merged([], [])
    for change in changes:
        (box, before, after), now = change, current.get(change.box)
        if now is None:
            if after is not None and (before is None or reviewed(after)):
                merged.changes.append(Change(box, None, after))
        elif before is None:
            if after is not None and differing(now, after):
                merged.clashes.append(change)
        elif after is None:
            if differing(now, before):
                merged.clashes.append(change)
            else:
                merged.changes.append(Change(box, now, None))
        elif (ours := _changed(before, after)) & differing(before, now) & differing(after, now):
            merged.clashes.append(change)
        elif (result := now | {name: after[name] for name in ours}) != now:
            merged.changes.append(Change(box, now, result))
    return merged


def _changed(before: Row, after: Row) -> set[str]:
    """Exactly, since one editor made both, and a small move is meant."""
    names = {name for name in after.keys() - {VIEW} if after[name] != before.get(name)}
    return names | set(EDGES) if names & set(EDGES) else names


def applied(boxes: pd.DataFrame, changes: list[Change]) -> pd.DataFrame:
    """A new table. `boxes` stays as it is, for other threads may be reading it."""
    kept = boxes[~boxes.index.isin([change.box for change in changes])]
    if not (new := {box: after for box, _, after in changes if after is not None}):
        return kept
    added = typed(pd.DataFrame(list(new.values()), pd.Index(list(new))), own_columns(boxes))
    if VIEW in boxes:
        added[VIEW] = [row.get(VIEW, -1) for row in new.values()]
    return pd.concat([kept, added])


def superseded(boxes: pd.DataFrame, changes: list[Change]) -> list[Change]:
    """Removals of the unreviewed boxes that a reviewed one stands for, where `changes` added either.

    `boxes` has the changes already.
    """
    is_new = boxes.index.isin([box for box, before, _ in changes if before is None])
    if not is_new.any():
        return []
    is_judged = is_reviewed(boxes)
    is_open = ~is_judged & ~is_unsplit(boxes)
    gone = {
        box
        for unreviewed, judged in ((is_open & is_new, is_judged), (is_open, is_judged & is_new))
        if unreviewed.any() and judged.any()
        for box in _covered(boxes[unreviewed], boxes[judged])
    }
    return [Change(box, row, None) for box, row in rows(boxes.loc[sorted(gone)]).items()]


def _covered(unreviewed: pd.DataFrame, judged: pd.DataFrame) -> Iterator[int]:
    """A call stands for the boxes of its label in or round it, and for its like of any label.

    Any other verdict is on one box and label alone: what is no wren may well be the robin of another bout.
    """
    i, j = pairs(unreviewed, judged)
    a, b = (in_mel(Image().fill_band(edges(table))[k]) for table, k in ((unreviewed, i), (judged, j)))
    is_call = (judged[REVIEW] == ACCEPTED).to_numpy()[j]
    alike = unreviewed["label"].to_numpy()[i] == judged["label"].to_numpy()[j]
    nested = np.minimum(nesting(only_time(a), only_time(b)), nesting(only_band(a), only_band(b)))
    fit = np.where(is_call & alike, nested, iou(a, b) * (is_call | alike))
    return iter(unreviewed.index[i[fit >= SAME_CALL]].tolist())


def pairs(a: pd.DataFrame, b: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the boxes that sound together in one recording, and not on different channels."""
    i, j = simultaneous(edges(a), edges(b), *recording_numbers(a, b))
    apart = np.abs(a[CHANNEL].to_numpy()[i] - b[CHANNEL].to_numpy()[j]) > 0
    return i[~apart], j[~apart]


def counterparts(boxes: pd.DataFrame, known: pd.DataFrame) -> np.ndarray:
    """For each box, the number of the `known` one that it is a later or rounded state of, or -1."""
    i, j = pairs(boxes, known)
    a, b = (Image().fill_band(edges(table))[k] for table, k in ((boxes, i), (known, j)))
    in_time = iou(only_time(a), only_time(b))
    fit = in_time + iou(a, b) + (boxes["label"].to_numpy()[i] == known["label"].to_numpy()[j])
    near = np.flatnonzero((in_time >= SAME_CALL) & (nesting(only_band(a), only_band(b)) >= SAME_CALL))
    near = near[np.argsort(-fit[near], kind="stable")]
    numbers, free = np.full(len(boxes), -1), set(known.index.tolist())
    for position, number in zip(i[near].tolist(), known.index[j[near]].tolist(), strict=True):
        if numbers[position] < 0 and number in free:
            numbers[position] = number
            free.remove(number)
    return numbers
