"""Where tables go: one file or a folder, in which format, and through the guard."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from callbox.annotations.names import TEXT_EXTENSIONS, WORKBOOK_EXTENSIONS
from callbox.annotations.reading import table_files
from callbox.annotations.writing import check_format, format_annotations, table_names, write_each
from callbox.core.errors import CallboxError
from callbox.core.files import PathLike
from callbox.core.outputs import Guard, keep_apart


class Output:
    """An output as the user typed it. It is a folder if it is one, ends in a slash, or has no suffix.

    `inputs` are the tables, folders of tables and models that it is made from.
    """

    def __init__(self, out: PathLike, inputs: Iterable[PathLike] = (), overwrite: bool = False):
        self.path = Path(out)
        has_suffix = re.fullmatch(r"\.([A-Za-z][A-Za-z0-9]*|3gp)", self.path.suffix)  # calls_0.25 has none
        self.is_folder = os.fspath(out).endswith(("/", os.sep)) or os.path.isdir(out)  # noqa: PTH112 (never raises)
        self.is_folder |= not has_suffix and not os.path.exists(out)  # noqa: PTH110
        sources = [Path(path) for path in inputs]
        keep_apart(self.path, *sources)
        files = (file for source in sources if source.exists() for file in table_files(source))
        self.guard = Guard(self.path if self.is_folder else self.path.parent, files, overwrite)
        self.guard.check([] if self.is_folder else [self.path.name])
        if not self.is_folder and self.path.suffix.lower() in WORKBOOK_EXTENSIONS:
            raise CallboxError(f"{out}: callbox writes no workbooks. Spreadsheets open a .csv")

    def format(self, asked: str | None, of_input: str) -> str:
        """As `asked`, else as the suffix says, else the input's."""
        suffix = "" if self.is_folder else self.path.suffix.lower()
        if asked is not None:
            check_format(asked)
            return asked
        if suffix in (".csv", ".json"):
            return suffix[1:]
        is_ravens = suffix == ".tsv" or re.search(r"(?i)\.selections?(\.table)?\.txt$", self.path.name)
        if suffix and (is_ravens or (suffix == ".txt" and of_input != "audacity")):
            return "raven"
        return of_input

    def beside(self, ending: str) -> Path:
        """A file that goes with this output. It is never inside, where it would be read as a table."""
        path = self.path.resolve() if self.is_folder else self.path
        is_table = not self.is_folder and path.suffix.lower() in TEXT_EXTENSIONS
        return path.with_name((path.stem if is_table else path.name) + ending)

    def check(self, recordings: Iterable[str], format: str) -> dict[str, str]:
        """In a folder, the table of each recording. It refuses before any work what `write` would."""
        tables = table_names(sorted(set(recordings)), format) if self.is_folder else {}
        self.guard.check(tables.values())
        return tables

    def write(
        self,
        boxes: pd.DataFrame,
        format: str,
        recordings: Iterable[str] = (),
        durations_s: Mapping[str, float] | None = None,
        paths: Mapping[str, Path] | None = None,
    ) -> list[Path]:
        check_format(format)
        if not self.is_folder:
            text = format_annotations(boxes, format, durations_s=durations_s, paths=paths)
            with self.guard.staging() as staging:
                (staging / self.path.name).write_bytes(text.encode())
            return [self.path]
        tables = self.check([*boxes["recording"].astype("str").unique(), *recordings], format)
        with self.guard.staging() as staging:
            write_each(boxes, format, tables, staging, paths or {})
        return [self.path / table for table in tables.values()]


def write_annotations(
    boxes: pd.DataFrame,
    format: str,
    out: PathLike,
    *,
    recordings: Sequence[str] = (),
    durations_s: Mapping[str, float] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write boxes as one table, or as a table for each recording.

    Args:
        boxes: A pandas table with recording, start_s, end_s, low_hz, high_hz and label. Further columns
            are written where the format has room for them.
        format: "csv", "raven", "audacity" or "json".
        out: A file. A folder, or a path with a trailing slash or no suffix, gets a table for each recording.
        recordings: In a folder, these get a table even if they have no boxes.
        durations_s: The recordings' lengths, by which Raven's Begin Time runs on from one to the next.
        overwrite: Also replace files that callbox did not write, or that have been edited since.

    Returns:
        The files written.

    Raises:
        CallboxError: If the format is unknown or cannot hold the boxes, or a file may not be written.
    """
    return Output(out, overwrite=overwrite).write(boxes, format, recordings, durations_s)
