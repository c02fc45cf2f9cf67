"""Reading stored spectrograms."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

FRAMES = "frames.npy"
INDEX = "index.parquet"
DAMAGED = "damaged.parquet"  # recording, start_s and end_s. Without any there is no file


class Part(Protocol):
    """Some stretches of one recording. A part pickles, and holds no frames until it is read."""

    def read(self, threads: int) -> Iterator[np.ndarray]:
        """The frames of each stretch in turn."""


class Source(Protocol):
    """The frames of a table's rows."""

    def part(self, first: int, stop: int) -> Part:
        """The rows from `first` up to `stop`, which are of one recording."""


class Frames:
    """The frames of each row of a table with dataset, row and frames: of clips, or of whole recordings."""

    def __init__(self, table: pd.DataFrame, folder: Path):
        self.dataset, names = pd.factorize(table["dataset"])
        self.paths = [folder.absolute() / name / FRAMES for name in names]
        self.row, self.count = table["row"].to_numpy(), table["frames"].to_numpy()
        self.maps: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, position: int) -> np.ndarray:
        dataset, row = self.dataset[position], self.row[position]
        if dataset not in self.maps:
            self.maps[dataset] = np.asarray(np.load(self.paths[dataset], mmap_mode="r"))
        return self.maps[dataset][row : row + self.count[position]]

    def read(self, threads: int) -> Iterator[np.ndarray]:
        return (self[position] for position in range(len(self)))

    def part(self, first: int, stop: int) -> Frames:
        part, rows = copy.copy(self), slice(first, stop)
        part.dataset, part.row, part.count = self.dataset[rows], self.row[rows], self.count[rows]
        return part

    def __getstate__(self) -> dict[str, object]:
        """Another process maps the files itself. Pickling a map would copy all of it."""
        return {**vars(self), "maps": {}}
