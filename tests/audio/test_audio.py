import io

import av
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


def streamed(path):
    recording = open_recording(path)
    return recording, np.concatenate(list(recording.stream()))


def encoded(samples, format, rate=32000):
    content = io.BytesIO()
    if format != "M4A":
        soundfile.write(content, samples, rate, format=format)
        return content.getvalue()
    with av.open(content, "w", "ipod") as file:
        stream = file.add_stream("aac", rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*stream.encode(frame), *stream.encode()])
    return content.getvalue()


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
        ("W64", "PCM_16"),
        ("AU", "PCM_16"),
    ],
)
def test_every_format_reads_whole_and_says_when_it_is_cut(tmp_path, format, subtype):
    path = tmp_path / "a"
    soundfile.write(path, sound(44100, 6), 44100, subtype, format=format)
    assert streamed(path)[0].duration_s == 6 and not streamed(path)[0].damage()
    assert_tone(levels(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    recording, _ = streamed(path)
    assert "cut" in recording.damage() and 2.5 < recording.read_s() < 4.2
    assert_tone(levels(path))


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
    good = encoded(sound(32000), "WAV")
    contents = {
        "empty.wav": b"",
        "text.wav": b"no sound here",
        "header.wav": good[:40] + bytes(4),
        "list.m4a": b"ffconcat version 1.0\nfile good.wav\n",
        "good.wav": good,
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CallboxError) as error:
        open_recordings(name_recordings([tmp_path]))
    assert [name for name in contents if name not in str(error.value)] == ["good.wav"]


def sized(wav, size):
    return wav[:40] + size.to_bytes(4, "little") + wav[44:]


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("WAV", lambda wav: sized(wav, 0)),
        ("WAV", lambda wav: sized(wav, 32000)),
        ("WAV", lambda wav: sized(wav, len(wav))),
        ("WAV", lambda wav: sized(wav, 2**32 - 1)),
        ("WAV", lambda wav: wav + b"LIST\x04\0\0\0INFO"),
        ("WAV", lambda wav: wav + b"iXML" + (100_000).to_bytes(4, "little") + b"x" * 100_000),
        ("FLAC", lambda flac: flac[:22] + bytes(4) + flac[26:]),
        ("MP3", lambda mp3: b"ID3\3\0\0\0\0\1\0" + bytes(128) + mp3 + b"TAG" + bytes(125)),
        ("M4A", lambda m4a: m4a),
    ],
)
def test_what_plays_whole_is_read_whole(tmp_path, format, change):
    (tmp_path / "a").write_bytes(change(encoded(sound(32000), format)))
    recording, samples = streamed(tmp_path / "a")
    assert len(samples) == pytest.approx(64000, abs=1024 * (format == "M4A")) and not recording.damage()
    assert_tone(levels(tmp_path / "a"))


@pytest.mark.parametrize(("format", "at"), [("FLAC", 200), ("OGG", 4500), ("M4A", 60)])
def test_damage_at_the_very_start_moves_nothing(tmp_path, format, at):
    content = encoded(sound(32000, 6, at_s=5), format)
    (tmp_path / "a").write_bytes(content[:at] + bytes(1500) + content[at + 1500 :])
    recording, samples = streamed(tmp_path / "a")
    assert recording.damaged_s()[0, 0] < 0.6
    assert np.argmax(np.abs(samples) > 0.2) / 32000 == pytest.approx(5, abs=0.005)


def test_an_mp3_without_a_length_may_end_within_a_frame(tmp_path):
    mp3 = encoded(sound(32000), "MP3")
    (tmp_path / "a.mp3").write_bytes(mp3[mp3.index(b"\xff\xfb", 100) : -30])
    recording, _ = streamed(tmp_path / "a.mp3")
    assert recording.duration_s == pytest.approx(2, abs=0.06) and not recording.damage()


