"""Decoding through PyAV, for what libsndfile refuses or reads short. Importing this takes a while."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from callbox.audio.framing import Piece

# No playlists, which name other files and hosts.
OPTIONS = {"format_whitelist": "aac,aiff,amr,asf,caf,flac,matroska,mov,mp3,ogg,w64,wav,wv"}
STATES_ITS_LENGTH = ("flac", "mov", "wv")
# Timestamps are off by less than this many samples in sound files. A jump of over an hour is no time.
JITTER, MAX_JUMP_S = 1100, 3600
CUT_S = 0.2
BLOCK_SAMPLES = 2**17


class Decoder:
    """One pass over a file or its `pieces`. The rate and channels are those of the first frame."""

    def __init__(self, path: Path, pieces: Sequence[Piece] = (), ignore_length: bool = False):
        self.path, self.pieces = path, pieces
        self.options = OPTIONS | ({"ignore_length": "1"} if ignore_length else {})
        self.rate_hz, self.layout, self.position, self.cut = 0, "", 0, False

    def blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """The first sample of each block, and its values by channel. What cannot be decoded is in none."""
        held: list[np.ndarray] = []
        first = stop = 0
        for values in self._frames():
            if held and (self.position != stop or stop - first >= BLOCK_SAMPLES):
                yield first, np.concatenate(held, axis=1).T
                held = []
            if not held:
                first = self.position
            held.append(values)
            stop = self.position = self.position + values.shape[1]
        if held:
            yield first, np.concatenate(held, axis=1).T

    def _frames(self) -> Iterator[np.ndarray]:
        with self.path.open("rb") as file:
            if not self.pieces:
                yield from self._decode(file)
            for piece in self.pieces:
                self.position += round(piece.lost_s * self.rate_hz)
                content = io.BytesIO()
                for first, stop in piece.ranges:
                    file.seek(first)
                    content.write(file.read(stop - first))
                content.seek(0)
                yield from self._decode(content)

    def _decode(self, file: BinaryIO) -> Iterator[np.ndarray]:
        try:
            with av.open(file, "r", options=self.options) as container:
                if container.streams.audio:
                    yield from self._timed(container)
        except av.FFmpegError, OSError:
            self.cut = True

    def _timed(self, container: av.container.InputContainer) -> Iterator[np.ndarray]:
        """The frames' values, with `position` moved on over each hole."""
        stream, kind = container.streams.audio[0], container.format.name
        if kind == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        tick_s = float(stream.time_base or 0)
        origin = self.position if kind in ("flac", "ogg") else None  # where the timestamps are 0
        source, resampler, failed = None, None, False
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                failed = True
                continue
            for frame in frames:
                if not self.rate_hz:
                    self.rate_hz, self.layout = frame.sample_rate, frame.layout.name
                if frame.pts is not None:
                    stamp = round(frame.pts * tick_s * self.rate_hz)
                    if origin is None and failed:
                        origin = self.position - round((stream.start_time or 0) * tick_s * self.rate_hz)
                    jump = None if origin is None else origin + stamp - self.position
                    if jump is None or not -JITTER < jump < MAX_JUMP_S * self.rate_hz:
                        origin = self.position - stamp
                    elif failed or kind == "flac" or jump >= JITTER:
                        self.position += max(jump, 0)
                    failed = False
                elif failed and kind == "flac":
                    continue  # its place is not known
                shape = frame.format.name, frame.layout.name, frame.sample_rate
                if resampler is None or shape != source:
                    source, resampler = shape, av.AudioResampler("fltp", self.layout, self.rate_hz)
                yield from (converted.to_ndarray() for converted in resampler.resample(frame))
        if kind.startswith(STATES_ITS_LENGTH):
            stated_s = (stream.duration or 0) * tick_s
            self.cut |= failed or self.position < (stated_s - CUT_S) * self.rate_hz
