"""Compute one dataset's spectrograms."""

from callbox.audio.recording import open_recordings
from callbox.core.parquet import read_table
from callbox.core.paths import RECORDINGS, SPECTROGRAMS, TABLES
from callbox.project.params import Params
from callbox.spectrograms.write import write_store


def run(params: Params, name: str) -> None:
    table = read_table(TABLES / name / "recordings.parquet")
    paths = {recording: RECORDINGS / name / "audio" / recording for recording in table["recording"]}
    opened = open_recordings(paths)
    channels = zip(table["recording"], table["channel"].tolist(), strict=True)
    recordings = {recording: opened[recording].on_channel(channel or None) for recording, channel in channels}
    write_store(recordings, params.spectrogram, SPECTROGRAMS / name)
