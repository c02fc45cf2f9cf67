"""Writing a dataset's spectrograms: one memory-mapped file of frames, and an index of its recordings."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from callbox.audio import Recording
from callbox.errors import CallboxError, raise_problems
from callbox.files import replacing
from callbox.frames import FRAMES, INDEX
from callbox.image import Image, frame_count
from callbox.parallel import cores, ordered_map, threads_each
from callbox.spectrogram import spectrogram_blocks
from callbox.tables import write_table


def write_store(recordings: Mapping[str, Recording], image: Image, folder: Path) -> pd.DataFrame:
    """Write the frames and return the index: recording, row (its first), frames and fingerprint.

    The fingerprint is a hash of the frames, or empty for digital silence. Equal sound gives an equal
    one whatever the file's name, tags or lossless format.
    """
    counts = frame_count(np.array([recording.duration_s for recording in recordings.values()]))
    rows = np.cumsum(counts) - counts
    problems = []
    with replacing(folder / FRAMES) as partial:
        shape = (int(counts.sum()), image.bands)
        header_bytes = np.lib.format.open_memmap(partial, "w+", np.uint8, shape).offset

        def write(job: tuple[Recording, int]) -> str:
            digest, sounding = hashlib.blake2b(digest_size=12), False
            # Plain writes: the pages of a written memory map would count as this process's memory.
            with partial.open("r+b") as file:
                file.seek(header_bytes + job[1] * image.bands)
                try:
                    for block in spectrogram_blocks(job[0], image, threads_each(len(recordings))):
                        file.write(block.data)
                        digest.update(block.data)
                        sounding = sounding or bool(block.any())
                except CallboxError as error:
                    problems.append(str(error))
            return digest.hexdigest() if sounding else ""

        written = ordered_map(write, zip(recordings.values(), rows.tolist(), strict=True), cores())
        fingerprints = list(tqdm(written, folder.name, len(recordings), unit="recording", disable=None))
        raise_problems("Some recordings cannot be read", sorted(problems))
    index = pd.DataFrame(
        {"recording": list(recordings), "row": rows, "frames": counts, "fingerprint": fingerprints}
    )
    write_table(index, folder / INDEX)
    return index