@pytest.mark.parametrize(("format", "between"), [("MP3", b""), ("MP3", b"TAG" + bytes(125)), ("OGG", b"")])
@pytest.mark.parametrize("rate", [32000, 44100])
def test_joined_files_are_read_to_the_end(tmp_path, format, between, rate):
    parts = [encoded(sound(32000, at_s=9), format), encoded(sound(rate), format, rate)]
    (tmp_path / "a").write_bytes(between.join(parts))
    recording, samples = streamed(tmp_path / "a")
    assert recording.duration_s == pytest.approx(4, abs=0.2) and not recording.damage()
    assert np.argmax(np.abs(samples) > 0.2) / 32000 == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("format", ["FLAC", "MP3", "OGG", "M4A"])
@settings(max_examples=6)
@given(st.floats(0.2, 0.5), st.integers(1200, 4000), st.booleans())
def test_sound_after_damage_keeps_its_time(tmp_path_factory, format, share, size, zeros):
    content = bytearray(encoded(sound(32000, 10, at_s=9), format))
    at = int(share * len(content))
    content[at : at + size] = bytes(size) if zeros else np.random.default_rng(size).bytes(size)
    path = tmp_path_factory.mktemp("damaged") / "a"
    path.write_bytes(content)
    recording, samples = streamed(path)
    assert "damaged stretches" in recording.damage()
    assert recording.damaged_s()[0, 0] == pytest.approx(10 * share, abs=1.6)
    assert 8 + np.argmax(np.abs(samples[8 * 32000 :]) > 0.2) / 32000 == pytest.approx(9, abs=0.005)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3", "OGG", "M4A"])
def test_any_bytes_give_sound_or_a_clear_error_and_no_warning(tmp_path, capfd, format):
    whole, random = encoded(sound(32000), format), np.random.default_rng(0)
    for _ in range(25):
        content = bytearray(whole[: random.choice([len(whole), random.integers(1, len(whole))])])
        for at in (random.random(3) ** 3 * len(content)).astype(int):
            content[at] = random.integers(256)
        (tmp_path / "fuzz").write_bytes(content)
        try:
            assert np.isfinite(next(open_recording(tmp_path / "fuzz").stream())).all()
        except CallboxError as error:
            assert "fuzz" in str(error)
    assert capfd.readouterr().err == ""


def test_samples_that_are_not_numbers_are_damage(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([0.5, np.nan, 0.5]), 32000, "FLOAT")
    recording, samples = streamed(tmp_path / "a.wav")
    assert samples.tolist() == [0.5, 0, 0.5] and recording.holes == {(1, 2)}


@pytest.mark.parametrize("fault", ["inverted", "inverted call", "dead", "faint", "hissing", "starts to hiss"])
@pytest.mark.parametrize("side", [1, -1])
def test_a_mix_keeps_what_one_channel_holds(tmp_path, fault, side):
    good = sound(32000, 20, at_s=15) / 10
    noise = np.random.default_rng(1).normal(0, 0.001, len(good))
    other = {
        "inverted": -good,
        "inverted call": noise + sound(32000, 20, at_s=99) / 10 - good,
        "dead": 0 * good,
        "faint": noise / 10,
        "hissing": 200 * noise,
        "starts to hiss": noise * np.where(np.arange(len(good)) > 6 * 32000, 200, 1),
    }[fault]
    soundfile.write(tmp_path / "a.wav", np.column_stack([good, other][::side]), 32000)
    frames = levels(tmp_path / "a.wav")[round(13 / FRAME_S) :]
    assert_tone(frames, at_s=15 - round(13 / FRAME_S) * FRAME_S)
    assert np.median(frames) < 60


def test_ordinary_channels_are_added(tmp_path):
    pair = np.column_stack([sound(32000, 9), sound(32000, 9, hz=5000)])
    soundfile.write(tmp_path / "a.wav", pair, 32000, "FLOAT")
    assert streamed(tmp_path / "a.wav")[1] == pytest.approx(pair.sum(axis=1), abs=1e-6)


def test_a_triggered_recording_is_known_by_its_markers(tmp_path):
    samples = (sound(32000) * 32767).astype(np.int16)
    soundfile.write(tmp_path / "NIGHT.WAV", samples, 32000)
    samples[490 : 490 + 256] = [1, -1] * 16 + [0] * 224
    soundfile.write(tmp_path / "050000T.WAV", samples, 32000)
    assert [open_recording(path).unexpanded for path in sorted(tmp_path.iterdir())] == [True, False]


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
