"""One recording as a stream of 32 kHz mono samples, and what is wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import soxr

from callbox.audio import sndfile
from callbox.audio.framing import Piece
from callbox.audio.mixing import Mixer, as_float
from callbox.core.errors import CallboxError
from callbox.core.files import as_text
from callbox.core.image import SAMPLE_RATE_HZ

UNEXPANDED = (
    "it is a triggered AudioMoth recording that is not expanded, so its times are an editor's and no "
    "clock's. For real times, expand it with the AudioMoth Configuration App"
)


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: int
    samples: int
    channels: int = 1
    channel: int | None = None
    """Counted from 1. None mixes all channels."""
    decoder: Literal["sndfile", "mp3", "ffmpeg", "understated_wav"] = "sndfile"
    pieces: tuple[Piece, ...] = ()
    cut: bool = False
    """Its end is missing, and `samples` counts what is there."""
    unexpanded: bool = False
    """It leaves out quiet stretches, so that its times give no time of day."""
    holes: set[tuple[int, int]] = field(default_factory=set, compare=False)
    """The first and stop sample of each stretch that cannot be decoded. Streaming finds more."""

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def damaged_s(self) -> np.ndarray:
        """The start and end of the damaged stretches that are known so far, in order and apart."""
        merged: list[list[int]] = []
        for first, stop in sorted(self.holes):
            if merged and first <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], stop)
            else:
                merged.append([first, stop])
        return np.reshape(merged, (-1, 2)) / self.rate_hz

    def read_s(self) -> float:
        """Where the sound that can be decoded ends."""
        damaged = self.damaged_s()
        return (
            float(damaged[-1, 0]) if len(damaged) and damaged[-1, 1] >= self.duration_s else self.duration_s
        )

    def damage(self) -> str:
        """In words, or nothing if all that was streamed is sound."""
        read_s, damaged = self.read_s(), self.damaged_s()
        inside = damaged[damaged[:, 0] < read_s]
        words = [f"it is cut after {read_s:.1f} s"] if self.cut or read_s < self.duration_s else []
        if len(inside):
            words.append(
                f"damaged stretches: {len(inside):,}, of {np.diff(inside).sum():.2f} s in all, "
                f"the first at {inside[0, 0]:.1f} s"
            )
        return "; ".join(words)

    def remarks(self) -> str:
        """All that a user should be told of it, with its path, or nothing."""
        words = "; ".join(filter(None, [self.damage(), UNEXPANDED * self.unexpanded]))
        return words and as_text(f"{self.path}: {words}")

    def anywhere(self) -> Recording:
        """As a process in another folder finds it."""
        return replace(self, path=self.path.absolute())

    def on_channel(self, channel: int | None) -> Recording:
        if channel is not None and not 1 <= channel <= self.channels:
            raise CallboxError(
                f"{self.path}: it has no channel {channel}, only {self.channels} (counted from 1)"
            )
        return replace(self, channel=channel)

    def stream(self, start_s: int = 0) -> Iterator[np.ndarray]:
        """Mono float32 at 32 kHz, from a whole second (where both rates have a sample) to the end.

        The scale is free: the spectrogram is relative to the noise floor. A damaged stretch is zeros.
        """
        position = start_s * self.rate_hz
        resampler = None
        if self.rate_hz != SAMPLE_RATE_HZ:
            resampler = soxr.ResampleStream(self.rate_hz, SAMPLE_RATE_HZ, 1)
        for mono in self.mono(position):
            position += len(mono)
            yield resampler.resample_chunk(mono, last=position == self.samples) if resampler else mono

    def mono(self, position: int) -> Iterator[np.ndarray]:
        """Blocks of float32 at the file's own rate, from a sample to the end. A mix is a sum."""
        mixer = Mixer(self.channels) if self.channels > 1 and not self.channel else None
        for first, block in self._blocks(position):
            yield from self._hole(position, first)
            position = first + len(block)
            if not mixer:
                block = block[:, (self.channel or 1) - 1]
            if block.dtype != np.int16 and not np.isfinite(block).all():
                bad = np.flatnonzero(~np.isfinite(block.reshape(len(block), -1)).all(axis=1))
                self.holes.add((first + int(bad[0]), first + int(bad[-1]) + 1))
                block = np.nan_to_num(block, posinf=0, neginf=0)
            yield mixer.mix(block) if mixer else np.ascontiguousarray(as_float(block))
        yield from self._hole(position, self.samples)

    def _hole(self, first: int, stop: int) -> Iterator[np.ndarray]:
        if first < stop:
            self.holes.add((first, stop))
        for at in range(first, stop, sndfile.READ_VALUES):
            yield np.zeros(min(sndfile.READ_VALUES, stop - at), np.float32)

    def _blocks(self, position: int) -> Iterator[tuple[int, np.ndarray]]:
        """Where libsndfile meets damage, FFmpeg goes on: it finds the next frame and knows its time."""
        if self.decoder in ("sndfile", "mp3"):
            for block in sndfile.blocks(self.path, self.decoder == "mp3", position, self.samples):
                yield position, block
                position += len(block)
        if position >= self.samples:
            return
        from callbox.audio.ffmpeg import Decoder

        try:
            for first, block in Decoder(self.path, self.pieces, self.decoder == "understated_wav").blocks():
                if len(block := block[max(position - first, 0) : max(self.samples - first, 0)]):
                    yield max(first, position), block
        except OSError as error:
            raise CallboxError(f"{self.path}: {error.strerror}") from None
