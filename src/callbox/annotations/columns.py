"""The column map: what each format calls our columns, and the other headers that people use."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from callbox.core.errors import CallboxError

RAVEN = {
    "id": "Selection",
    "view": "View",
    "channel": "Channel",
    "start_s": "Begin Time (s)",
    "end_s": "End Time (s)",
    "low_hz": "Low Freq (Hz)",
    "high_hz": "High Freq (Hz)",
    "file": "Begin File",
    "recording": "Begin Path",
    "offset_s": "File Offset (s)",
    "label": "Annotation",
    "confidence": "Confidence",
}
XENO_CANTO = {
    "id": "annotation_source_id",
    "xc_number": "xc_nr",
    "recording": "sound_file",
    "start_s": "start_time",
    "end_s": "end_time",
    "low_hz": "frequency_low",
    "high_hz": "frequency_high",
    "label": "scientific_name",
}
# Without case, punctuation or unit; the best first. The formats' own names rank after the first here.
_USUAL = {
    "recording": "recording path filepath audiopath soundfiles audiofile audiofilename filename infile file "
    "recordingname wavfile wav audio input inputfile",
    "file": "",
    "folder": "folder",
    "xc_number": "xcid",
    "start_s": "start begin onset onsettime timestart tstart tmin mint offset",
    "end_s": "end stop stoptime timeend tend tmax maxt offset offsettime",
    "duration_s": "duration deltatime dur",
    "offset_s": "",
    "file_sample": "begfilesamp beginfilesamp",
    "end_file": "endfile endpath",
    "channel": "",
    "low_hz": "low lowfrequency freqlow minfreq minfrequency freqmin frequencymin fmin minf flow bottomfreq",
    "high_hz": "high highfrequency freqhigh maxfreq maxfrequency freqmax frequencymax fmax maxf fhigh "
    "topfreq",
    "label": "label predictedcategory species speciesebirdcode specie commonname speciescode speciesname "
    "manualid labels class tag top1match calltype soundtype",
    "confidence": "confidence score probability conf prob",
    "id": "selection id selec",
}
NUMBERS = ("start_s", "end_s", "duration_s", "offset_s", "file_sample", "low_hz", "high_hz", "confidence")
_SECONDS = dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "mmss", "hmmss", "hhmmss"], 1.0)
_UNITS = {
    "s": _SECONDS | {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "min": 60.0, "minutes": 60.0},
    "hz": {"": 1.0, "hz": 1.0, "khz": 1e3},
}
_WARBLER_KHZ = ("bottomfreq", "topfreq")
_UNIT_WORDS = "|".join(unit for units in _UNITS.values() for unit in units if unit not in ("", "min"))
_NAMING = re.compile(
    r"((?<!pro)file|recording|path|audio|wav|clip|datei|aufnahme|fichier|archivo|bestand)s?(name|id|stem|key)?$"
    r"|^(rec|fname|recid|recname|stem|basename)$"
)
_UNIT = re.compile(rf"[(\[]([^()\[\]]*)[)\]]\W*$|[\W_]({_UNIT_WORDS})\W*$")


class Column(NamedTuple):
    position: int
    factor: float | None  # to seconds or Hz; None if the unit is unknown
    unit_stated: bool
    rivals: tuple[int, ...] = ()  # the other columns that could be this one, the best first


@lru_cache(maxsize=4096)
def _name_and_unit(header: str) -> tuple[str, str]:
    text = re.sub(r"(?<=[a-z]{2})(?=k?Hz$|Sec|Ms$)", " ", unicodedata.normalize("NFKC", header[:200])).lower()
    unit = _UNIT.search(text)
    parts = (text[: unit.start()], unit[1] or unit[2] or "") if unit else (text, "")
    return re.sub(r"[\W_]", "", parts[0]), re.sub(r"[\W_]", "", parts[1])


def _units(ours: str) -> dict[str, float]:
    return _UNITS.get(ours.rpartition("_")[2], {})


_NAMES = {
    ours: [
        *usual.split()[:1],
        *(_name_and_unit(names[ours])[0] for names in (RAVEN, XENO_CANTO) if ours in names),
        *usual.split()[1:],
    ]
    for ours, usual in _USUAL.items()
}
# What --column accepts, with the column and the factor that each name means.
_MAPPABLE = {ours: (ours, 1.0) for ours in _USUAL if ours != "file"} | {
    f"{ours.rpartition('_')[0]}_{unit}": (ours, _units(ours)[unit])
    for ours in _USUAL
    for unit in ("ms", "khz")
    if unit in _units(ours)
}


def check_mapping(mapping: Mapping[str, str]) -> None:
    if unknown := [ours for ours in mapping if ours not in _MAPPABLE]:
        raise CallboxError(f"--column: {unknown[0]!r} is none of our columns: {', '.join(_MAPPABLE)}")


def is_numbered(mapping: Mapping[str, str]) -> bool:
    """Whether the user names columns by number, as for a table without a header."""
    return any(theirs.isdecimal() for key, theirs in mapping.items() if key.startswith("start_"))


def position_of(header: Sequence[str], name: str) -> int | None:
    """Where the user's `name` is in `header`: as typed if possible, else in any letter case."""
    if name in header:
        return header.index(name)
    return next((i for i, cell in enumerate(header) if cell.casefold() == name.strip().casefold()), None)


