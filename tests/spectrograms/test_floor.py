import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from callbox.audio.recording import open_recording
from callbox.core.image import FRAME_S, HOP, SAMPLE_RATE_HZ, Image
from callbox.spectrograms.compute import levels
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.floor import find_floor
from callbox.spectrograms.power import mel_power, noise_floor
from callbox.spectrograms.zoom import Zoom

LEVELS_PER_DB = 255 / 48


def sound(seconds, tones=(), seed=0):
    """Noise, with a tone about 30 dB above it from each start to each end."""
    time_s = np.arange(round(seconds * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    on = sum(np.minimum(time_s - start_s, end_s - time_s).clip(0, 0.01) * 100 for start_s, end_s in tones)
    noise = np.random.default_rng(seed).normal(0, 0.01, len(time_s))
    return (noise + 0.04 * on * np.sin(2 * np.pi * 3000 * time_s)).astype(np.float32)


def apart_db(one, other):
    """Frame by frame."""
    return np.abs(one.astype(int) - other).mean(axis=1) / LEVELS_PER_DB


@pytest.mark.parametrize("seconds", [0.3, 2, 5, 60])
def test_ordinary_audio_has_one_floor_at_its_20th_percentile(seconds):
    samples = sound(seconds, [(start_s, start_s + 0.1) for start_s in np.arange(0, seconds, 0.5)])
    power = mel_power(np.lib.stride_tricks.sliding_window_view(samples, 1024)[::HOP], Image())
    floor = find_floor(power, FRAME_S, Image()).at()
    assert floor.shape == (128, 1)
    assert np.abs(10 * np.log10(floor / noise_floor(power))).mean() < 0.1


@settings(max_examples=20)
@given(st.floats(2.5, 17.5), st.sampled_from([-80, -40, -20, -12, 12, 20]))
def test_a_step_in_gain_changes_nothing_but_its_own_moment(step_s, gain_db):
    plain = sound(20, [(start_s, start_s + 0.3) for start_s in range(20)])
    stepped = plain.copy()
    stepped[round(step_s * SAMPLE_RATE_HZ) :] *= 10 ** (gain_db / 20)
    apart = apart_db(levels(plain, Image()), levels(stepped, Image()))
    assert (apart > 1.5).sum() * FRAME_S < 0.1


@pytest.mark.parametrize("gain_db", [-20, 20])
@pytest.mark.parametrize("car_s", [5, 40])
def test_a_passing_car_does_not_share_the_floor_of_a_raised_gain(car_s, gain_db):
    plain = sound(60)
    rumble = sosfilt(butter(8, 900, fs=SAMPLE_RATE_HZ, output="sos"), sound(12, seed=1))
    plain[car_s * SAMPLE_RATE_HZ :][: len(rumble)] += 200 * rumble
    stepped = plain.copy()
    stepped[30 * SAMPLE_RATE_HZ :] *= 10 ** (gain_db / 20)
    apart = apart_db(levels(plain, Image()), levels(stepped, Image()))
    assert (apart > 1.5).sum() * FRAME_S < 0.1


def test_a_near_silent_stretch_hides_no_call_from_the_detector_or_the_splitter(tmp_path):
    plain = sound(30, [(start_s, start_s + 0.3) for start_s in range(30)])
    paused = plain.copy()
    paused[8 * SAMPLE_RATE_HZ : 22 * SAMPLE_RATE_HZ] = sound(14, seed=1) / 300
    apart = apart_db(levels(plain, Image()), levels(paused, Image()))
    assert np.delete(apart, np.s_[round(7.9 / FRAME_S) : round(22.1 / FRAME_S)]).max() < 1

    seen = []
    for samples in (plain, paused):
        soundfile.write(tmp_path / "a.wav", samples, SAMPLE_RATE_HZ, "FLOAT")
        excerpt = Excerpt.around(22.2, 29, Zoom.for_calls(0.3), 0)
        seen.append(next(read_excerpts(open_recording(tmp_path / "a.wav"), [excerpt]))[1])
    assert apart_db(*seen).max() < 1


@pytest.mark.parametrize(("seconds", "share"), [(1, 0.8), (3, 0.85), (10, 0.95)])
def test_a_sound_that_fills_a_short_file_stays_visible(seconds, share):
    start_s = seconds * (1 - share) / 2
    short, long = (levels(sound(s, [(start_s, seconds - start_s)]), Image()) for s in (seconds, 40))
    middle = len(short) // 2
    assert abs(int(short[middle].max()) - int(long[middle].max())) / LEVELS_PER_DB < 5
