"""What the page may ask, and what it is told."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from callbox.commands.review import overview, sound
from callbox.commands.review.boxes import rows
from callbox.commands.review.editing import Edit, Seconds, edit
from callbox.commands.review.teaching import Teacher
from callbox.commands.review.views import Filter, State
from callbox.core.errors import CallboxError

QUICK_BOXES = 5000  # a table up to this size is written with every edit, and a larger one soon after

Number = Annotated[int, Field(ge=0, lt=2**53)]


class Look(BaseModel):
    """Where a tab stands. Without a `view`, or with `advance`, it gets the first of its queue."""

    view: Number | None = None
    advance: bool = False
    state: State = "unreviewed"
    label: str | None = None
    recording: str | None = None
    seen: list[Number] = []
    version: str = ""
    """Of what the tab shows. If that is still true, the answer is empty."""


class Order(Look):
    edits: list[Edit] = []
    again: bool = False
    step: Number = 0


class Part(BaseModel):
    """Of a view's sound. No request can name a file."""

    view: Number
    start_s: Seconds
    end_s: Seconds
    width: Annotated[int, Field(ge=1, le=4000)] = 1200


class Answers:
    """What each request gets. All of it runs on worker threads."""

    def __init__(self, teacher: Teacher):
        self.teacher, self.session, self.tracks = teacher, teacher.session, teacher.tracks

    def lists(self, _: Order) -> dict[str, Any]:
        tables = self.session.tables
        recordings = sorted(self.session.views["recording"].unique())
        return {"table": (tables.table or tables.out).name, "out": tables.out.name, "recordings": recordings}

    def look(self, asked: Look) -> dict[str, Any]:
        session, wanted = self.session, Filter(asked.state, asked.label, asked.recording)
        session.refresh(source_too=False)
        if asked.version == self._version():
            return {}
        view = asked.view
        if asked.advance or view not in session.views.index:
            with session.lock:
                boxes, views = session.boxes, session.views
            listed = overview.upcoming(boxes, views, wanted, asked.seen, self.teacher.waiting())
            view = int(listed.index[0]) if len(listed) else None
        if view is not None:
            self.teacher.hurry(view)
        with session.lock:
            boxes, views, version = session.boxes, session.views, self._version()
            waiting, notices = self.teacher.waiting(), list(session.notices)
        listed = overview.upcoming(boxes, views, wanted, asked.seen, waiting)
        following = overview.summaries(boxes, listed[listed.index != view][: overview.LISTED], self.tracks)
        return {
            "version": version,
            "view": None if view is None else overview.in_view(boxes, views, view, self.tracks),
            "queue": following,
            "listed": len(listed),
            "progress": overview.progress(boxes, wanted),
            "labels": sorted(boxes["label"].unique()),
            "waiting": len(waiting),
            "notices": notices,
            "problem": session.problem,
        }

    def ahead(self, order: Order) -> dict[str, Any]:
        """A view that comes next, so that the page can fetch its picture early."""
        return overview.framed({"id": order.view, **self._view(order.view)}, self.tracks)

    def edit(self, order: Order) -> dict[str, Any]:
        self.session.refresh(source_too=False)
        return self._after(order, edit(self.session, order.view or -1, order.edits))

    def teach(self, order: Order) -> dict[str, Any]:
        self.session.refresh(source_too=False)
        job = self.teacher.teach(order.view or -1, order.again)
        taught = {
            "label": job.label,
            "views": job.total,
            "examples": sum(len(lesson.examples.edges) for lesson in job.lessons),
            "lengths_s": sorted(lesson.hint.length_s for lesson in job.lessons),
        }
        return self._after(order, job.step) | {"taught": taught}

    def undo(self, order: Order) -> dict[str, Any]:
        self.session.refresh(source_too=False)
        with self.session.lock:
            self.teacher.stop(job for job in self.teacher.jobs.values() if job.step == order.step)
            step = self.session.undo(order.step)
        return self._after(order, step)

    def picture(self, part: Part) -> bytes:
        view = self._view(part.view)
        excerpt, high_hz = sound.excerpt_of(view, self.tracks), view["high_hz"] or sound.PICTURE.high_hz
        return sound.jpeg(excerpt, part.start_s, part.end_s, part.width, high_hz)

    def sound(self, part: Part) -> bytes:
        return sound.wav(sound.excerpt_of(self._view(part.view), self.tracks), part.start_s, part.end_s)

    def _view(self, view: int | None) -> dict[str, Any]:
        views = self.session.views
        if view is None or view not in views.index:
            raise CallboxError("That bout is no longer in the table")
        return rows(views.loc[[view]])[view]

    def _after(self, order: Order, step: int | None) -> dict[str, Any]:
        if len(self.session.boxes) <= QUICK_BOXES:
            self.session.save()
        return self.look(order.model_copy(update={"version": ""})) | {"step": step}

    def _version(self) -> str:
        session = self.session
        waiting = sum(len(job.waiting) for job in list(self.teacher.jobs.values()))
        return f"{session.revision} {waiting} {len(session.notices)} {session.problem}"
