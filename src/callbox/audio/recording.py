"""One recording, checked when opened and decoded as a stream of 32 kHz mono samples."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from callbox.audio.headers import Overstated, mp3_states_length, wav_damage
from callbox.core.errors import CallboxError, raise_problems
from callbox.core.image import SAMPLE_RATE_HZ

MIN_RATE_HZ, MAX_RATE_HZ = 4_000, 1_000_000
READ_VALUES = 2**18
# How libsndfile logs a cut Ogg, AIFF or Wave64 file, which it then reads short.
CUT_IN_LOG = re.compile(r"lacks an end-of-stream bit|(SSND|riff) : \d+ \(should be")


class _Stream(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every read, which is slow and garbles MP3s at each seam.
        return False


@dataclass(frozen=True)
class Recording:
    path: Path
    rate_hz: int
    samples: int
    channel: int | None = None
    """Counted from 1. None mixes all channels."""
    length_guessed: bool = False

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def anywhere(self) -> "Recording":
        """As a process in another folder finds it."""
        return replace(self, path=self.path.absolute())

    def stream(self, start_s: int = 0) -> Iterator[np.ndarray]:
        """Mono float32 at 32 kHz, from a whole second (where both rates have a sample) to the end."""
        position = start_s * self.rate_hz
        resampler = None
        if self.rate_hz != SAMPLE_RATE_HZ:
            resampler = soxr.ResampleStream(self.rate_hz, SAMPLE_RATE_HZ, 1)
        with _opened(self.path, self.length_guessed) as file:
            if position:
                file.seek(position)
            while position < self.samples:
                block = _read(file, min(READ_VALUES // file.channels, self.samples - position))
                if not len(block):
                    read_s = position / self.rate_hz
                    raise CallboxError(
                        f"{self.path}: it is cut after {read_s:.1f} of {self.duration_s:.1f} s"
                    )
                position += len(block)
                mono = self._mono(block)
                if not np.isfinite(mono).all():
                    raise CallboxError(f"{self.path}: it holds samples that are not numbers")
                yield resampler.resample_chunk(mono, last=position == self.samples) if resampler else mono

    def _mono(self, block: np.ndarray) -> np.ndarray:
        """At any scale: the spectrogram is relative to the noise floor."""
        chosen = [block[:, self.channel - 1]] if self.channel else list(block.T)
        mono = chosen[0].astype(np.float32)
        for channel in chosen[1:]:
            mono += channel
        return mono * np.float32(2**-15) if block.dtype == np.int16 else mono


def _read(file: _Stream, samples: int) -> np.ndarray:
    return file.read(samples, dtype="int16" if file.subtype == "PCM_16" else "float32", always_2d=True)


@contextmanager
def _opened(path: Path, length_guessed: bool = False) -> Iterator[_Stream]:
    try:
        with ExitStack() as stack:
            name = os.fsencode(path) if os.name == "posix" else path  # which need not be valid UTF-8
            yield stack.enter_context(
                _Stream(stack.enter_context(Overstated(path)) if length_guessed else name)
            )
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".") or "decoding failed"
        raise CallboxError(f"{path}: it is damaged, cut, or not WAV, FLAC, MP3 or Ogg ({reason})") from None


def open_recording(path: Path, channel: int | None = None) -> Recording:
    """Read a recording's header, and refuse a file that would read short or as silence."""
    try:
        return _checked(path, channel)
    except OSError as error:
        raise CallboxError(f"{path}: {error.strerror}") from None


def _checked(path: Path, channel: int | None) -> Recording:
    if not path.stat().st_size:
        raise CallboxError(f"{path}: the file is empty")
    with _opened(path) as file:
        rate_hz, samples, kind = file.samplerate, file.frames, file.format
        problem = None
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            problem = f"its rate of {rate_hz:,} Hz is outside {MIN_RATE_HZ:,} to {MAX_RATE_HZ:,} Hz"
        elif channel is not None and not 1 <= channel <= file.channels:
            problem = f"it has no channel {channel}, only {file.channels} (counted from 1)"
        elif kind in {"WAV", "WAVEX", "RF64"}:
            problem = wav_damage(path)
        elif CUT_IN_LOG.search(file.extra_info):
            problem = "it is cut: its end is missing"
    guessed = kind == "MP3" and not mp3_states_length(path)
    if guessed and not problem:
        with _opened(path, length_guessed=True) as file:
            samples = sum(iter(lambda: len(_read(file, READ_VALUES)), 0))
    if not problem and not 0 < samples < 2**62:
        problem = (
            "its header states no length, as when a recorder loses power" if samples else "it holds no sound"
        )
    if problem:
        raise CallboxError(f"{path}: {problem}")
    return Recording(path, rate_hz, samples, channel, guessed)


def open_recordings(paths: Mapping[str, Path], channel: int | None = None) -> dict[str, Recording]:
    """Open all, or name every one that is bad."""
    recordings, problems = {}, []
    for name, path in paths.items():
        try:
            recordings[name] = open_recording(path, channel)
        except CallboxError as error:
            problems.append(str(error))
    raise_problems("Some recordings cannot be read", problems)
    return recordings
