"""Audacity's label tracks: start, end and label, then perhaps a backslash line with two frequencies."""

import re
from collections.abc import Callable
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from callbox.annotations.cells import TEXT, concat, written
from callbox.annotations.delimited import first_lines, records, split_lines, unix_lines
from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW, Layout, Sheet, check_size

HEADER = ("start_s", "end_s", "label", "low_hz", "high_hz")
UNDEFINED_HZ = -1
_LABEL_LINE = re.compile(r'[ "]*-?(\d+\.\d+[ "]*,|\d*[.,]\d+[ "]*[\t;]|\d+[ "]*[\t;][ "]*\d+(?![\w -]))')
# How other tools add a confidence to the label: BirdNET, HawkEars and Nighthawk.
_SHARE = r"(0|1|0?[.,]\d+|1[.,]0+)"
_SCORED = re.compile(rf"([^\t]++)\t{_SHARE}|(.+); ?([01][.,]\d+)|(.+?) ?\(([01][.,]\d+)\)")


def parse(text: str, problem: Callable[[int, str], None]) -> Sheet | None:
    """The labels, or None if this is no label track. A blank file is a track without labels."""
    separator = _separator(text) if text and not text.isspace() else "\t"
    if not separator:
        return None
    text = unix_lines(text)
    check_size(text.count("\n"), len(HEADER))
    # Audacity quotes nothing, but a spreadsheet that saves the track again may.
    split = split_lines if separator == "\t" and not text.startswith('"') else records
    labels: list[list[str]] = []
    rows: list[int] = []
    band_may_follow = False
    for row, cells in split(text, separator, 1):
        while cells and not cells[-1].strip():
            cells.pop()
        line = separator.join(cells)
        if not cells or (not rows and len(cells) == 1 and not re.match(r"\s*\d+[.,]\d+(\s|$)", line)):
            continue
        if (
            len(cells) == 4
            and _SCORED.fullmatch(scored := "\t".join(cells[2:]))
            and re.search(r"[^\d.,]", cells[2])
        ):
            cells[2:] = [scored]
        is_band = cells[0].strip() == "\\"
        if len(cells) not in ((3,) if is_band else (2, 3)):
            expected = "a backslash and two frequencies" if is_band else "start, end and label"
            problem(row, f"expected Audacity's {expected}, or a header above; found {line[:80]!r}")
        elif not is_band:
            labels.append([*cells, "", "", ""][:5])
            rows.append(row)
        elif band_may_follow:
            labels[-1][3:] = cells[1:]
        else:
            problem(row, "a frequency line with no label line before it")
        band_may_follow = bool(labels) and not is_band
    header = (*HEADER, "confidence") if _split_scores(labels) else HEADER
    columns = [pa.array([label[i] for label in labels], TEXT) for i in range(len(header))]
    return Sheet("audacity", header, columns, np.array(rows, dtype=np.int64), separator)


def _split_scores(labels: list[list[str]]) -> bool:
    """Move the confidence out of each label, if all end in one."""
    scored = list(takewhile(bool, (_SCORED.fullmatch(label[2]) for label in labels)))
    if not labels or len(scored) < len(labels):
        return False
    for label, found in zip(labels, filter(None, scored), strict=True):
        label[2], confidence = filter(None, found.groups())
        label.append(confidence)
    return True


def _separator(text: str) -> str | None:
    """What separates the cells, if the first line with several of them is a label and not a header."""
    before: list[str] = []
    for line in first_lines(text):
        if _LABEL_LINE.match(line[0]):
            separator = next(mark for mark in "\t;," if mark in line[0])
            # Without frequency lines, a CSV with no header is as likely to give start and duration.
            is_track = separator != "," or "\n\\," in text
            return separator if is_track and not any(separator in title for title in before) else None
        before.append(line[0].rstrip("\t;, "))
    return None


def layout(boxes: pd.DataFrame) -> Layout:
    # The format has no way to quote a tab or a line break.
    label = pc.replace_substring_regex(written(boxes["label"]), "[\t\r\n]", " ")
    if REVIEW in boxes:
        marked = boxes[REVIEW].isin([DOUBTFUL, ACCEPTED, REJECTED]).to_numpy()
        label = pc.if_else(marked, concat(label, " (", written(boxes[REVIEW]), ")"), label)
    lines = concat(written(boxes["start_s"]), "\t", written(boxes["end_s"]), "\t", label, "\n")
    # Some readers pair lines blindly, so every label has a frequency line or none has.
    if boxes["high_hz"].notna().any():
        low, high = (written(boxes[name], f"{UNDEFINED_HZ:.1f}") for name in ("low_hz", "high_hz"))
        lines = concat(lines, "\\\t", low, "\t", high, "\n")
    return Layout("", lines)
