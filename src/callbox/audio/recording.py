"""Opening a recording: which decoder reads it whole, and how long it is."""

import mmap
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import soundfile

from callbox.audio import sndfile
from callbox.audio.framing import Framing, mp3_framing, ogg_framing
from callbox.audio.headers import skips_time, wav_size
from callbox.audio.stream import Recording
from callbox.core.errors import CallboxError, raise_problems

MIN_RATE_HZ, MAX_RATE_HZ = 4_000, 1_000_000
# How libsndfile logs a cut AIFF, Wave64, CAF or AU file, which it then reads short.
CUT_IN_LOG = re.compile(r"(SSND|riff|data|Data Size) *: \d+ \(should be")
WAV = (b"RIFF", b"RIFX", b"RF64")


def open_recording(path: Path, channel: int | None = None) -> Recording:
    """Refuse a file of which nothing can be read. Any other says itself what it lacks."""
    try:
        with path.open("rb") as file:
            recording = _opened(path, file)
    except OSError as error:
        raise CallboxError(f"{path}: {error.strerror}") from None
    if not MIN_RATE_HZ <= recording.rate_hz <= MAX_RATE_HZ:
        raise CallboxError(
            f"{path}: its rate of {recording.rate_hz:,} Hz is outside {MIN_RATE_HZ:,} to {MAX_RATE_HZ:,} Hz"
        )
    return recording if channel is None else recording.on_channel(channel)


def _opened(path: Path, file: BinaryIO) -> Recording:
    if not (head := file.read(1024)):
        raise CallboxError(f"{path}: the file is empty")
    is_wav = head.startswith(WAV)
    size = wav_size(file, file.seek(0, 2)) if is_wav else "right"
    # A tag or junk may come before an MP3's first frame, and a tag before FLAC's or AAC's.
    is_other = head.startswith((*WAV, b"fLaC", b"OggS", b"FORM")) or head[4:8] == b"ftyp"
    may_be_mp3 = head.startswith((b"ID3", b"\xff")) or (path.suffix.lower() == ".mp3" and not is_other)
    framing = None
    if may_be_mp3 or head.startswith(b"OggS"):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            framing = mp3_framing(data) if may_be_mp3 else ogg_framing(data)
    recording = None
    if size != "understated" and (framing is None or framing.plain):
        recording = _by_header(path, may_be_mp3 or path.suffix.lower() == ".mp3", is_wav)
    if recording and framing and framing.samples:
        # libsndfile stops at its guess.
        recording = (
            replace(recording, samples=framing.samples) if framing.samples <= recording.samples else None
        )
    recording = recording or _by_decoding(path, framing, size == "understated")
    unexpanded = is_wav and skips_time(path, head)
    if unexpanded or size == "cut":
        return replace(recording, cut=size == "cut", unexpanded=unexpanded)
    return recording


def _by_header(path: Path, is_mp3: bool, is_wav: bool) -> Recording | None:
    try:
        with sndfile.opened(path, is_mp3) as file:
            if not 0 < file.frames < 2**62:
                return None
            cut = not is_wav and bool(CUT_IN_LOG.search(file.extra_info))
            return Recording(
                path,
                file.samplerate,
                file.frames,
                file.channels,
                None,
                "mp3" if is_mp3 else "sndfile",
                cut=cut,
            )
    except soundfile.LibsndfileError:
        return None


def _by_decoding(path: Path, framing: Framing | None, understated: bool) -> Recording:
    from callbox.audio.ffmpeg import Decoder

    pieces = framing.pieces if framing else ()
    decoder, holes, samples, channels = Decoder(path, pieces, understated), set(), 0, 0
    for first, block in decoder.blocks():
        if first > samples:
            holes.add((samples, first))
        samples, channels = first + len(block), block.shape[1]
    if not samples:
        raise CallboxError(f"{path}: it holds no sound, is damaged throughout, or is in an unknown format")
    return Recording(
        path,
        decoder.rate_hz,
        samples,
        channels,
        decoder="understated_wav" if understated else "ffmpeg",
        pieces=pieces,
        cut=decoder.cut or bool(framing and framing.cut),
        holes=holes,
    )


def open_recordings(paths: Mapping[str, Path], channel: int | None = None) -> dict[str, Recording]:
    """Open all, or name every one that is bad."""
    return Unopened(paths).open_all(paths, channel)


class Unopened(Mapping[str, Recording]):
    """Recordings by name, each opened when it is first asked for."""

    def __init__(self, paths: Mapping[str, Path]):
        self.paths = paths
        self.opened: dict[str, Recording] = {}

    def __getitem__(self, name: str) -> Recording:
        if name not in self.opened:
            self.opened[name] = open_recording(self.paths[name])
        return self.opened[name]

    def open_all(self, names: Iterable[str], channel: int | None = None) -> dict[str, Recording]:
        recordings, problems = {}, []
        for name in names:
            try:
                recordings[name] = self[name] if channel is None else self[name].on_channel(channel)
            except CallboxError as error:
                problems.append(str(error))
        raise_problems("Some recordings cannot be read", problems)
        return recordings

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)
