import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.annotations.names import split_name
from callbox.audio.folder import name_recordings
from callbox.audio.recording import open_recording, open_recordings
from callbox.core.errors import CallboxError
from callbox.core.image import FRAME_S, Image
from callbox.core.suffixes import AUDIO_SUFFIXES
from callbox.spectrograms.compute import spectrogram_blocks


def sound(rate, seconds=2.0, at_s=1.0, hz=3000):
    """Noise with a tone of 0.3 s."""
    time_s = np.arange(round(rate * seconds)) / rate
    tone = 0.3 * np.sin(2 * np.pi * hz * time_s) * ((time_s >= at_s) & (time_s < at_s + 0.3))
    return tone + np.random.default_rng(0).normal(0, 0.01 * (rate / 32000) ** 0.5, len(time_s))


def levels(path, channel=None, **options):
    return np.concatenate(list(spectrogram_blocks(open_recording(path, channel), Image(), **options)))


def assert_tone(frames, at_s=1.0, hz=3000):
    band = frames[round(at_s / FRAME_S) :][:25].mean(axis=0).argmax()
    assert Image().hz_at(band + 0.5) == pytest.approx(hz, rel=0.03)
    loud = np.flatnonzero(frames[:, band] > 200)
    assert (loud.min() + loud.max() + 1) / 2 * FRAME_S == pytest.approx(at_s + 0.15, abs=FRAME_S)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *[("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")],
        ("WAVEX", "PCM_24"),
        ("RF64", "PCM_16"),
        ("FLAC", "PCM_16"),
        ("FLAC", "PCM_24"),
        ("MP3", "MPEG_LAYER_III"),
        ("OGG", "VORBIS"),
        ("AIFF", "PCM_16"),
    ],
)
def test_every_format_reads_whole_and_is_refused_when_cut(tmp_path, format, subtype):
    path = tmp_path / "a"
    soundfile.write(path, sound(44100), 44100, subtype, format=format)
    assert open_recording(path).duration_s == 2
    assert_tone(levels(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(CallboxError, match="cut"):
        levels(path)


@settings(max_examples=25)
@given(st.sampled_from([8000, 22050, 32000, 48000, 384_002, 500_000]), st.integers(1, 3), st.floats(0, 1.6))
def test_a_tone_shows_at_its_time_and_pitch(tmp_path_factory, rate, channels, at_s):
    path = tmp_path_factory.mktemp("tone") / "a.wav"
    soundfile.write(path, np.column_stack([sound(rate, at_s=at_s)] * channels), rate)
    frames = levels(path)
    assert frames.shape == (171, 128)
    assert_tone(frames, at_s)


def test_bands_above_what_was_recorded_stay_dark(tmp_path):
    soundfile.write(tmp_path / "a.wav", sound(8000, at_s=9), 8000)
    assert not levels(tmp_path / "a.wav")[5:-5, Image().hz_at(np.arange(128)) > 4500].any()


def test_channel_choice(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.column_stack([sound(32000, at_s=9), sound(32000, hz=5000)]), 32000)
    assert_tone(levels(tmp_path / "a.wav", 2), hz=5000)
    assert levels(tmp_path / "a.wav", 1).max() < 200
    with pytest.raises(CallboxError, match="no channel 3, only 2"):
        open_recording(tmp_path / "a.wav", 3)


def test_gain_and_digital_silence_change_nothing(tmp_path):
    for name, samples in {
        "a": sound(32000, 6),
        "quiet": sound(32000, 6) / 4096,
        "gap": np.pad(sound(32000, 6), (0, 640_000)),
    }.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 32000, "FLOAT")
    loud, quiet, gap = (levels(tmp_path / f"{name}.wav").astype(int) for name in ("a", "quiet", "gap"))
    assert np.abs(loud - quiet).max() <= 1
    assert np.abs(loud - gap[: len(loud)]).mean() < 1 and not gap[len(loud) + 2 :].any()


@pytest.mark.parametrize("samples", [1, 374, 376, 32000])
def test_short_and_silent_recordings(tmp_path, samples):
    soundfile.write(tmp_path / "a.wav", np.zeros(samples), 32000)
    assert levels(tmp_path / "a.wav").tolist() == [[0] * 128] * -(-samples // 375)


@pytest.mark.parametrize("suffix", ["flac", "mp3", "ogg"])
def test_skipping_and_threads_give_the_same_frames(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with soundfile.SoundFile(path, "w", 11025, 1) as file:
        for part in np.array_split(sound(11025, 200, at_s=150), 20):
            file.write(part)
    whole = levels(path)
    assert_tone(whole, at_s=150)
    assert np.array_equal(levels(path, threads=3), whole)
    some = levels(path, wanted=[0, 2]).astype(int)
    assert np.abs(some - np.concatenate([whole[:5120], whole[10240:]])).mean() < 0.05


def test_an_mp3_without_a_length_header_is_read_to_its_end(tmp_path):
    """Its first frames are large, so that libsndfile's guess from the bit rate falls far short."""
    samples = np.concatenate([sound(44100), np.zeros(44100 * 20), sound(44100)])
    soundfile.write(tmp_path / "a.mp3", samples, 44100, bitrate_mode="VARIABLE", compression_level=0.1)
    whole = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "a.mp3").write_bytes(whole[whole.index(b"\xff\xfb", 100) :])
    assert soundfile.info(tmp_path / "a.mp3").duration < 12
    assert len(levels(tmp_path / "a.mp3")) * FRAME_S == pytest.approx(24, abs=0.1)


def test_bad_files_are_all_named(tmp_path):
    soundfile.write(tmp_path / "good.wav", sound(32000), 32000)
    good = (tmp_path / "good.wav").read_bytes()
    contents = {
        "empty.wav": b"",
        "text.wav": b"no sound here",
        "header.wav": good[:40] + bytes(4),
        "power.wav": good[:40] + bytes(4) + good[44:],
        "stale.wav": good[:40] + (32000).to_bytes(4, "little") + good[44:],
        "tagged.wav": good + b"LIST\x04\0\0\0INFO",
        "piped.wav": good[:40] + b"\xff" * 4 + good[44:],
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CallboxError) as error:
        open_recordings(name_recordings([tmp_path]))
    named = {name for name in [*contents, "good.wav"] if name in str(error.value)}
    assert named == {"empty.wav", "text.wav", "header.wav", "power.wav", "stale.wav"}
    assert str(error.value).count("loses power") == 2
    assert open_recording(tmp_path / "piped.wav").duration_s == 2


def test_samples_that_are_not_numbers(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([0, np.nan, 0]), 32000, "FLOAT")
    with pytest.raises(CallboxError, match="not numbers"):
        levels(tmp_path / "a.wav")


def test_one_name_in_two_folders(tmp_path):
    for name in ("x/a.WAV", "y/a.WAV", "y/._a.WAV", "y/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(name_recordings([tmp_path / "y", tmp_path / "y/a.WAV"])) == ["a.WAV"]
    assert list(name_recordings([tmp_path / "x", tmp_path / "y"])) == ["x/a.WAV", "y/a.WAV"]


def test_tables_and_folders_agree_on_what_is_a_recording(tmp_path):
    names = sorted(f"a{suffix}" for suffix in AUDIO_SUFFIXES)
    for name in names:
        (tmp_path / name).touch()
    assert list(name_recordings([tmp_path])) == names
    assert {split_name(name).stem for name in names} == {"a"}