def find_columns(
    header: Sequence[str], mapping: Mapping[str, str], empty: frozenset[int] = frozenset()
) -> dict[str, Column]:
    """Our columns in `header`: by the user's `mapping`, and otherwise by their usual names.

    An `empty` column gives way to any other. A name that is mapped to nothing has no column.
    """
    found = {}
    for key, theirs in mapping.items():
        if theirs and (position := position_of(header, theirs)) is not None:
            ours, factor = _MAPPABLE[key]
            found[ours] = Column(position, factor, True)
    mapped = set(found) | {_MAPPABLE[key][0] for key, theirs in mapping.items() if not theirs}
    taken = {column.position for column in found.values()}
    free: dict[str, list[tuple[int, str]]] = {}
    for position, (name, unit) in enumerate(map(_name_and_unit, header)):
        if position not in taken:
            free.setdefault(name, []).append((position, unit))
    # "Offset" is the end beside "onset", and otherwise the start.
    has_onset = any(_name_and_unit(cell)[0].startswith("onset") for cell in header)
    for ours, names in _NAMES.items():
        units = _units(ours)
        options = [
            Column(position, units.get(unit) if units else 1.0, bool(unit))
            for name in names
            for position, written in free.get(name, ())
            if name != "offset" or has_onset == (ours == "end_s")
            for unit in [written or ("khz" if name in _WARBLER_KHZ else "")]
        ]
        if options and ours not in mapped:
            best, *others = sorted(
                options, key=lambda column: (column.factor is None, column.position in empty)
            )
            found[ours] = best._replace(rivals=tuple(column.position for column in others))

    if "recording" not in found and "file" in found and "recording" not in mapped:
        found["recording"] = found.pop("file")
    by_duration = "duration_s" in mapped or (
        "duration_s" in found and "end_s" in found and found["end_s"].position in empty
    )
    # Other tools count channels from 0.
    start, channel = (
        header[found[ours].position] if ours in found else "" for ours in ("start_s", "channel")
    )
    counts_from_one = start.lower() == RAVEN["start_s"].lower() or (start, channel) == ("start_s", "channel")
    in_sequence = "start_s" not in mapped and "recording" in found
    unused = {
        "end_s": by_duration,
        "duration_s": "end_s" in found and not by_duration,
        "offset_s": not in_sequence or ("offset_s" in found and found["offset_s"].position in empty),
        "file_sample": not in_sequence,
        "end_file": not in_sequence,
        "channel": not counts_from_one,
        "file": "recording" in mapped,
        "folder": "recording" in mapped,
    }
    return {ours: column for ours, column in found.items() if ours in mapped or not unused.get(ours)}


@lru_cache(maxsize=256)
def contested(header: tuple[str, ...], mapping: tuple[tuple[str, str], ...]) -> tuple[int, ...]:
    """The columns that would hide another, or stop the table, if they were empty."""
    found = find_columns(header, dict(mapping))
    chosen = [column for ours, column in found.items() if column.rivals or ours in ("offset_s", "confidence")]
    if "end_s" in found and any(_name_and_unit(cell)[0] in _NAMES["duration_s"] for cell in header):
        chosen.append(found["end_s"])
    return tuple({position for column in chosen for position in (column.position, *column.rivals)})


def may_name_recordings(header: str) -> bool:
    return bool(_NAMING.search(_name_and_unit(header)[0]))


def has_times(found: Mapping[str, Column]) -> bool:
    return "start_s" in found and ("end_s" in found or "duration_s" in found)
