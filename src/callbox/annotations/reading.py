"""Reading one table or a folder of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import audacity, delimited, workbook, xeno_canto
from callbox.annotations.boxes import OUR_COLUMNS, Boxes
from callbox.annotations.cells import TEXT, holds_nothing, mask
from callbox.annotations.columns import check_mapping, contested, is_numbered, position_of
from callbox.annotations.folder import ASIDE, list_files, reviewed_copies
from callbox.annotations.names import TABLE_EXTENSIONS, WORKBOOK_EXTENSIONS, split_name
from callbox.annotations.review import NO_CALLS, left_out
from callbox.annotations.sequences import Sound
from callbox.annotations.types import (
    ORIGIN_COLUMNS,
    REVIEW,
    Annotations,
    Mention,
    NotATable,
    Report,
    Sheet,
    some,
)
from callbox.core.errors import CallboxError

MAX_TABLE_BYTES = 1 << 30


def table_files(path: str | Path) -> list[Path]:
    """The file itself, or the tables in and below a folder, sorted."""
    return list_files(Path(path)).tables


def read_annotations(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
    doubtful: bool = False,
    rejected: bool = False,
    sounds: Mapping[str, Sound] | None = None,
) -> Annotations:
    """Read a table, or every table in and below a folder.

    Args:
        path: A Raven, Audacity, xeno-canto or CSV table, a workbook, or a folder.
        columns: Maps callbox's column names to headers that it does not know, as in {"start_s": "Von"}.
        where: Keeps the rows whose column has one of the values, as in {"taxon": ["bird"]}. If the
            column's name ends in "!", it leaves them out.
        doubtful: Also read the boxes whose `review` is doubtful.
        rejected: Also read those whose `review` is rejected.
        sounds: The recordings by name, each with `rate_hz` and `duration_s`. Only a Raven file sequence
            without File Offset, or with a selection across two files, needs them.

    Returns:
        The boxes as a pandas table, with the recordings mentioned and notes on what was left out.

    Raises:
        CallboxError: With the table and row of every problem.
    """
    report = Report()
    annotations = read_into(report, path, columns or {}, where or {}, left_out(doubtful, rejected), sounds)
    report.raise_problems()
    return annotations


def read_into(
    report: Report,
    path: str | Path,
    columns: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    without: Collection[str] = NO_CALLS,
    sounds: Mapping[str, Sound] | None = None,
) -> Annotations:
    """The sound boxes. The problems of the rest are left in `report`."""
    tables = Tables(report, Path(path), columns, where)
    for ours, theirs in columns.items():
        if theirs and not tables.has_header(theirs) and tables.has_rows():
            report.problem(tables.path.name, 0, f"--column {ours}={theirs}: no table has a column {theirs!r}")
    return tables.annotations(where, without, sounds)


class Tables:
    """Parsed tables, which can be asked what they hold before filters are chosen."""

    def __init__(
        self,
        report: Report,
        path: Path,
        columns: Mapping[str, str],
        filters: Iterable[str],
        reviewed: bool = False,
    ):
        """Of a table and its reviewed copy in one folder, the copy is read only if `reviewed` is true."""
        check_mapping(columns)
        self.report, self.path, self.root = report, path, path if path.is_dir() else path.parent
        files, unread = list_files(path)
        copies = reviewed_copies(files)
        doubles = set(copies if reviewed else copies.values())
        files = [file for file in files if file not in doubles]
        which = "Tables left out for their reviewed copies" if reviewed else "Reviewed copies left out"
        report.count(f"{which} ({some(sorted(map(self._name, doubles)))})", len(doubles))
        self.unread = tuple(self._name(file) for file in unread)
        report.count(
            f"Files that callbox cannot read, which may hold annotations ({some(self.unread)})", len(unread)
        )
        sheets = self._sheets(files, columns, [key.removesuffix("!") for key in filters])
        if not sheets:
            report.raise_problems()
            others = f", only {some(self.unread)}" if unread else ""
            raise CallboxError(
                f"{path}: no annotation tables ({', '.join(TABLE_EXTENSIONS)}) in this folder{others}"
            )
        self.format = Counter(sheet.format for sheet in sheets.values()).most_common(1)[0][0]
        groups: dict[object, dict[str, Sheet]] = defaultdict(dict)
        mapping = tuple(columns.items())
        for table, sheet in sheets.items():
            if empty := [i for i in contested(sheet.header, mapping) if holds_nothing(sheet.cells[i])]:
                sheet = sheet._replace(empty=frozenset(empty))
            kinds = (cells.type for cells in sheet.cells)
            groups[sheet.format, sheet.header, sheet.separator, sheet.empty, *kinds][table] = sheet
        self.batches = [Boxes(group, columns, report) for group in groups.values()]

    def has_rows(self) -> bool:
        return any(len(batch.rows) for batch in self.batches)

    def has_header(self, name: str) -> bool:
        return any(position_of(batch.header, name) is not None for batch in self.batches)

    def has_value(self, name: str, values: Sequence[str]) -> bool:
        return any(batch.has_column(name) and batch.matching(name, values)[1] for batch in self.batches)

    def annotations(
        self,
        where: Mapping[str, Sequence[str]],
        without: Collection[str] = NO_CALLS,
        sounds: Mapping[str, Sound] | None = None,
    ) -> Annotations:
        report, root = self.report, self.root.absolute().as_posix()
        for key, given in where.items():
            values = filter_values(given)
            seen = set().union(*(batch.apply_filter(key, values) for batch in self.batches))
            if not seen:
                report.problem(self.path.name, 0, f"--where {key}={','.join(values)} matches no row")
            elif unseen := sorted(set(values) - seen):
                report.count(f"Values of --where {key}= that match no row ({', '.join(unseen)})", len(unseen))

        frames, mentions = [], list[Mention]()
        for batch in self.batches:
            frame = batch.boxes(without, {} if sounds is None else sounds, root)
            frames.append(frame.assign(mention=frame["mention"] + len(mentions)))
            mentions += batch.mentions
        mentions = _kept_apart(mentions, report)
        boxes = _joined(frames, mentions)
        return Annotations(
            boxes=boxes,
            mentioned=tuple(sorted({mention.recording for mention in mentions})),
            format=self.format,
            notes=report.notes(),
            mentions=tuple(mentions),
            root=root,
            own=tuple(name for name in boxes.columns if name not in OUR_COLUMNS),
            unread=self.unread,
        )

    def _name(self, file: Path) -> str:
        return "/".join(file.parts[len(self.root.parts) :]).encode(errors="replace").decode()

    def _sheets(self, files: list[Path], columns: Mapping[str, str], filtered: list[str]) -> dict[str, Sheet]:
        sheets, asides, report = dict[str, Sheet](), [], self.report
        for file in files:
            table = self._name(file)
            is_aside = ASIDE.fullmatch(file.stem) and file != self.path
            try:
                if table.lower().endswith(WORKBOOK_EXTENSIONS):
                    sheets |= _workbook_sheets(file, table, columns, filtered, report)
                    continue
                text, utf8 = _decoded(file)
                if is_aside and not text.strip():
                    raise NotATable
                sheets[table] = _parse(text, utf8, table, columns, filtered, report)
            except OSError as error:
                report.problem(table, 0, error.strerror or str(error))
            except CallboxError as error:
                if is_aside and isinstance(error, NotATable):
                    asides.append(table)
                else:
                    report.problem(table, 0, str(error))
        report.count("Empty tables, taken for silence", sum(not len(sheet.rows) for sheet in sheets.values()))
        report.count(f"Files left out that are not tables ({some(asides)})", len(asides))
        return sheets


def filter_values(given: Sequence[str]) -> list[str]:
    return [value.strip() for value in ([given] if isinstance(given, str) else given)]


def _workbook_sheets(
    file: Path, table: str, columns: Mapping[str, str], filtered: list[str], report: Report
) -> dict[str, Sheet]:
    """One table is named after the workbook. Of several, each is named after its sheet, as in a folder."""
    texts = workbook.sheet_texts(file) or {"": ""}
    # A sheet without two numbers in a row holds no times.
    timed = {
        name: text
        for name, text in texts.items()
        if re.search(r"(?m)(^|\t)[\d.,:]+\t(.*\t)?[\d.,:]+(\t|$)", text)
    }
    sheets = {}
    for name, text in texts.items():
        part = f"{table}/{name}" if len(texts) > 1 else table
        try:
            sheets[part] = _parse(text, text.encode(), part, columns, filtered, report)
        except NotATable as error:
            if len(texts) == 1:
                raise
            if name in timed and not ASIDE.fullmatch(name):
                report.problem(part, 0, str(error))
            else:
                report.count(f"Sheets left out that are not tables ({part})", 1)
    if not sheets:
        raise NotATable("none of its sheets has a header with a start and an end time")
    return {table: next(iter(sheets.values()))} if len(sheets) == 1 else sheets


def _decoded(file: Path) -> tuple[str, bytes]:
    """The text, and the same in UTF-8 for Arrow, which for most files needs no copy."""
    if file.stat().st_size > MAX_TABLE_BYTES:
        raise CallboxError(f"over the limit of {MAX_TABLE_BYTES >> 20:,} MiB for one table; split it")
    # Its judgement of what reads well is no use on names of birds, so every encoding that fits passes.
    # Of those, UTF-8 is the one that does not fit by chance.
    fitting = charset_normalizer.from_bytes(
        file.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, language_threshold=2
    )
    decoded = max(fitting, key=lambda match: match.encoding == "utf_8", default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise CallboxError("not text in UTF-8, UTF-16 or Windows-1252; save it as CSV in UTF-8")
    return text.lstrip("\ufeff"), bytes(decoded.raw) if decoded.encoding == "utf_8" else text.encode()


def _parse(
    text: str, utf8: bytes, table: str, columns: Mapping[str, str], filtered: list[str], report: Report
) -> Sheet:
    if table.lower().endswith(".json") or xeno_canto.looks_like_json(text):
        return xeno_canto.parse(delimited.unix_lines(text) if text.strip() else "[]")
    problem = partial(report.problem, table)
    track = None if is_numbered(columns) and text.strip() else audacity.parse(text, problem)
    if sheet := track or delimited.parse(text, utf8, columns, filtered, problem):
        return sheet
    first = text.lstrip()[:200].partition("\n")[0]
    raise NotATable(
        f"no Audacity labels, and no header with a start and an end time (it starts {first!r}); use "
        "--column start_s=HEADER and end_s=HEADER (without a header, start_s=1 and end_s=2 name columns by "
        "number), or move the file away if it holds no annotations"
    )


def _kept_apart(mentions: list[Mention], report: Report) -> list[Mention]:
    """Where tables in different folders give one bare name, add their folders: it may be two recordings."""
    folders = defaultdict(set)
    for mention in mentions:
        folders[mention.written].add(mention.table.rpartition("/")[0])
    shared = {name for name in folders if len(folders[name]) > 1 and not split_name(name).folders}
    report.count("Recording names that occur in several folders, told apart by folder", len(shared))
    return [
        m._replace(recording=m.table[: m.table.rfind("/") + 1] + m.written) if m.written in shared else m
        for m in mentions
    ]


def _joined(frames: list[pd.DataFrame], mentions: list[Mention]) -> pd.DataFrame:
    """All boxes, in the order of their tables and rows."""
    boxes = pd.concat(frames, ignore_index=True)
    tables = pa.array([mention.table for mention in mentions], TEXT)
    if frames[1:]:
        rank = mask(pc.rank(tables, tiebreaker="dense"))[boxes["mention"]]
        boxes = boxes.take(np.argsort(rank, kind="stable")).reset_index(drop=True)
    recordings = pa.array([mention.recording for mention in mentions], TEXT)
    for name, texts in [("recording", recordings), ("table", tables)]:
        boxes[name] = texts.take(boxes["mention"].to_numpy()).to_pandas()
    own = [name for name in boxes.columns if name not in OUR_COLUMNS]
    if frames[1:]:
        boxes = boxes.fillna(dict.fromkeys([*own, REVIEW], ""))
    ours = [name for name in OUR_COLUMNS if name in boxes and name not in (*ORIGIN_COLUMNS, "mention")]
    return boxes[[*ours, *own, *ORIGIN_COLUMNS]]
