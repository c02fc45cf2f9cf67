"""Views, which the page shows one at a time: a bout, a part of a long one, or a stretch of detections."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from callbox.annotations.types import CHANNEL, REVIEW
from callbox.commands.review.boxes import ANNOTATION, VIEW, edges, is_reviewed, recording_numbers
from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES, ranges, simultaneous

LONGEST_S = 40  # so that one key accepts no more than can be seen, and teaching answers at once
STRETCH_S = 10
MARGIN_S, MARGIN_FACTOR = 0.25, 1.2  # round boxes whose bout is not known, in time and in frequency
STRAY_S = 1  # how far outside its own bout a call may lie
MAX_VIEWS = 2_000_000
_COLUMNS = ["recording", CHANNEL, ANNOTATION, "label", *EDGES]

State = Literal["unreviewed", "doubtful", "accepted", "rejected", "all"]


class Filter(NamedTuple):
    """A view passes if one of its boxes does. None stands for any."""

    state: State = "unreviewed"
    label: str | None = None
    recording: str | None = None


def in_parts(boxes: pd.DataFrame) -> pd.DataFrame:
    """Each box cut into equal parts of at most LONGEST_S, which keep its index."""
    start_s, end_s = boxes["start_s"].to_numpy(), boxes["end_s"].to_numpy()
    counts = np.ceil((end_s - start_s) / LONGEST_S).astype(int).clip(1)
    if counts.sum() > MAX_VIEWS:
        raise CallboxError(
            f"The boxes make {counts.sum():,} views of up to {LONGEST_S} s, and the limit is {MAX_VIEWS:,}. "
            "Are their times in seconds?"
        )
    box, part = ranges(np.zeros_like(counts), counts)
    first_s, last_s = (
        (start_s[box] + (end_s - start_s)[box] * share / counts[box]).round(4) for share in (part, part + 1)
    )
    return boxes.take(box).assign(
        start_s=np.where(part == 0, start_s[box], first_s),
        end_s=np.where(part == counts[box] - 1, end_s[box], last_s),
    )


def views_of(bouts: pd.DataFrame) -> pd.DataFrame:
    """Indexed by a hash that stays the same from one run to the next, and that JavaScript holds exactly."""
    whole = bouts[_COLUMNS].assign(bout_start_s=bouts["start_s"], bout_end_s=bouts["end_s"])
    views = in_parts(whole.fillna({CHANNEL: 0}))
    keys = pd.util.hash_pandas_object(views, index=False).to_numpy() >> np.uint64(12)
    views = views.set_axis(pd.Index(keys.astype(np.int64)))
    return views[~views.index.duplicated()]


def placed(boxes: pd.DataFrame, views: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The boxes with the view of each, and `views` with more for the boxes that fit none of them."""
    view = _fitting(boxes, views)
    if (rest := view < 0).any():
        more = views_of(_around(boxes[rest]))
        view[rest] = _fitting(boxes[rest], more)
        views = pd.concat([views, more[~more.index.isin(views.index)]])
    return boxes.assign(**{VIEW: view}), views


def _fitting(boxes: pd.DataFrame, views: pd.DataFrame) -> np.ndarray:
    """The view that holds each box's middle, or -1. Its own bout's comes first, and then one of its label."""
    middle_s, spans = edges(boxes)[:, :2].mean(axis=1), edges(views)[:, :2]
    reach = spans + STRAY_S * np.array([-1, 1])
    i, j = simultaneous(np.column_stack([middle_s, middle_s]), reach, *recording_numbers(boxes, views))

    def same(name: str) -> np.ndarray:
        codes = pd.factorize(pd.concat([boxes[name], views[name]]))[0]
        return codes[i] == codes[len(boxes) + j]

    has_bout = (boxes[ANNOTATION] != "").to_numpy()[i]
    inside = (spans[j, 0] <= middle_s[i]) & (middle_s[i] <= spans[j, 1])
    heard = boxes[CHANNEL].fillna(0).to_numpy()[i] == views[CHANNEL].to_numpy()[j]
    own, alike = has_bout & same(ANNOTATION), same("label")
    is_in_bout = (views[ANNOTATION] != "").to_numpy()[j]
    fits = own | (inside & heard & ~has_bout & (alike | (is_in_bout & is_reviewed(boxes)[i])))
    order = np.flatnonzero(fits)
    order = order[np.argsort((4 * own + 2 * inside + alike)[order], kind="stable")]
    view = np.full(len(boxes), -1)
    view[i[order]] = views.index.to_numpy()[j[order]]  # the last is the best
    return view


