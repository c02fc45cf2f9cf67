"""What the page shows: one view with its boxes, the views that come next, and how much is left."""

from typing import Any

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, CHANNEL, REVIEW
from callbox.commands.review.boxes import VIEW, is_reviewed, rows
from callbox.commands.review.sound import PICTURE, Tracks, excerpt_of
from callbox.commands.review.views import Filter, labels_of, matching, queue
from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES

LISTED = 30
_SHOWN = [*EDGES, "label", "confidence", REVIEW, VIEW]


def upcoming(
    boxes: pd.DataFrame, views: pd.DataFrame, wanted: Filter, seen: list[int], waiting: list[int]
) -> pd.DataFrame:
    """The queue. Views that teaching has yet to redo come later, and those `seen` last, in that order."""
    listed = queue(boxes, views, wanted)
    turn = pd.Index(list(dict.fromkeys(seen[::-1]))[::-1], dtype="int64").get_indexer(listed.index)
    return listed.take(np.lexsort((listed.index.isin(waiting), turn)))


def summaries(boxes: pd.DataFrame, views: pd.DataFrame, tracks: Tracks) -> list[dict[str, Any]]:
    """Views for the page's list, with the label that each goes by now."""
    labels = labels_of(boxes[boxes[VIEW].isin(views.index)])
    views = views.assign(label=labels.reindex(views.index).fillna(views["label"]))
    if tracks.channel:
        views[CHANNEL] = tracks.channel
    return [{"id": view, **row} for view, row in rows(views).items()]


def framed(view: dict[str, Any], tracks: Tracks) -> dict[str, Any]:
    """With the `limits` of what can be shown with it, or else the `problem` of its recording."""
    try:
        _, start_s, end_s = excerpt_of(view, tracks)
        problem = ""
    except CallboxError as error:
        start_s, end_s, problem = view["start_s"], view["end_s"], str(error)
    limits = {"start_s": start_s, "end_s": end_s, "low_hz": PICTURE.low_hz, "high_hz": PICTURE.high_hz}
    return view | {"limits": limits, "problem": problem}


def in_view(boxes: pd.DataFrame, views: pd.DataFrame, view: int, tracks: Tracks) -> dict[str, Any]:
    """A view with its own boxes, and those of other views that can be seen from it."""
    shown = framed(summaries(boxes, views.loc[[view]], tracks)[0], tracks)
    limits = shown["limits"]
    near = (boxes["end_s"] > limits["start_s"]) & (boxes["start_s"] < limits["end_s"])
    near = boxes[near | (boxes[VIEW] == view)]
    is_heard = (near[CHANNEL].fillna(0) == views.loc[view, CHANNEL]) | (near[VIEW] == view)
    near = near[(near["recording"] == shown["recording"]) & is_heard].sort_values(["start_s", "end_s"])
    examples = int(((boxes[REVIEW] == ACCEPTED) & (boxes["label"] == shown["label"])).sum())
    return shown | {
        "boxes": [{"id": box, **row} for box, row in rows(near[_SHOWN]).items()],
        "examples": examples,
    }


def progress(boxes: pd.DataFrame, wanted: Filter) -> dict[str, int]:
    """Of the filter's label and recording: the views and boxes, and those of each that are left."""
    passes = matching(boxes, wanted)
    view, left = boxes[VIEW].to_numpy(), passes & ~is_reviewed(boxes)
    return {
        "views": len(pd.unique(view[passes])),
        "views_left": len(pd.unique(view[left])),
        "boxes": int(passes.sum()),
        "boxes_left": int(left.sum()),
    }
