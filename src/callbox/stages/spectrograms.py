"""Compute one dataset's spectrograms."""

from callbox.audio.recording import open_recordings
from callbox.core.parquet import read_table
from callbox.core.paths import RECORDINGS, SPECTROGRAMS, TABLES
from callbox.project.params import Params
from callbox.spectrograms.write import write_store


def run(params: Params, name: str) -> None:
    table = read_table(TABLES / name / "recordings.parquet")
    paths = {recording: RECORDINGS / name / "audio" / recording for recording in table["recording"]}
    write_store(
        open_recordings(paths, int(table["channel"].iloc[0]) or None), params.spectrogram, SPECTROGRAMS / name
    )
