"""A project's recordings, spectrograms and examples, as the stages that make labels read them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from callbox.audio.recording import Recording, open_recordings
from callbox.core.geometry import EDGES
from callbox.core.image import Image
from callbox.core.parquet import read_table
from callbox.core.paths import EXAMPLES_FILE, RECORDINGS, SPECTROGRAMS, TABLES
from callbox.datasets.settings import Dataset
from callbox.spectrograms.from_audio import Decoded
from callbox.spectrograms.read import INDEX, Frames, Source


@dataclass(frozen=True)
class Store:
    datasets: Mapping[str, Dataset]
    image: Image
    """Of the stored spectrograms."""
    root: Path = Path()

    def open_recordings(self, dataset: str, names: Iterable[str]) -> list[Recording]:
        """Each on the channel that `ingest` chose."""
        listed = read_table(self.root / TABLES / dataset / "recordings.parquet")
        channels = dict(zip(listed["recording"], listed["channel"].tolist(), strict=True))
        opened = open_recordings({name: self.root / RECORDINGS / dataset / "audio" / name for name in names})
        return [
            one.on_channel(channels.get(name) or self.datasets[dataset].channel)
            for name, one in opened.items()
        ]

    def examples(self, dataset: str) -> pd.DataFrame:
        path = self.root / TABLES / dataset / EXAMPLES_FILE
        return read_table(path) if path.exists() else pd.DataFrame(columns=["recording", *EDGES, "label"])

    def call_length_s(self, dataset: str) -> float | None:
        return self.datasets[dataset].call_length_s if dataset in self.datasets else None

    def frames(self, table: pd.DataFrame, image: Image) -> Source:
        """Of a table with dataset, recording, row and frames. For another image they come from the audio."""
        if image == self.image:
            return Frames(table, self.root / SPECTROGRAMS)
        names = table["dataset"] + "/" + table["recording"]
        recordings: dict[str, Recording] = {}
        first_rows: dict[str, int] = {}
        for dataset in table["dataset"].unique():
            index = read_table(self.root / SPECTROGRAMS / dataset / INDEX)
            index = index[(dataset + "/" + index["recording"]).isin(names)]
            keys = dataset + "/" + index["recording"]
            recordings.update(zip(keys, self.open_recordings(dataset, index["recording"]), strict=True))
            first_rows.update(zip(keys, index["row"], strict=True))
        own = table.assign(recording=names, row=table["row"] - names.map(first_rows))
        return Decoded(own, recordings, image)
