"""What libsndfile does not tell of a WAV file: whether its header is right, and whether it skips time."""

import re
import struct
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

UNKNOWN_SIZE = 0xFFFFFFFF
# What programs that write to a pipe state in place of a size.
PLACEHOLDERS = (UNKNOWN_SIZE, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)
# Recorders pad a file up to a whole cluster of their card.
MAX_PADDING_BYTES = 2**16
MARKER_SAMPLES, MARKER_BITS = 256, 32


def wav_size(file: BinaryIO, size: int) -> Literal["right", "cut", "understated"]:
    """How the header counts the sound. A recorder that loses power leaves it understated."""
    file.seek(0)
    order = ">" if file.read(12)[:4] == b"RIFX" else "<"
    long_size = None
    while len(header := file.read(8)) == 8:
        name, length = struct.unpack(order + "4sI", header)
        body = file.tell()
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            break
        file.seek(body + length + length % 2)
    else:
        return "right"
    if length == UNKNOWN_SIZE and long_size is not None:
        length = long_size
    after = size - body - length
    if after < 0:
        # Some recorders count the header as sound.
        return "right" if -after <= body or length in PLACEHOLDERS else "cut"
    file.seek(body + length)
    rest = file.read(MAX_PADDING_BYTES + 1)
    is_padding = after < 16 or (length > 0 and after <= MAX_PADDING_BYTES and not rest.strip(b"\0"))
    is_metadata = any(_is_metadata(rest[pad:], after - pad, order) for pad in (0, 1))
    return "right" if is_padding or is_metadata else "understated"


def _is_metadata(start: bytes, room: int, order: str) -> bool:
    if start.startswith((b"ID3", b"TAG", b"APETAG")):
        return True
    is_chunk = re.match(rb"[\w ]{4}....", start, re.DOTALL)
    return bool(is_chunk) and struct.unpack(order + "I", start[4:8])[0] <= max(room, MAX_PADDING_BYTES)


def skips_time(path: Path, head: bytes) -> bool:
    """Whether this is a triggered AudioMoth recording, which holds a marker for each stretch it left out.

    A marker is a block of 512 bytes: the length in 32 samples of 1 or -1, and then zeros.
    """
    if not path.stem.endswith("T") and not re.search(rb"AudioMoth.*(threshold|trigger)", head):
        return False
    with path.open("rb") as file:
        while data := file.read(2**20):
            samples = np.frombuffer(data, "<i2", len(data) // (2 * MARKER_SAMPLES) * MARKER_SAMPLES)
            blocks = samples.reshape(-1, MARKER_SAMPLES)
            blocks = blocks[(np.abs(blocks[:, :MARKER_BITS]) == 1).all(axis=1)]
            if not blocks[:, MARKER_BITS:].any(axis=1).all():
                return True
    return False
