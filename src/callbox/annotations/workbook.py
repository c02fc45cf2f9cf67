"""Excel and OpenDocument workbooks, whose sheets are read as the text that a spreadsheet would save."""

import csv
import io
from datetime import timedelta
from pathlib import Path

from callbox.annotations.types import check_size
from callbox.core.errors import CallboxError

MAX_WORKBOOK_BYTES = 100 << 20


def sheet_texts(file: Path) -> dict[str, str]:
    """Each sheet that holds anything, by name, with tabs between its cells and a line for each row."""
    from python_calamine import CalamineError, CalamineWorkbook

    if file.stat().st_size > MAX_WORKBOOK_BYTES:
        raise CallboxError(f"over the limit of {MAX_WORKBOOK_BYTES >> 20} MiB for a workbook; save it as CSV")
    texts = {}
    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.start is None:
                continue
            check_size(sheet.height, sheet.width)
            text = io.StringIO()
            text.write("\n" * sheet.start[0])
            rows = ([_text(cell) for cell in row] for row in sheet.to_python())
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
            texts[name] = text.getvalue()
    except CalamineError as error:
        raise CallboxError(f"a workbook that is damaged or has a password ({error})") from None
    return texts


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    # Spreadsheets show 15 digits, and 2 for 2.0.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
