"""Compute one dataset's spectrograms."""

from callbox.audio import open_recordings
from callbox.layout import RECORDINGS, SPECTROGRAMS, TABLES
from callbox.params import Params
from callbox.store import write_store
from callbox.tables import read_table


def run(params: Params, name: str) -> None:
    table = read_table(TABLES / name / "recordings.parquet")
    paths = {recording: RECORDINGS / name / "audio" / recording for recording in table["recording"]}
    write_store(
        open_recordings(paths, int(table["channel"].iloc[0]) or None), params.spectrogram, SPECTROGRAMS / name
    )
