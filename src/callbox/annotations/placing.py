"""Placing the rows of a Raven file sequence in their files."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from callbox.annotations.columns import RAVEN, position_of
from callbox.annotations.lookup import Match, match_mentions
from callbox.annotations.names import split_name
from callbox.annotations.rows import Batch
from callbox.annotations.sequences import Audio, Sound, starts_by_length, starts_by_offset, starts_by_sample
from callbox.annotations.types import DECIMALS, FILE_START, Mention

_UNPLACED = (
    "Begin Time may run on from file to file, and nothing shows where each file starts. Add the measurement "
    "File Offset in Raven, or give all the sequence's recordings (--audio). If the times are each file's "
    f"own, use --column 'start_s={RAVEN['start_s']}'"
)


def _audio(batch: Batch, sounds: Mapping[str, Sound], root: str) -> Audio:
    @cache
    def matches() -> list[Match]:
        return match_mentions(batch.mentions, sounds, root)

    return Audio(sounds, lambda file: matches()[file].recording)


def file_starts(
    batch: Batch,
    start: np.ndarray,
    end: np.ndarray,
    values: Mapping[str, np.ndarray],
    sounds: Mapping[str, Sound],
    root: str,
) -> np.ndarray | None:
    """For each row, where its file starts in the sequence. None if all times are their files' own."""
    found, file = batch.found, batch.mention
    # Rows that a filter left out show the sequence as well as any.
    usable = batch.counted & (file >= 0) & np.isfinite(start)
    shift = np.zeros(len(start))
    if "offset_s" in found:
        offset = values["offset_s"]
        batch.reject(np.isnan(offset), lambda i: f"{batch.quote('offset_s', i)} is not a time")
        if not (np.abs(start - offset) >= 1e-4).any():
            return None
        usable &= np.isfinite(offset)
        chosen = slice(None) if usable.all() else usable
        shift[chosen] = starts_by_offset(*(part[chosen] for part in (start, end, offset, file, batch.table)))
        batch.reject(
            np.isnan(shift),
            lambda i: (
                f"{batch.quote('start_s', i)} and {batch.quote('offset_s', i)} give another start for this "
                "file than its other rows do; change both or neither"
            ),
        )
    elif "file_sample" in found or _names_files_as_raven(batch):
        audio, sample, rows = _audio(batch, sounds, root), values["file_sample"], np.flatnonzero(usable)
        for own in np.split(rows, np.flatnonzero(np.diff(batch.table[rows])) + 1) if len(rows) else []:
            if np.isfinite(sample[own]).all():
                shift[own] = starts_by_sample(start[own], sample[own], file[own], audio)
            elif np.ptp(file[own]):
                shift[own] = starts_by_length(start[own], file[own], audio)
        batch.reject_tables(np.bincount(batch.table, np.isnan(shift), len(batch.tables)) > 0, _UNPLACED)
    return shift if shift.any() else None


def _names_files_as_raven(batch: Batch) -> bool:
    has_file = any(position_of(batch.header, RAVEN[ours]) is not None for ours in ("file", "recording"))
    return has_file and "recording" in batch.found and "start_s" not in batch.mapping


def split_at_file_ends(
    batch: Batch, boxes: pd.DataFrame, sounds: Mapping[str, Sound], root: str
) -> pd.DataFrame:
    """A selection that ends in another file becomes a box in each. `boxes` has the batch's row numbers."""
    if "end_file" not in batch.found:
        return boxes
    end_files = batch.column("end_file").take(boxes.index.to_numpy()).to_pandas()
    pairs = boxes[["mention", "row"]].assign(end_file=end_files.to_numpy())
    crossing = []
    for (file, end_file), rows in pairs[pairs["end_file"] != ""].groupby(["mention", "end_file"]):
        begin, name = batch.mentions[int(str(file))], split_name(str(end_file))
        if name.stem != split_name(begin.written).stem:
            # End File lies in the folder of Begin Path.
            folder = begin.written[: max(begin.written.rfind("/"), begin.written.rfind("\\")) + 1]
            written = str(end_file) if name.folders else f"{folder}{end_file}"
            crossing.append(
                (
                    rows.index,
                    _mention(batch, Mention(written, begin.table, int(rows["row"].iloc[0]), written)),
                )
            )
    if not crossing:
        return boxes
    audio, parts = _audio(batch, sounds, root), []
    boxes = boxes.assign(**{FILE_START: boxes.get(FILE_START, 0.0)})
    starts_s = boxes.groupby("mention")[FILE_START].first()
    for index, last in crossing:
        rest = boxes.loc[index]
        first = int(rest["mention"].iloc[0])
        file_s, sound = starts_s[first], audio.sound(first)
        # The end file's own rows tell where it starts, even if other files lie between.
        last_s = starts_s.get(last, 0) or (file_s + sound.duration_s if sound else np.nan)
        if np.isnan(last_s):
            batch.report.count(
                "Selections across two files that only the audio could split, kept whole", len(rest)
            )
            continue
        length_s = sound.duration_s if sound else last_s - file_s
        boxes.loc[index, "end_s"] = np.minimum(rest["end_s"], length_s)
        end_s = (rest["end_s"] + file_s - last_s).round(DECIMALS)
        parts.append(rest.assign(mention=last, start_s=0.0, end_s=end_s, **{FILE_START: last_s})[end_s > 0])
        batch.report.count("Selections across two files, split between them", len(rest))
    if not parts:
        return boxes
    boxes = pd.concat([boxes, *parts]).sort_index(kind="stable")
    return boxes.drop(columns=batch.header[batch.found["end_file"].position], errors="ignore")


def _mention(batch: Batch, new: Mention) -> int:
    """Its number among the batch's mentions, to which it is added if need be."""
    for number, mention in enumerate(batch.mentions):
        if (mention.table, mention.written) == (new.table, new.written):
            return number
    batch.mentions.append(new)
    return len(batch.mentions) - 1
