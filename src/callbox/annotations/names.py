"""The parts of a recording's name, however a table or a file system spells it."""

import re
import unicodedata
from typing import NamedTuple

from callbox.core.suffixes import AUDIO_SUFFIXES

TEXT_EXTENSIONS = (".txt", ".csv", ".tsv", ".json")
WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_EXTENSIONS = (*TEXT_EXTENSIONS, *WORKBOOK_EXTENSIONS)
_AUDIO_EXTENSION = re.compile(rf"(?<=.)({'|'.join(map(re.escape, AUDIO_SUFFIXES))})$", re.IGNORECASE)
_TABLE_EXTENSION = re.compile(rf"(?<=.)({'|'.join(map(re.escape, TABLE_EXTENSIONS))})$", re.IGNORECASE)
# What Raven, detectors and people put between the recording's name and the table's extension.
_TABLE_SUFFIX = re.compile(
    r"(?<=.)(\.(table[. _]?\d*|band\.limited\.energy\.detector)(\.selections?)?"
    r"|[._](birdnet|hawkears)(\.[a-z]+){0,3}|_(detections|scores|raven|audacity)"
    r"|[._ -](selections?(\.table)?|labels?|annotations?))$",
    re.IGNORECASE,
)
_XC_NUMBER = re.compile(r"(?<![a-z0-9])xc[ _-]?(\d+)", re.IGNORECASE)


class Name(NamedTuple):
    folders: tuple[str, ...]
    stem: str
    extension: str  # the audio's, with its dot, if the name has one
    long_stem: str  # with any table suffix, which could be part of the audio's own name
    absolute: bool


def split_name(text: str) -> Name:
    path = text.replace("\\", "/")
    drive = re.match(r"[A-Za-z]:/", path)
    parts = [part for part in path[2 if drive else 0 :].split("/") if part not in ("", ".", "..")]
    long_stem, is_table = _TABLE_EXTENSION.subn("", parts[-1] if parts else "")
    stem = _TABLE_SUFFIX.sub("", long_stem) if is_table else long_stem
    audio = _AUDIO_EXTENSION.search(stem)
    if audio:
        stem = long_stem = stem[: audio.start()]
    return Name(tuple(parts[:-1]), stem, audio[0] if audio else "", long_stem, bool(drive) or path[:1] == "/")


def folded(text: str) -> str:
    """The same for names that differ only in letter case or in how Unicode spells them."""
    return unicodedata.normalize("NFKC", text.strip()).casefold()


def xc_number(text: str) -> str:
    """The xeno-canto catalogue number in a file's name, or an empty string."""
    found = _XC_NUMBER.search(split_name(text).stem)
    return found[1] if found else ""
