"""A review in progress: its boxes, kept in step with the journal and with the files that others may edit."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from callbox.annotations.review import by_person
from callbox.annotations.types import ACCEPTED, REVIEW
from callbox.commands.review.boxes import (
    VIEW,
    edges,
    is_reviewed,
    own_columns,
    reviewed,
    typed,
)
from callbox.commands.review.changes import (
    ROUNDING,
    Change,
    applied,
    collapsed,
    counterparts,
    merge,
    superseded,
)
from callbox.commands.review.following import source_changes
from callbox.commands.review.journal import Journal
from callbox.commands.review.tables import Saved, Source, Stamp, Tables, stamp
from callbox.commands.review.views import placed
from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES

MAX_STEPS = 500  # that can be undone


class Session:
    """The reviewed table is a checkpoint, and the journal's later edits are replayed on it.

    That recovers from a crash, and also merges a copy that Raven opened some edits ago and saved just now.
    Hold `lock` to change anything. The tables of boxes and views are replaced, never altered.
    """

    def __init__(
        self, tables: Tables, journal: Journal, source: Source, source_stamp: Stamp, adopt: bool = False
    ):
        """With `adopt`, a reviewed table that is edited itself is filled up with the source's other bouts."""
        self.tables, self.journal = tables, journal
        self.lock, self.writing = threading.RLock(), threading.Lock()
        self.revision, self.highest_box = journal.latest()
        self.steps: dict[int, list[Change]] = {}
        self.notices: list[str] = []
        self.problem = ""  # why the reviewed table is not being written
        self.is_behind: bool = False  # whether the reviewed table lacks edits
        self.source_stamp, self.out_stamp = source_stamp, stamp(tables.out)
        self.bouts = source.views
        self.boxes: pd.DataFrame
        self.views: pd.DataFrame

        written, known = journal.last_written(), journal.source()
        self.unmarked_revision = written  # that of a copy which does not say its own
        if self.out_stamp:
            saved = tables.saved()
            if saved.revision is None and tables.table and known is None:
                raise CallboxError(f"{tables.out} exists, and is no reviewed table. Move it, or give --out")
            self.highest_box = max(self.highest_box, int(saved.boxes.index.to_numpy().max(initial=0)))
            self.revision = max(self.revision, saved.revision or 0)
            if known is not None:
                self.source = known
            elif tables.table or adopt:
                saved = self._adopted(source, saved)
            if not tables.table:
                self.source = saved.boxes
            # A version that callbox wrote is either the last, or has been put back on purpose.
            self._load(saved, journal.last_written() if journal.wrote(saved.digest) else saved.revision)
        elif known is None or self.revision <= written:
            self.source = self._numbered(source.boxes)
            self._record([], self.source)
            journal.add_written("", self.revision)
            self._arrange(self.source)
        else:
            self.source = known
            self._load(Saved(known, None, ""), written)
        if tables.table:
            self._follow(source)

    def new_box(self) -> int:
        self.highest_box += 1
        return self.highest_box

    def commit(self, changes: list[Change], step: int | None = None, supersede: bool = True) -> int | None:
        """Apply changes that fit the boxes as they are. Returns the step that undoes them, if any did."""
        boxes = applied(self.boxes, changes)
        if supersede and (removals := superseded(boxes, changes)):
            boxes, changes = applied(boxes, removals), collapsed([*changes, *removals])
        if not changes:
            return step
        self._record(changes)
        self.is_behind = True
        if all(after.get(VIEW) in self.views.index for _, _, after in changes if after):
            self.boxes = boxes
        else:
            self._arrange(boxes)
        step = step or self.revision
        self.steps.setdefault(step, []).extend(changes)
        if len(self.steps) > MAX_STEPS:
            del self.steps[next(iter(self.steps))]
        return step

    def new_step(self) -> int:
        """A step that is still empty, for work that comes in parts."""
        self._record([])
        self.steps[self.revision] = []
        return self.revision

    def undo(self, step: int) -> int | None:
        """Take back a step, but for boxes that have been changed since. Undoing the result redoes it."""
        if step not in self.steps:
            raise CallboxError("That step is too long ago to be undone")
        changes = [change.undone() for change in collapsed(self.steps.pop(step))]
        return self.commit(merge(self.boxes, changes).changes, supersede=False)

    def refresh(self, source_too: bool = True) -> None:
        """Take in what others have saved. A table that cannot be read is left alone until it is mended."""
        with self.lock, suppress(CallboxError, OSError):
            self._noting_problem(self._refresh_out)
            if source_too and (now := stamp(self.tables.table)) not in ((), self.source_stamp):
                self.source_stamp = now
                try:
                    self._follow(self.tables.source())
                except CallboxError as error:
                    self.notices.append(f"{self.tables.table} has changed, and cannot be read. {error}")

    def save(self) -> None:
        """Bring the reviewed table up to date. If that fails, `problem` says why."""
        with self.writing, suppress(CallboxError, OSError):
            with self.lock:
                self._noting_problem(self._refresh_out)
                boxes, revision = self.boxes, self.revision
                if not self.is_behind:
                    return
            content = self.tables.content(boxes, revision)  # which is slow, so edits go on meanwhile
            with self.lock:
                self._noting_problem(lambda: self._write(content, revision))

    def _write(self, content: bytes, revision: int) -> None:
        before, self.out_stamp = self.out_stamp, self.tables.write(content, self.out_stamp)
        if self.out_stamp != before:
            self.journal.add_written(hashlib.sha1(content).hexdigest(), revision)
            self.is_behind = revision < self.revision

    def _noting_problem(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (CallboxError, OSError) as error:
            self.problem = str(error)
            raise
        if not self.is_behind:
            self.problem = ""

    def _refresh_out(self) -> None:
        if (now := stamp(self.tables.out)) == self.out_stamp:
            return
        if now:
            told = len(self.tables.notes)
            saved = self.tables.saved()
            if saved.boxes.empty and len(self.boxes):  # as while another program is writing it
                raise CallboxError(f"{self.tables.out} has no boxes any more. Delete it to get them back")
            self.notices += [f"{self.tables.out.name} was changed elsewhere, and has been merged."]
            self.notices += self.tables.notes[told:]
            self._load(saved, saved.revision)
        self.out_stamp, self.is_behind = now, True

    def _record(self, changes: list[Change], source: pd.DataFrame | None = None) -> None:
        self.journal.add(self.revision + 1, self.highest_box, changes, source)
        self.revision += 1

    def _arrange(self, boxes: pd.DataFrame) -> None:
        """The source's views come first, so that a view does not shrink with the boxes left in it."""
        self.boxes, self.views = placed(self.source, self.bouts)
        if boxes is not self.source:
            self.boxes, self.views = placed(boxes, self.views)

    def _numbered(self, boxes: pd.DataFrame, numbers: np.ndarray | None = None) -> pd.DataFrame:
        """With `numbers`, and new ones where those are -1."""
        numbers = np.full(len(boxes), -1) if numbers is None else numbers.copy()
        new, first = numbers < 0, max(self.highest_box, int(numbers.max(initial=0))) + 1
        numbers[new] = first + np.arange(new.sum())
        self.highest_box = first + int(new.sum()) - 1
        return boxes.set_axis(pd.Index(numbers))

    def _adopted(self, source: Source, saved: Saved) -> Saved:
        """A reviewed table that has come without its journal, filled up with the bouts that it lacks."""
        boxes = self._numbered(saved.boxes, saved.boxes.index.to_numpy())
        boxes.loc[(saved.boxes.index < 0) & by_person(boxes), REVIEW] = ACCEPTED
        self.source = self._numbered(source.boxes, counterparts(source.boxes, boxes))
        self._record([], self.source)
        self.journal.add_written(saved.digest, self.revision)
        known, views = placed(self.source, self.bouts)
        lacking = self.source[
            ~known[VIEW].isin(placed(boxes, views)[0][VIEW]) & ~known.index.isin(boxes.index)
        ]
        own = list(dict.fromkeys([*own_columns(boxes), *own_columns(lacking)]))
        self.unmarked_revision = self.revision
        self.is_behind = len(lacking) > 0 or bool((saved.boxes.index < 0).any())
        return saved._replace(boxes=typed(pd.concat([boxes, lacking]), own))

    def _load(self, saved: Saved, revision: int | None) -> None:
        """Go on from a table that had reached `revision`."""
        revision = self.unmarked_revision if revision is None else revision
        later = collapsed(self.journal.changes_after(revision))
        boxes = self._numbered(saved.boxes, _numbers(saved.boxes, later))
        if is_edited := bool(saved.digest) and not self.journal.wrote(saved.digest):
            boxes.loc[((saved.boxes.index < 0) & by_person(boxes)) | self._moved(boxes), REVIEW] = ACCEPTED
        self.revision = max(self.revision, revision)
        changes = self._merged(boxes, later)
        boxes = applied(boxes, changes)
        self._arrange(applied(boxes, superseded(boxes, changes)))
        if later or is_edited:
            self._record([])  # so that the numbers given here are never given again
        self.is_behind |= bool(later) or is_edited

    def _moved(self, boxes: pd.DataFrame) -> np.ndarray:
        """The unreviewed boxes that a person has moved or relabelled elsewhere, without marking them."""
        made = [{**after, "box": box} for box, _, after in self.journal.changes_after(0) if after]
        columns = [*EDGES, "label"]
        known = pd.concat(
            [self.source[columns], pd.DataFrame(made, columns=["box", *columns]).set_index("box")]
        )
        known = known[known.index.isin(boxes.index)]
        now = boxes.loc[known.index]
        far = np.abs(edges(known) - edges(now)) > [ROUNDING[name] for name in EDGES]
        same = ~far.any(axis=1) & (known["label"].to_numpy() == now["label"].to_numpy())
        is_call = ~is_reviewed(boxes) & (boxes["confidence"] != 0).to_numpy()
        return is_call & boxes.index.isin(known.index) & ~boxes.index.isin(known.index[same])

    def _merged(self, boxes: pd.DataFrame, changes: list[Change]) -> list[Change]:
        """Where two people's changes clash, both versions stay."""
        fitting, clashes = merge(boxes, changes)
        twins = [Change(self.new_box(), None, after) for _, _, after in clashes if reviewed(after)]
        if twins:
            first = twins[0].after or {}
            self.notices.append(
                f"Boxes changed both here and elsewhere, which now have both versions: {len(twins):,}. "
                f"The first is at {first['start_s']:.2f} s in {first['recording']}."
            )
        return fitting + twins

    def _follow(self, source: Source) -> None:
        """Take in a change of the table under review. Its unreviewed boxes never overrule reviewed ones."""
        if source.boxes.equals(self.source.reset_index(drop=True)):
            return
        new = self._numbered(source.boxes, counterparts(source.boxes, self.source))
        own = list(dict.fromkeys([*own_columns(self.boxes), *own_columns(new)]))
        boxes = typed(self.boxes, own)
        changes = self._merged(boxes, source_changes(self.source, new, boxes, source.views))
        boxes = applied(boxes, changes)
        removals = superseded(boxes, changes)
        has_work = bool(self.out_stamp) or self.is_behind
        self._record(collapsed([*changes, *removals]), new)
        self.source, self.bouts, self.is_behind = new, source.views, has_work
        self._arrange(applied(boxes, removals))
        if changes and self.tables.table:
            self.notices.append(f"{self.tables.table.name} has changed. Boxes taken over: {len(changes):,}.")


def _numbers(boxes: pd.DataFrame, changes: list[Change]) -> np.ndarray:
    """The boxes' numbers. One that has none, as when it was drawn in Raven, may be known to `changes`."""
    numbers = boxes.index.to_numpy().copy()
    taken = set(numbers.tolist())
    lost = {box: before or after for box, before, after in changes if box not in taken and before}
    if lost and (bare := numbers < 0).any():
        known = typed(pd.DataFrame(list(lost.values()), pd.Index(list(lost))), [])
        numbers[bare] = counterparts(boxes[bare], known)
    return numbers
