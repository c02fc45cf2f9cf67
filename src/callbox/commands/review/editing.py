"""The page's edits, checked and made into changes of whole rows."""

from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from callbox.annotations.own_columns import unmeasured
from callbox.annotations.types import CHANNEL
from callbox.commands.review.boxes import ANNOTATION, VIEW, Row, own_columns, rows
from callbox.commands.review.changes import Change, differing, merge
from callbox.commands.review.session import Session
from callbox.core.errors import CallboxError

Seconds = Annotated[float, Field(ge=0, le=1e9)]
Hertz = Annotated[float, Field(ge=0, le=1e6)]


class Box(BaseModel):
    """What the page knows of a box. It must be one that the readers take back unchanged."""

    model_config = ConfigDict(allow_inf_nan=False)

    start_s: Seconds
    end_s: Seconds
    low_hz: Hertz | None
    high_hz: Hertz | None
    label: Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000, pattern=r"^[^\x00]*$")]
    confidence: float | None
    review: Literal["", "doubtful", "accepted", "rejected"]

    @model_validator(mode="after")
    def _has_size(self) -> Self:
        low_hz, high_hz = self.low_hz, self.high_hz
        has_band = low_hz is not None and high_hz is not None and low_hz < high_hz
        if self.end_s - self.start_s < 1e-6 or not (has_band or low_hz is high_hz is None):
            raise ValueError("a box needs a length, and a height or no frequencies")
        return self


class Edit(BaseModel):
    """Without `before`, it makes a new box, which takes the user's columns from `box` if that is given."""

    box: int | None = None
    before: Box | None = None
    after: Box | None = None


def edit(session: Session, view: int, edits: list[Edit]) -> int | None:
    """Apply all the edits, or none if one clashes with another tab's. Returns the step that undoes them."""
    with session.lock:
        known = rows(session.boxes[session.boxes.index.isin([each.box for each in edits])])
        is_new = any(each.box not in known for each in edits)
        new = blank(session.boxes, session.views, view) if is_new else {}
        changes = []
        for each in edits:
            like = known.get(each.box or -1, new)
            before, after = (like | side.model_dump() if side else None for side in (each.before, each.after))
            if after and (before is None or "start_s" in differing(before, after)):
                after |= dict.fromkeys(after.keys() - unmeasured(after), "")
            if after and before and before["label"] and before["label"] != after["label"]:
                # Such as Species, from which the label was read.
                mirrors = [name for name in own_columns(session.boxes) if before[name] == before["label"]]
                after |= dict.fromkeys(mirrors, after["label"])
            is_given = before is not None and each.box is not None and 0 < each.box <= session.highest_box
            changes.append(Change(each.box if is_given and each.box else session.new_box(), before, after))
        if len({change.box for change in changes}) < len(changes):
            raise CallboxError("An edit names one box twice")
        fitting, clashes = merge(session.boxes, changes)
        if clashes:
            raise CallboxError("That box was changed elsewhere meanwhile. Look again, and repeat your edit")
        return session.commit(fitting)


def blank(boxes: pd.DataFrame, views: pd.DataFrame, view: int) -> Row:
    """What a new box in a view starts from.

    In a bout, that is the commonest value of each of the user's columns. Among detections, it is only what
    all of the recording's share.
    """
    if view not in views.index:
        raise CallboxError("That bout is no longer in the table")
    (place,) = rows(views.loc[[view]]).values()
    row = {name: place[name] for name in ("recording", ANNOTATION)} | {VIEW: view}
    row[CHANNEL] = place[CHANNEL] or None
    if own := own_columns(boxes):
        is_bout = place[ANNOTATION] != ""
        others = boxes[boxes[VIEW] == view if is_bout else boxes["recording"] == place["recording"]]
        for name in own:
            values = others[name].value_counts().index
            row[name] = values[0] if len(values) == 1 or (is_bout and len(values)) else ""
        row |= dict.fromkeys(set(own) - set(unmeasured(own)), "")
    return row