def _around(boxes: pd.DataFrame) -> pd.DataFrame:
    """A bout round the calls of each annotation, and round a label's other boxes in each STRETCH_S."""
    loose = (boxes[ANNOTATION] == "").to_numpy()
    stretch = np.where(loose, edges(boxes)[:, :2].mean(axis=1) // STRETCH_S, np.nan)
    keyed = boxes.assign(stretch=stretch, kind=boxes["label"].where(loose, "")).fillna(
        {"low_hz": 0, "high_hz": np.inf}
    )
    groups = keyed.groupby(["recording", CHANNEL, ANNOTATION, "kind", "stretch"], dropna=False, sort=False)
    hulls = groups.agg(
        {"label": "first", "start_s": "min", "end_s": "max", "low_hz": "min", "high_hz": "max"}
    ).reset_index()
    banded = np.isfinite(hulls["high_hz"])
    return hulls.assign(
        start_s=np.fmax((hulls["start_s"] - MARGIN_S).clip(lower=0), hulls["stretch"] * STRETCH_S),
        end_s=np.fmin(hulls["end_s"] + MARGIN_S, (hulls["stretch"] + 1) * STRETCH_S),
        low_hz=hulls["low_hz"].where(banded) / MARGIN_FACTOR,
        high_hz=hulls["high_hz"].where(banded) * MARGIN_FACTOR,
    )


def queue(boxes: pd.DataFrame, views: pd.DataFrame, wanted: Filter) -> pd.DataFrame:
    """The views that pass, the least sure first, with their count of `boxes` and those `left` to review.

    `sureness` is the mean confidence of a view's unreviewed boxes, and NaN once there are none.
    """
    view, is_open = views.index.get_indexer(pd.Index(boxes[VIEW])), ~is_reviewed(boxes)
    passes = matching(boxes, wanted)
    if wanted.state != "all":
        passes = passes & (is_open if wanted.state == "unreviewed" else boxes[REVIEW] == wanted.state)
    left = np.bincount(view[is_open], minlength=len(views))
    total = np.bincount(view[is_open], boxes["confidence"].fillna(0).to_numpy()[is_open], len(views))
    listed = views.assign(
        boxes=np.bincount(view, minlength=len(views)),
        left=left,
        sureness=total / np.where(left, left, np.nan),
    )
    return listed.take(np.unique(view[passes])).sort_values("sureness", kind="stable")


def matching(boxes: pd.DataFrame, wanted: Filter) -> np.ndarray:
    """Whether each box has the filter's label and recording."""
    passes = np.ones(len(boxes), bool)
    for name, value in (("label", wanted.label), ("recording", wanted.recording)):
        if value is not None:
            passes &= (boxes[name] == value).to_numpy()
    return passes


def labels_of(boxes: pd.DataFrame) -> pd.Series:
    """By view, the label that it goes by now: the commonest of its unreviewed boxes, or else of all."""
    counts = boxes.assign(is_open=~is_reviewed(boxes)).groupby([VIEW, "is_open", "label"]).size()
    ordered = counts.rename("count").reset_index().sort_values(["is_open", "count"], kind="stable")
    return ordered.drop_duplicates(VIEW, keep="last").set_index(VIEW)["label"]
