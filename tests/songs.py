"""Recordings of plain calls at known times, made as sound and so unlike what the splitter learnt from."""

import numpy as np
import pandas as pd
import soundfile

import callbox
from callbox.core.geometry import EDGES
from callbox.scores.matching import Overlaps

RATE = 24_000


def series(first_s, length_s, count, hz=3000, label="bird", period=2.5):
    starts_s = first_s + np.arange(count) * length_s * period
    calls = {"start_s": starts_s, "end_s": starts_s + length_s, "low_hz": 0.9 * hz, "high_hz": 1.3 * hz}
    return pd.DataFrame(calls).round(4).assign(recording="a.wav", label=label)


def record(folder, calls, seconds, name="a.wav"):
    """Each call is a rising whistle, about 30 dB above the noise."""
    sound = np.random.default_rng(0).normal(0, 0.01, round(seconds * RATE))
    for call in calls.itertuples():
        progress = np.linspace(0, 1, round((call.end_s - call.start_s) * RATE))
        hz = np.interp(progress, [0, 1], [1.05 * call.low_hz, 0.95 * call.high_hz])
        envelope = np.minimum(np.minimum(progress, 1 - progress) * 12, 1)
        sound[round(call.start_s * RATE) :][: len(hz)] += (
            0.06 * envelope * np.sin(2 * np.pi * hz.cumsum() / RATE)
        )
    (folder / "audio").mkdir(exist_ok=True, parents=True)
    soundfile.write(folder / "audio" / name, sound, RATE)


def around(calls, band=True):
    """One bout for each recording and label."""
    bouts = calls.groupby(["recording", "label"], as_index=False).agg(
        {"start_s": "min", "end_s": "max", "low_hz": "min", "high_hz": "max"}
    )
    bouts[EDGES] = bouts[EDGES] * [1, 1, 0.9, 1.1] + [-0.05, 0.05, 0, 0]
    return bouts if band else bouts.assign(low_hz=np.nan, high_hz=np.nan)


def refine(folder, bouts, examples=None, **options):
    bouts.to_csv(folder / "bouts.csv", index=False)
    if examples is not None:
        examples.to_csv(folder / "examples.csv", index=False)
        options["examples"] = folder / "examples.csv"
    return callbox.refine(folder / "bouts.csv", folder / "audio", **options)


def sure(result):
    return result.boxes[result.boxes["review"] != "doubtful"]


def f1(found, calls):
    found, true = (table[EDGES].to_numpy(float) for table in (found, calls))
    matches = Overlaps(found, np.zeros(len(found), int), true, np.zeros(len(true), int)).matched(0.5).sum()
    return 2 * matches / (len(found) + len(true))
