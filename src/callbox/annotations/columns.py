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
    "recordingname wavfile wav audio",
    "file": "",
    "folder": "folder",
    "xc_number": "xcid",
    "start_s": "start begin onset onsettime timestart tstart tmin mint offset",
    "end_s": "end stop stoptime timeend tend tmax maxt offset offsettime",
    "duration_s": "duration deltatime dur",
    "offset_s": "",
    "low_hz": "low lowfrequency freqlow minfreq minfrequency freqmin frequencymin fmin minf flow bottomfreq",
    "high_hz": "high highfrequency freqhigh maxfreq maxfrequency freqmax frequencymax fmax maxf fhigh "
    "topfreq",
    "label": "label species speciesebirdcode specie commonname speciescode speciesname manualid labels class "
    "tag calltype soundtype",
    "confidence": "confidence score probability conf",
    "id": "selection id selec",
}
NUMBERS = ("start_s", "end_s", "duration_s", "offset_s", "low_hz", "high_hz", "confidence")
_SECONDS = dict.fromkeys(["", "s", "sec", "secs", "second", "seconds", "mmss", "hmmss", "hhmmss"], 1.0)
_UNITS = {
    "s": _SECONDS | {"ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "min": 60.0, "minutes": 60.0},
    "hz": {"": 1.0, "hz": 1.0, "khz": 1e3},
}
_WARBLER_KHZ = ("bottomfreq", "topfreq")
_UNIT_WORDS = "|".join(unit for units in _UNITS.values() for unit in units if unit not in ("", "min"))
_UNIT = re.compile(rf"[(\[]([^()\[\]]*)[)\]]\W*$|[\W_]({_UNIT_WORDS})\W*$")


class Column(NamedTuple):
    position: int
    factor: float | None  # to seconds or Hz; None if the unit is unknown
    unit_stated: bool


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


def position_of(header: Sequence[str], name: str) -> int | None:
    """Where the user's `name` is in `header`: as typed if possible, else in any letter case."""
    if name in header:
        return header.index(name)
    return next((i for i, cell in enumerate(header) if cell.casefold() == name.strip().casefold()), None)


def find_columns(header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, Column]:
    """Our columns in `header`: by the user's `mapping`, and otherwise by their usual names."""
    found = {}
    for key, theirs in mapping.items():
        if (position := position_of(header, theirs)) is not None:
            ours, factor = _MAPPABLE[key]
            found[ours] = Column(position, factor, True)
    mapped = set(found)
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
            found[ours] = min(options, key=lambda column: column.factor is None)

    if "recording" not in found and "file" in found:
        found["recording"] = found.pop("file")
    unused = {
        "end_s": "duration_s" in mapped,
        "duration_s": "end_s" in found and "duration_s" not in mapped,
        "offset_s": "start_s" in mapped or "recording" not in found,
        "file": "recording" in mapped,
        "folder": "recording" in mapped,
    }
    return {ours: column for ours, column in found.items() if ours in mapped or not unused.get(ours)}


def has_times(found: Mapping[str, Column]) -> bool:
    return "start_s" in found and ("end_s" in found or "duration_s" in found)
