"""One sound file for each call, in a folder for each label."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from tqdm import tqdm

from callbox.annotations.own_columns import free_name
from callbox.annotations.types import FILE_START, ORIGIN_COLUMNS
from callbox.audio.recording import Recording
from callbox.commands.export.names import INDEX, file_name, folder_names, write_index
from callbox.core.files import require_space, write_bytes

SEEK_S = 30  # a longer gap between two calls is skipped, where the format allows it
PAGE_COLUMNS = ["box", "revision"]  # the review page's bookkeeping

# The calls, and for each the position of its sound among the recordings.
Heard = tuple[pd.DataFrame, np.ndarray, list[Recording]]


def sound_files(calls: pd.DataFrame) -> pd.Series:
    """LABEL/RECORDING_START.wav, with the start in milliseconds."""
    stems = calls["recording"].map({name: file_name(Path(name).stem) for name in calls["recording"].unique()})
    starts_ms = (calls["start_s"] * 1000).round().astype(int).astype("str").str.zfill(8)
    names = calls["label"].map(folder_names(calls["label"])) + "/" + stems + "_" + starts_ms
    turn = names.groupby(names.str.normalize("NFC").str.casefold()).cumcount()
    return names + ("~" + (turn + 1).astype("str")).where(turn > 0, "") + ".wav"


def write_sounds(
    calls: pd.DataFrame, track: np.ndarray, recordings: list[Recording], pad_s: float, folder: Path
) -> None:
    """Mono WAV files at each recording's own rate and level, and their index."""
    files = sound_files(calls)
    times_s = calls[["start_s", "end_s"]].to_numpy(float) + np.array([-pad_s, pad_s])
    rates_hz, lengths = np.array([[one.rate_hz, one.samples] for one in recordings])[track].T
    first = np.clip((times_s[:, 0] * rates_hz).round(), 0, lengths - 1).astype(int)
    stop = np.clip((times_s[:, 1] * rates_hz).round(), first + 1, lengths).astype(int)
    require_space(folder, 3 * int((stop - first).sum()), "The export")
    with tqdm(desc="export", total=len(calls), unit="call", disable=None) as progress:
        for number, rows in calls.groupby(track).indices.items():
            recording, rows = recordings[int(str(number))], np.asarray(rows)[np.argsort(first[rows])]
            for row, samples in zip(rows, _stretches(recording, first[rows], stop[rows]), strict=True):
                write_bytes(_wav(samples, recording), folder / files[row])
                progress.update()
    index = calls.drop(columns=[*ORIGIN_COLUMNS, FILE_START], errors="ignore")
    if set(PAGE_COLUMNS) <= set(index):
        index = index.drop(columns=PAGE_COLUMNS)
    index = index.rename(columns={"file": free_name("file", index.columns)})
    index.insert(0, "file", files)
    write_index(index, folder / INDEX)


def _stretches(recording: Recording, firsts: np.ndarray, stops: np.ndarray) -> Iterator[np.ndarray]:
    """The samples of each stretch, in one pass. They are sorted by their starts, and may overlap."""
    can_seek = recording.decoder in ("sndfile", "mp3")
    stream, held, end = None, np.empty(0, np.float32), 0
    for first, stop in zip(firsts.tolist(), stops.tolist(), strict=True):
        if stream is None or (can_seek and first > end + SEEK_S * recording.rate_hz):
            end = max(first - recording.rate_hz, 0)  # a second for an MP3's decoder to settle
            stream, held = recording.mono(end), held[:0]
        parts = [held]
        while end < stop:
            part = next(stream)
            end += len(part)
            parts = [*parts, part] if end > first else []
        held = np.concatenate(parts) if parts[1:] else parts[0]
        held = held[len(held) - (end - first) :]
        yield held[: stop - first]


def _wav(samples: np.ndarray, recording: Recording) -> bytes:
    """With 16 bits where those lose nothing."""
    samples = samples / (1 if recording.channel else recording.channels)  # a mix is a sum
    samples = samples / max(np.abs(samples).max(), 1)
    steps, out = samples * 2**15, io.BytesIO()
    if (steps == steps.round()).all() and steps.max() < 2**15:
        soundfile.write(out, steps.astype(np.int16), recording.rate_hz, format="WAV")
    else:
        soundfile.write(out, samples, recording.rate_hz, "PCM_24", format="WAV")
    return out.getvalue()
