"""Teaching: the splitter redoes a label's unreviewed bouts, with its accepted calls as examples."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from callbox.annotations.types import ACCEPTED, CHANNEL, DOUBTFUL, REVIEW
from callbox.commands.review.boxes import VIEW, edges, is_reviewed, is_unsplit, rows
from callbox.commands.review.changes import Change, pairs
from callbox.commands.review.editing import blank
from callbox.commands.review.session import Session
from callbox.commands.review.sound import Tracks
from callbox.commands.review.views import Filter, labels_of, queue
from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES, in_mel
from callbox.inference.fusion import rounded
from callbox.labels.call_lengths import estimate_lengths
from callbox.labels.calls import Labelled
from callbox.labels.guided import sameness
from callbox.labels.lesson import Lesson, best_calls, call_types
from callbox.labels.rule import Rule
from callbox.labels.teachers import open_teacher
from callbox.spectrograms.zoom import IMAGE

if TYPE_CHECKING:
    from callbox.inference.splitter import Splitter

BATCH_VIEWS = 32
CONTEXT_CALLS = 3  # call lengths by which a part of a long bout is split beyond its ends
MAX_ESTIMATED = 200  # views that tell a label's call length


@dataclass
class Job:
    """One press of the key. `waiting` has the views still to do, in order."""

    label: str
    lessons: list[Lesson]
    step: int
    waiting: dict[int, None]
    total: int
    is_stopped: bool = False
    thread: threading.Thread | None = field(default=None, repr=False)


class Teacher:
    """Runs one job for each label that is being taught.

    Args:
        session: The review.
        tracks: Its recordings.
        model: A splitter, or None for the shipped one.
        examples: Further examples, which are not under review.
        call_length_s: For labels without examples. None has it estimated.
    """

    def __init__(
        self,
        session: Session,
        tracks: Tracks,
        model: Path | None = None,
        examples: pd.DataFrame | None = None,
        call_length_s: float | None = None,
    ):
        self.session, self.tracks, self.model = session, tracks, model
        self.examples, self.call_length_s = examples, call_length_s
        self.jobs: dict[str, Job] = {}

    @cached_property
    def splitter(self) -> Splitter:
        return open_teacher(self.model, "guided")  # type: ignore[return-value]

    def teach(self, view: int, again: bool = False) -> Job:
        """Redo `view`, and start on the other unreviewed views of its label. A finished one only `again`."""
        with self.session.lock:
            boxes, views = self.session.boxes, self.session.views
        if (label := labels_of(boxes[boxes[VIEW] == view]).get(view)) is None:
            raise CallboxError("This bout has no box whose label could be taught")
        listed = queue(boxes, views, Filter(label=label))
        listed = listed[labels_of(boxes[boxes[VIEW].isin(listed.index)]).loc[listed.index] == label]
        here = [view] if again or view in listed.index else []
        lessons = self._lessons(boxes, views, label, [view, *listed.index])
        waiting = dict.fromkeys(listed.index.drop(here, errors="ignore").tolist())
        with self.session.lock:
            job = Job(label, lessons, self.session.new_step(), waiting, len(waiting) + len(here))
            self.stop(other for other in list(self.jobs.values()) if other.label == label)
            self.jobs[label] = job
        self._redo(job, here, again)
        job.thread = threading.Thread(target=self._work, args=[job])
        job.thread.start()
        return job

    def hurry(self, view: int) -> None:
        """Redo a view at once if it is waiting, so that it does not change while someone looks at it."""
        for job in list(self.jobs.values()):
            if view in job.waiting:
                self._redo(job, [view])

    def waiting(self) -> list[int]:
        with self.session.lock:
            return [view for job in self.jobs.values() for view in job.waiting]

    def stop(self, jobs: Iterable[Job]) -> None:
        with self.session.lock:
            for job in jobs:
                job.is_stopped, job.waiting = True, {}

    def wait(self) -> None:
        for job in list(self.jobs.values()):
            if job.thread:
                job.thread.join()

    def _work(self, job: Job) -> None:
        """The first batches are small, since their views come next."""
        size = 1
        try:
            while True:
                with self.session.lock:
                    batch = list(islice(job.waiting, size := min(2 * size, BATCH_VIEWS)))
                if not batch:
                    return
                self._redo(job, batch)
        except CallboxError as error:
            self.session.notices.append(f"Teaching has stopped. {error}")
        finally:
            job.waiting = {}

    def _lessons(
        self, boxes: pd.DataFrame, views: pd.DataFrame, label: str, wanted: list[int]
    ) -> list[Lesson]:
        """One for each call type among the examples. That of the first `wanted` view is never left out."""
        calls = boxes[(boxes[REVIEW] == ACCEPTED) & (boxes["label"] == label)]
        calls = calls.join(views[EDGES[2:]].add_prefix("bout_"), on=VIEW)
        calls = calls.sort_values(VIEW, key=lambda view: view != wanted[0], kind="stable")
        if self.examples is not None:
            calls = pd.concat([calls, self.examples[self.examples["label"] == label].assign(view=-1)])
        calls = self._audible(calls.drop_duplicates(["recording", "start_s", "end_s"]))
        length_s = self.call_length_s or 0.0
        if calls.empty and not length_s:
            bouts = self._audible(views.loc[list(dict.fromkeys(wanted))[:MAX_ESTIMATED]])
            if bouts.empty:
                raise CallboxError("There is no bout of this label left that the splitter can hear")
            shown = self._labelled(bouts)._replace(edges=IMAGE.within_band(edges(bouts)))
            length_s = estimate_lengths(self.splitter, self.tracks, shown)[0]
        types = call_types((calls["end_s"] - calls["start_s"]).to_numpy(), calls[VIEW].to_numpy())
        bands = ["bout_low_hz", "bout_high_hz"]
        return [
            Lesson(self.splitter, self.tracks, self._labelled(part), part[bands].to_numpy(float), length_s)
            for part in [calls.take(positions) for positions in types] or [calls]
        ]

    def _audible(self, boxes: pd.DataFrame) -> pd.DataFrame:
        """Those in the splitter's band and in sound that can be read. The page says what others lack."""
        boxes = boxes.fillna({CHANNEL: 0})
        keys = list(zip(boxes["recording"].tolist(), boxes[CHANNEL].tolist(), strict=True))
        durations_s = dict.fromkeys(keys, 0.0)
        for key in durations_s:
            try:
                durations_s[key] = self.tracks.open(*key).duration_s
            except CallboxError:
                continue
        boxes = boxes.assign(end_s=np.minimum(boxes["end_s"], [durations_s[key] for key in keys]))
        shown = IMAGE.within_band(edges(boxes))
        return boxes[(shown[:, 0] < shown[:, 1]) & (shown[:, 2] < shown[:, 3])]

    def _labelled(self, boxes: pd.DataFrame) -> Labelled:
        with self.session.lock:
            numbers = list(
                map(self.tracks.number, boxes["recording"].tolist(), boxes[CHANNEL].tolist(), strict=True)
            )
        return Labelled(edges(boxes), np.array(numbers, int), np.zeros(len(boxes), int))

    def _redo(self, job: Job, batch: list[int], again: bool = False) -> None:
        views = self.session.views
        views = views.loc[views.index.intersection(pd.Index(batch, dtype="int64"))]
        context_s = CONTEXT_CALLS * max(lesson.hint.length_s for lesson in job.lessons)
        bouts = self._audible(
            views.assign(
                start_s=np.maximum(views["start_s"] - context_s, views["bout_start_s"]),
                end_s=np.minimum(views["end_s"] + context_s, views["bout_end_s"]),
            )
        )
        try:
            found = best_calls(job.lessons, self._labelled(bouts)) if len(bouts) else None
        except CallboxError as error:  # a damaged recording must not keep the others from their turn
            found = None
            if len(batch) > 1:
                for view in batch:
                    self._redo(job, [view])
            elif (notice := f"Not redone: {error}") not in self.session.notices:
                self.session.notices.append(notice)
        with self.session.lock:
            if found is not None and not job.is_stopped:
                due = [view for view in bouts.index if view in job.waiting or job.thread is None]
                made = _as_boxes(found, views.loc[bouts.index], job.label)
                self.session.commit(self._replacing(made, due, job.label, again), job.step)
            for view in batch:
                job.waiting.pop(view, None)

    def _replacing(self, made: pd.DataFrame, due: list[int], label: str, again: bool) -> list[Change]:
        """Put `made` in place of the views' unreviewed boxes, unless someone has finished them meanwhile."""
        boxes, views = self.session.boxes, self.session.views
        is_old = boxes[VIEW].isin(due).to_numpy() & ~is_reviewed(boxes) & (boxes["label"] == label).to_numpy()
        due = views.index.intersection(pd.Index(due if again else boxes.loc[is_old, VIEW].unique())).tolist()
        made, others = made[made[VIEW].isin(due)], boxes[~is_old & boxes["recording"].isin(made["recording"])]

        # A call in two overlapping bouts comes once.
        calls = others[(others[REVIEW] == "") & (others["label"] == label)]
        i, j = pairs(made, calls)
        a, b = (in_mel(IMAGE.fill_band(edges(table))[k]) for table, k in ((made, i), (calls, j)))
        made = made.drop(made.index[i[sameness(a, b) >= Rule().merge_iou]])

        # A bout without a call stays as it was drawn.
        called = {*made.loc[~is_unsplit(made), VIEW], *others.loc[others[REVIEW] == ACCEPTED, VIEW]}
        bare = views.loc[[view for view in due if view not in called], EDGES]
        bare = bare.assign(view=bare.index, review=DOUBTFUL, label=label, confidence=0.0)
        new = pd.concat([made[~is_unsplit(made)], bare], ignore_index=True)

        scope = boxes[boxes["recording"].isin(views.loc[due, "recording"])]
        blanks = {view: blank(scope, views, view) for view in due}
        fields = rows(new[[*EDGES, "label", "confidence", REVIEW, VIEW]]).values()
        return [Change(box, row, None) for box, row in rows(boxes[is_old]).items()] + [
            Change(self.session.new_box(), None, blanks[row[VIEW]] | row) for row in fields
        ]


def _as_boxes(found: pd.DataFrame, views: pd.DataFrame, label: str) -> pd.DataFrame:
    """Those of a lesson's boxes whose middle lies in their view, with its recording and channel."""
    own = views.take(found["annotation"].to_numpy())
    made = pd.DataFrame(rounded(found[[*EDGES, "confidence"]].to_numpy()), columns=[*EDGES, "confidence"])
    made = made.assign(
        recording=own["recording"].array,
        label=label,
        channel=own[CHANNEL].replace(0, np.nan).to_numpy(),
        review=np.where(found["doubtful"], DOUBTFUL, ""),
        view=own.index,
    )
    middle_s = (made["start_s"] + made["end_s"]).to_numpy() / 2
    inside = (own["start_s"].to_numpy() <= middle_s) & (middle_s < own["end_s"].to_numpy())
    return made[inside & (made["start_s"] < made["end_s"]) & (made["low_hz"] < made["high_hz"])]
