"""Reading one table or a folder of them."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations import audacity, delimited, xeno_canto
from callbox.annotations.cells import TEXT, mask
from callbox.annotations.columns import check_mapping, position_of
from callbox.annotations.names import TABLE_EXTENSIONS, split_name
from callbox.annotations.rows import Batch
from callbox.annotations.types import (
    BOX_COLUMNS,
    ORIGIN_COLUMNS,
    REVIEW,
    Annotations,
    Mention,
    NotATable,
    Report,
    Sheet,
)
from callbox.core.errors import CallboxError
from callbox.core.files import files_below

MAX_TABLE_BYTES = 1 << 30
DETECT_LOG = "recordings.csv"
_DETECT_LOG_HEADER = b"recording,status,duration_s,detections,problem"
# Files that often lie beside tables or audio. CONFIG and Summary come from recorders.
_ASIDE = re.compile(r"(read_?me.*|notes?|licen[cs]e|credits|citation|config|.*_summary)", re.IGNORECASE)


def table_files(path: str | Path) -> list[Path]:
    """The file itself, or the tables in and below a folder, sorted."""
    path = Path(path)
    if not path.is_dir():
        if not path.exists():
            raise CallboxError(f"{path}: no such file or folder")
        return [path]
    files = (file for file in files_below(path) if file.name.lower().endswith(TABLE_EXTENSIONS))
    return sorted((file for file in files if not _is_detect_log(file)), key=Path.as_posix)


def _is_detect_log(file: Path) -> bool:
    if file.name != DETECT_LOG or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return _DETECT_LOG_HEADER in stream.readline(100)


def read_annotations(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Sequence[str]] | None = None,
    doubtful: bool = False,
) -> Annotations:
    """Read a table, or every table in and below a folder.

    Args:
        path: A Raven, Audacity, xeno-canto or CSV table, or a folder.
        columns: Maps callbox's column names to headers that it does not know, as in {"start_s": "Von"}.
        where: Keeps the rows whose column has one of the values, as in {"taxon": ["bird"]}. If the
            column's name ends in "!", it leaves them out.
        doubtful: Also read the boxes that `refine` has marked as doubtful.

    Returns:
        The boxes as a pandas table, with the recordings mentioned and notes on what was left out.

    Raises:
        CallboxError: With the table and row of every problem.
    """
    report = Report()
    annotations = read_into(report, path, columns or {}, where or {}, doubtful)
    report.raise_problems()
    return annotations


def read_into(
    report: Report,
    path: str | Path,
    columns: Mapping[str, str],
    where: Mapping[str, Sequence[str]],
    doubtful: bool = False,
) -> Annotations:
    """The sound boxes. The problems of the rest are left in `report`."""
    check_mapping(columns)
    path = Path(path)
    root = path if path.is_dir() else path.parent
    sheets = _read_sheets(path, root, columns, [key.removesuffix("!") for key in where], report)
    groups: dict[object, dict[str, Sheet]] = defaultdict(dict)
    for table, sheet in sheets.items():
        groups[sheet.format, sheet.header, sheet.separator, *(cells.type for cells in sheet.cells)][table] = (
            sheet
        )
    batches = [Batch(group, columns, report) for group in groups.values()]
    if not batches:
        report.raise_problems()
        raise CallboxError(f"{path}: no annotation tables ({', '.join(TABLE_EXTENSIONS)}) in this folder")

    for ours, theirs in columns.items():
        if all(position_of(b.header, theirs) is None for b in batches) and any(len(b.rows) for b in batches):
            report.problem(path.name, 0, f"--column {ours}={theirs}: no table has a column {theirs!r}")
    for key, given in where.items():
        values = [value.strip() for value in ([given] if isinstance(given, str) else given)]
        seen = set().union(*(batch.apply_filter(key, values) for batch in batches))
        if not seen:
            report.problem(path.name, 0, f"--where {key}={','.join(values)} matches no row")
        elif unseen := sorted(set(values) - seen):
            report.count(f"Values of --where {key}= that match no row ({', '.join(unseen)})", len(unseen))

    frames, mentions = [], list[Mention]()
    for batch in batches:
        frame = batch.boxes(doubtful)
        frames.append(frame.assign(mention=frame["mention"] + len(mentions)))
        mentions += batch.mentions
    mentions = _kept_apart(mentions, report)
    return Annotations(
        boxes=_joined(frames, mentions),
        mentioned=tuple(sorted({mention.recording for mention in mentions})),
        format=Counter(sheet.format for sheet in sheets.values()).most_common(1)[0][0],
        notes=report.notes(),
        mentions=tuple(mentions),
        root=root.absolute().as_posix(),
    )


def _read_sheets(
    path: Path, root: Path, columns: Mapping[str, str], filtered: list[str], report: Report
) -> dict[str, Sheet]:
    sheets = {}
    asides = []
    depth = len(root.parts)
    for file in table_files(path):
        table = "/".join(file.parts[depth:]).encode(errors="replace").decode()
        is_aside = file != path and _ASIDE.fullmatch(file.stem)
        try:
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
    shown = ", ".join(asides[:3]) + (", ..." if asides[3:] else "")
    report.count(f"Files left out that are not tables ({shown})", len(asides))
    return sheets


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
    if sheet := audacity.parse(text, problem) or delimited.parse(text, utf8, columns, filtered, problem):
        return sheet
    first = text.lstrip()[:200].partition("\n")[0]
    raise NotATable(
        f"no Audacity labels, and no header with a start and an end time (it starts {first!r}); use "
        "--column start_s=HEADER and end_s=HEADER, or move the file away if it holds no annotations"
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
    return boxes[[name for name in (*BOX_COLUMNS, "confidence", REVIEW, *ORIGIN_COLUMNS) if name in boxes]]
