"""Starting a review, of a table or of a project's dataset, and ending it with everything saved."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from callbox.annotations.names import TABLE_EXTENSIONS
from callbox.annotations.reading import table_files
from callbox.audio.folder import find_recordings
from callbox.audio.recording import Unopened
from callbox.commands.refine_audio import with_audio
from callbox.commands.review.boxes import typed
from callbox.commands.review.journal import open_journal
from callbox.commands.review.server import listening, serve
from callbox.commands.review.session import Session
from callbox.commands.review.sound import Tracks
from callbox.commands.review.tables import BOX, REVISION, Tables, stamp
from callbox.commands.review.teaching import Teacher
from callbox.core.errors import CallboxError, needs_extra
from callbox.core.files import as_text
from callbox.core.outputs import Guard, keep_apart
from callbox.datasets.examples import read_examples

REVIEWED = ".reviewed"


@contextmanager
def open_table(
    table: Path,
    audio: Path,
    *,
    bouts: Path | None = None,
    out: Path | None = None,
    model: Path | None = None,
    channel: int | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
) -> Iterator[Teacher]:
    """Review a table. The result goes to NAME.reviewed.csv beside it, or for Raven to NAME.reviewed.txt.

    Args:
        table: Bouts, refined calls or detections, or a folder of them. A reviewed table is edited itself.
        audio: The folder of recordings, or the one recording.
        bouts: The annotations that a refined table came from.
        out: Another place for the result, ending in .csv or .txt.
        model: The splitter to teach. Default: the shipped one.
        channel: The channel to use, from 1. Default: each box's own, or else a mix.
        columns: As for `read_annotations`. They apply to `bouts`, or without those to `table`.
        where: Likewise.
    """
    tables = Tables(table, out or table, _recordings(audio), bouts, columns, where)
    before = stamp(table)
    read = tables.read(table, as_asked=bouts is None)
    is_ours = table.is_file() and table.stem.endswith(REVIEWED) and {BOX, REVISION} <= set(read.own)
    if is_ours and out is None and not (where and bouts is None):
        tables.table = None
    elif out is None:
        ending = REVIEWED + (".txt" if read.format == "raven" else ".csv")
        is_table = table.is_file() and table.suffix.lower() in TABLE_EXTENSIONS
        named = table if table.is_file() else table.resolve()
        tables.out = named.with_name((named.stem if is_table else named.name) + ending)
    elif out.suffix.lower() not in (".csv", ".txt"):
        raise CallboxError(f"--out {out} must end in .csv, or for a Raven table in .txt")
    inputs = [path for path in (tables.table, bouts) if path is not None]
    keep_apart(tables.out, *inputs)
    files = [file for path in inputs for file in table_files(path)]
    Guard(tables.out.parent, files, overwrite=True).check([tables.out.name])
    source = tables.source(read if tables.table else None)
    if tables.table and source.boxes.empty and not tables.out.exists():
        raise CallboxError(f"{table} has no boxes to review")
    with open_journal(_journal_of(tables.out)) as journal:
        teacher = Teacher(Session(tables, journal, source, before), Tracks(tables.files, channel), model)
        if model:
            _ = teacher.splitter  # a wrong file is refused now, not at the first lesson
        with _finishing(teacher):
            yield teacher


@contextmanager
def open_dataset(name: str) -> Iterator[Teacher]:
    """Review the calls of one of the project's datasets. The corrections are stored under DVC at the end."""
    with ExitStack() as stack:
        with needs_extra("callbox review NAME"):
            from callbox.commands.project_review import reviewing

            dataset = stack.enter_context(reviewing(name))
        settings, files = dataset.settings, _recordings(dataset.audio)
        tables = Tables(None, dataset.table, files, dataset.bouts, settings.columns, settings.where)
        journal_path = dataset.scratch / "journal"
        with open_journal(journal_path) as journal:
            session, examples = Session(tables, journal, tables.source(), (), adopt=True), None
            if dataset.examples:
                named = set(session.boxes["recording"])
                drawn = read_examples(dataset.examples, settings.columns, files, named)
                examples = typed(with_audio(drawn, files).boxes, [])
            tracks = Tracks(files, settings.channel)
            teacher = Teacher(session, tracks, dataset.model, examples, settings.call_length_s)
            with _finishing(teacher):
                session.save()
                yield teacher
        # From here on Git and DVC say which version counts, and no old edit may be replayed on another.
        journal_path.unlink()


def show(teacher: Teacher, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve the page until the process is told to stop. `on_ready` gets its address."""
    with listening(port) as listener:
        asyncio.run(serve(teacher, listener, on_ready))


def _journal_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.journal")


def _recordings(audio: Path) -> Unopened:
    return Unopened({as_text(audio.name): audio} if audio.is_file() else find_recordings(audio))


@contextmanager
def _finishing(teacher: Teacher) -> Iterator[None]:
    session = teacher.session
    try:
        yield
    finally:
        teacher.stop(teacher.jobs.values())
        teacher.wait()
        session.save()
    if session.is_behind:
        raise CallboxError(
            f"{session.tables.out} lacks your last edits. They are safe, and the next `callbox review` "
            f"writes them once this is put right: {session.problem}"
        )
