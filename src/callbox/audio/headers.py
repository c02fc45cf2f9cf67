"""What libsndfile does not tell: whether a header is right about its file."""

import io
import re
import struct
from pathlib import Path

UNKNOWN_SIZE = 0xFFFFFFFF
# Recorders pad a file up to a whole cluster of their card.
MAX_PADDING_BYTES = 2**16


def wav_damage(path: Path) -> str | None:
    """Why a WAV file would be read short, if it would."""
    size = path.stat().st_size
    with path.open("rb") as file:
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
            return None
        if length == UNKNOWN_SIZE:  # RF64, or written to a pipe
            length = size - body if long_size is None else long_size
        after = size - body - length
        if after < 0:
            return f"it is cut: {size - body:,} of its {length:,} bytes of sound are there"
        file.seek(body + length)
        rest = file.read(MAX_PADDING_BYTES + 1)
    is_metadata = re.match(rb"\0?(ID3|TAG|APETAG|[ -~]{4}..\0\0)", rest, re.DOTALL)
    is_padding = after < 16 or (length > 0 and after <= MAX_PADDING_BYTES and not rest.strip(b"\0"))
    if is_metadata or is_padding:
        return None
    return (
        f"its header counts {length:,} of {size - body:,} bytes of sound, as when a recorder loses power. "
        "Repair it, for example with `sox --ignore-length IN.wav OUT.wav`"
    )


def mp3_states_length(path: Path) -> bool:
    """Without a Xing or Info frame, libsndfile guesses an MP3's length and stops reading there."""
    with path.open("rb") as file:
        tag = file.read(10)
        tag_bytes = sum(byte << shift for byte, shift in zip(tag[6:], (21, 14, 7, 0), strict=False))
        file.seek(10 + tag_bytes if tag.startswith(b"ID3") else 0)
        return re.search(b"Xing|Info", file.read(2048)) is not None


class Overstated(io.FileIO):
    """A file that claims to be so long that the guess lies past its end, whatever the bit rates."""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = super().seek(offset, whence)
        return super().seek(position * 64) if (offset, whence) == (0, io.SEEK_END) else position
