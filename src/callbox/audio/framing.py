"""The frames of an MP3 and the pages of an Ogg file, which show joins, holes and cuts without decoding.

libsndfile stops at a join, and both decoders close a hole in an MP3, so that all that follows comes early.
"""

import re
import zlib
from dataclasses import dataclass, field
from itertools import pairwise
from mmap import mmap
from typing import NamedTuple

_RATES_HZ = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_KBITS_MPEG1 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KBITS_MPEG2 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
# For each sample rate, the length in bytes of a layer III frame by its first three bytes.
_FRAME_BYTES = {
    rate_hz: {
        bytes([0xFF, 0xE2 | version << 3 | unchecked, bits << 4 | number << 2 | low]): (
            (144 if version == 3 else 72) * 1000 * kbits // rate_hz + (low >> 1)
        )
        for bits, kbits in enumerate(_KBITS_MPEG1 if version == 3 else _KBITS_MPEG2, 1)
        for unchecked in (0, 1)
        for low in range(4)
    }
    for version, rates_hz in _RATES_HZ.items()
    for number, rate_hz in enumerate(rates_hz)
}
_RATE_HZ = {header: rate_hz for rate_hz, lengths in _FRAME_BYTES.items() for header in lengths}
_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]|ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
_LENGTH_FRAME = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](....)", re.DOTALL)
_SURE_FRAMES = 3  # in a row, which other bytes do not give by chance
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Piece(NamedTuple):
    """Ranges of bytes that decode as one file, and the time that is lost before them."""

    ranges: tuple[tuple[int, int], ...]
    lost_s: float = 0


class Framing(NamedTuple):
    pieces: tuple[Piece, ...]
    plain: bool
    """One sound stream, which libsndfile reads right."""
    cut: bool
    samples: int | None = None
    """Of a plain MP3 that states no length, at which libsndfile can only guess."""


class _Run(NamedTuple):
    """MP3 frames that follow each other."""

    first: int
    stop: int
    frames: int
    rate_hz: int


@dataclass
class _Part:
    """One of the files that an MP3 was joined from."""

    stated_frames: int | None
    runs: list[_Run] = field(default_factory=list)


def mp3_framing(data: mmap) -> Framing | None:
    """None if this is no MP3."""
    parts: list[_Part] = []
    for run in _runs(data):
        stated = _LENGTH_FRAME.search(data[run.first : run.first + 50])
        before = parts[-1].runs[-1] if parts else None
        if stated or not before or before.rate_hz != run.rate_hz or _is_tag(data, before.stop):
            parts.append(_Part(int.from_bytes(stated[1]) + 1 if stated else None))
        parts[-1].runs.append(run)
    if not parts:
        return None
    pieces, cut, rate_hz = list[Piece](), False, 0
    for part in parts:
        losses, is_cut = _lost_frames(part, len(data))
        cut |= is_cut
        for run, lost in zip(part.runs, losses, strict=True):
            if lost or run.rate_hz != rate_hz:
                pieces.append(Piece((), lost * _frame_samples(run.rate_hz) / run.rate_hz))
            pieces[-1] = pieces[-1]._replace(ranges=(*pieces[-1].ranges, (run.first, run.stop)))
            rate_hz = run.rate_hz
    (run, *others), stated_frames = parts[0].runs, parts[0].stated_frames
    plain = len(parts) == 1 and not others and stated_frames in (None, run.frames, run.frames + 1)
    samples = run.frames * _frame_samples(run.rate_hz) if plain and stated_frames is None else None
    return Framing(tuple(pieces), plain, cut, samples)


def _frame_samples(rate_hz: int) -> int:
    return 1152 if rate_hz >= 32000 else 576


def _is_tag(data: mmap, at: int) -> bool:
    return data[at : at + 6].startswith((b"ID3", b"TAG", b"APETAG", b"LYRICS"))


def _runs(data: mmap) -> list[_Run]:
    runs, at, size = [], 0, len(data)
    while found := _SYNC.search(data, at):
        at = first = found.start()
        if found[0].startswith(b"ID3"):
            at += 10 + sum(byte << shift for byte, shift in zip(found[0][6:], (21, 14, 7, 0), strict=True))
            continue
        rate_hz, frames = _RATE_HZ.get(data[at : at + 3], 0), 0
        length_of = _FRAME_BYTES.get(rate_hz, {}).get
        # A run ends where its length frame says, since the next file may follow at once.
        stated = _LENGTH_FRAME.search(data[at : at + 50])
        last = int.from_bytes(stated[1]) + 1 if stated else 0
        while (length := length_of(data[at : at + 3])) and at + length <= size:
            at += length
            frames += 1
            if frames == last:
                break
        if frames >= _SURE_FRAMES:
            runs.append(_Run(first, at, frames, rate_hz))
        else:
            at = first + 1
    return runs


def _lost_frames(part: _Part, size: int) -> tuple[list[int], bool]:
    """The frames that are lost before each run, and whether the part's end is missing."""
    runs = part.runs
    found = sum(run.frames for run in runs)
    frame_bytes = sum(run.stop - run.first for run in runs) / found
    holes = [run.first - before.stop for before, run in pairwise(runs)]
    lost = [hole / frame_bytes for hole in holes]
    # Encoders differ in whether they count the length frame itself.
    missing = (part.stated_frames or 0) - found
    ends_in_a_frame = size - runs[-1].stop not in (0, 128)  # the latter is a tag
    cut = missing > 1 and (not holes or (ends_in_a_frame and missing > 2 * sum(lost) + 2))
    if part.stated_frames and holes and not cut:
        lost = [max(missing, 0) * hole / max(sum(holes), 1) for hole in holes]
    return [0, *map(round, lost)], cut


def ogg_framing(data: mmap) -> Framing:
    """A piece for each link of a chain. Within one, the pages' own times show what is lost."""
    starts, plain, at, flags, expected = [0], True, 0, 0, 0
    while (at := data.find(b"OggS", at)) >= 0:
        body = at + 27 + sum(data[at + 26 : at + 27])
        page = data[at : body + sum(data[at + 27 : body])]
        if len(page) < 27 or not _has_right_checksum(page):
            at += 4
            continue
        began, flags, number = flags & 2, page[5], int.from_bytes(page[18:22], "little")
        if flags & 2 and at and not began:
            starts.append(at)
        plain &= number == expected
        at, expected = at + len(page), number + 1
    cut = not flags & 4
    pieces = tuple(Piece((span,)) for span in zip(starts, [*starts[1:], len(data)], strict=True))
    return Framing(pieces, plain and not cut and len(pieces) == 1, cut)


def _has_right_checksum(page: bytes) -> bool:
    """Ogg's CRC is zlib's with the bits in the other order, and without its inversions."""
    mirrored = page.translate(_REVERSED_BITS)
    crc = zlib.crc32(mirrored[:22] + bytes(4) + mirrored[26:], 0xFFFFFFFF) ^ 0xFFFFFFFF
    return crc.to_bytes(4) == mirrored[22:26]
