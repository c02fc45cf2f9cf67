"""Frames straight from the audio, for work outside a project."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.image import Image, frame_count
from callbox.spectrograms.compute import block_edges, spectrogram_blocks


@dataclass(frozen=True)
class Stretches:
    """Parts of one recording, in order. Only their minutes are decoded: the noise floor needs them whole."""

    recording: Recording
    image: Image
    first: np.ndarray
    stop: np.ndarray

    def read(self, threads: int) -> Iterator[np.ndarray]:
        edges = block_edges(int(frame_count(self.recording.duration_s)))
        first_block, last_block = (
            edges.searchsorted(self.first, "right") - 1,
            edges.searchsorted(self.stop) - 1,
        )
        wanted = np.union1d(first_block, last_block).tolist()
        blocks = zip(wanted, spectrogram_blocks(self.recording, self.image, threads, wanted), strict=True)
        held: dict[int, np.ndarray] = {}
        for a, b, i, j in zip(self.first, self.stop, first_block, last_block, strict=True):
            held = {block: levels for block, levels in held.items() if block >= i}
            while j not in held:
                held.update([next(blocks)])
            yield np.concatenate([held[k][max(a - edges[k], 0) : b - edges[k]] for k in range(i, j + 1)])


class Decoded:
    """A `read.Source` for a table with recording, row (counted from its start) and frames."""

    def __init__(self, table: pd.DataFrame, recordings: Mapping[str, Recording], image: Image):
        self.names, self.recordings, self.image = table["recording"].tolist(), recordings, image
        self.first, self.stop = table["row"].to_numpy(), (table["row"] + table["frames"]).to_numpy()

    def part(self, first: int, stop: int) -> Stretches:
        recording = self.recordings[self.names[first]].anywhere()
        return Stretches(recording, self.image, self.first[first:stop], self.stop[first:stop])
