"""What follows from a change of the table under review, as when it is edited or refined again."""

import pandas as pd

from callbox.annotations.types import DOUBTFUL, REVIEW
from callbox.commands.review.boxes import ANNOTATION, VIEW, is_reviewed, own_columns, reviewed, rows
from callbox.commands.review.changes import Change, counterparts
from callbox.commands.review.views import placed


def source_changes(
    old: pd.DataFrame, new: pd.DataFrame, boxes: pd.DataFrame, bouts: pd.DataFrame
) -> list[Change]:
    """The changes to merge into `boxes`. The table's unreviewed boxes never overrule a person's work.

    Args:
        old: The table as it was, with its boxes' numbers.
        new: The table as it is. A box that was there before has the same number.
        boxes: Those under review.
        bouts: The views of the bouts that are known.
    """
    before, after, now = rows(old), rows(new), rows(boxes)
    # A row put into a table without ids renumbers the bouts below it, and their calls must go along.
    renumbered = {
        (before[box]["recording"], before[box][ANNOTATION]): after[box][ANNOTATION]
        for box in before.keys() & after.keys()
        if before[box][ANNOTATION] and after[box][ANNOTATION]
    }
    moved = {
        box: row | {ANNOTATION: renumbered.get((row["recording"], row[ANNOTATION]), row[ANNOTATION])}
        for box, row in now.items()
    }
    ids = [str(row[ANNOTATION]) for row in moved.values()]
    unwanted = _unwanted(new, old, boxes.assign(annotation_id=ids), bouts)
    changes = {box: Change(box, now[box], row) for box, row in moved.items() if row != now[box]}
    for box in (before.keys() | after.keys()) - unwanted:
        was, row = before.get(box), after.get(box)
        if was and reviewed(now.get(box)) and not reviewed(row):
            row = was | {name: row[name] for name in (ANNOTATION, *own_columns(new))} if row else was
        if was != row:
            changes[box] = Change(box, was, row)
    return list(changes.values())


def _unwanted(new: pd.DataFrame, old: pd.DataFrame, boxes: pd.DataFrame, bouts: pd.DataFrame) -> set[int]:
    """The added, unreviewed boxes that would open a finished bout again, or repeat what teaching found."""
    added, views = placed(new, bouts)
    added = added[~added.index.isin(old.index) & ~is_reviewed(added)]
    boxes, is_judged = placed(boxes, views)[0], is_reviewed(boxes)
    finished = set(boxes.loc[is_judged, VIEW]) - set(boxes.loc[~is_judged, VIEW])
    taught = boxes[~is_judged & ~boxes.index.isin(old.index) & (boxes[REVIEW] != DOUBTFUL)]
    is_done = added[VIEW].isin(finished) & (added[ANNOTATION] != "")
    return set(added.index[is_done | (counterparts(added, taught) >= 0)].tolist())
