"""Writing a dataset's spectrograms: one memory-mapped file of frames, and an index of its recordings."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.cluster import Worker, spread
from callbox.core.errors import CallboxError, raise_problems
from callbox.core.files import replacing, require_space
from callbox.core.image import Image, frame_count
from callbox.core.parquet import write_table
from callbox.spectrograms.compute import spectrogram_blocks
from callbox.spectrograms.read import DAMAGED, FRAMES, INDEX


@dataclass(frozen=True)
class NewFrames:
    """A file of frames, of which any thread or machine may write its own rows."""

    path: Path
    header_bytes: int
    image: Image

    def write(self, row: int, blocks: Iterable[np.ndarray]) -> str:
        """Return a hash of the frames, or nothing for digital silence."""
        digest, sounding = hashlib.blake2b(digest_size=12), False
        # Plain writes: a written memory map counts as this process's memory, and crashes on a full disk.
        with self.path.open("r+b") as file:
            file.seek(self.header_bytes + row * self.image.bands)
            for block in blocks:
                file.write(block.data)
                digest.update(block.data)
                sounding = sounding or bool(block.any())
        return digest.hexdigest() if sounding else ""


@contextmanager
def new_frames(folder: Path, frames: int, image: Image) -> Iterator[NewFrames]:
    require_space(folder, frames * image.bands, "Storing the spectrograms")
    with replacing(folder / FRAMES) as path:
        header_bytes = np.lib.format.open_memmap(path, "w+", np.uint8, (frames, image.bands)).offset
        yield NewFrames(path.absolute(), header_bytes, image)


def write_store(recordings: Mapping[str, Recording], image: Image, folder: Path) -> pd.DataFrame:
    """Write the frames and return the index: recording, row (its first), frames and fingerprint.

    Equal sound gives an equal fingerprint whatever the file's name, tags or lossless format.
    """
    counts = frame_count(np.array([recording.duration_s for recording in recordings.values()]))
    rows = np.cumsum(counts) - counts
    jobs = [(one.anywhere(), row) for one, row in zip(recordings.values(), rows.tolist(), strict=True)]
    with new_frames(folder, int(counts.sum()), image) as store:
        written = dict(spread(partial(_write, store), jobs, counts.tolist(), folder.name))
        problems = sorted(one.problem for one in written.values() if one.problem)
        raise_problems("Some recordings cannot be read", problems)
    fingerprints = [written[k].fingerprint for k in range(len(jobs))]
    damaged = [(name, *times) for k, name in enumerate(recordings) for times in written[k].damaged_s]
    if damaged:
        write_table(pd.DataFrame(damaged, columns=["recording", "start_s", "end_s"]), folder / DAMAGED)
    else:
        (folder / DAMAGED).unlink(missing_ok=True)
    index = pd.DataFrame(
        {"recording": list(recordings), "row": rows, "frames": counts, "fingerprint": fingerprints}
    )
    write_table(index, folder / INDEX)
    return index


class _Written(NamedTuple):
    fingerprint: str
    damaged_s: list[list[float]]
    problem: str = ""


def _write(store: NewFrames, job: tuple[Recording, int], worker: Worker) -> _Written:
    recording, row = job
    blocks = spectrogram_blocks(recording, store.image, worker.threads)
    try:
        fingerprint = store.write(row, worker.counting(blocks, int(frame_count(recording.duration_s))))
    except CallboxError as error:
        return _Written("", [], str(error))
    return _Written(fingerprint, recording.damaged_s().tolist())
