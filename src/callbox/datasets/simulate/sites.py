"""Simulated sites, written as the audio and annotation files that a user would bring."""

import io
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from callbox.annotations.writing import format_annotations, table_names, write_each
from callbox.core.files import write_bytes
from callbox.core.geometry import EDGES
from callbox.core.parallel import cores, ordered_map
from callbox.datasets.settings import SimulatedSite
from callbox.datasets.simulate.scene import Site

# A box around a lone call in a bout-labelled site is drawn this much of its size: too tight for the rule.
TIGHT = 0.75
COLUMNS = ["recording", *EDGES, "label"]


def write_site(name: str, plan: SimulatedSite, seed: int, folder: Path) -> None:
    """Write audio/ and annotations/ and, where the labels are bouts, the true calls in truth/."""
    names, calls = record_site(name, plan, seed, folder / "audio")
    boxes, format = (calls, "audacity") if plan.labels == "call" else (bouts_of(calls), "raven")
    write_each(boxes[COLUMNS], format, table_names(names, format), folder / "annotations", {})
    if plan.labels == "bout":
        write_bytes(format_annotations(calls[COLUMNS], "csv").encode(), folder / "truth" / "calls.csv")


def record_site(name: str, plan: SimulatedSite, seed: int, audio: Path) -> tuple[list[str], pd.DataFrame]:
    """Write the recordings, and return their names and their calls."""
    key = [seed, zlib.crc32(name.encode())]
    rng = np.random.default_rng(key)
    site = Site.sample(plan.species, plan.noises, rng)
    suffix = str(rng.choice([".wav", ".flac"]))
    names = [f"{name}_{number:03}{suffix}" for number in range(1, plan.recordings + 1)]

    def record(number: int) -> pd.DataFrame:
        sound, calls = site.record(plan.seconds, np.random.default_rng([*key, number + 1]))
        encoded = io.BytesIO()
        soundfile.write(encoded, sound, site.rate_hz, "PCM_16", format=suffix[1:])
        write_bytes(encoded.getbuffer(), audio / names[number])
        return calls.assign(recording=names[number])

    return names, pd.concat(ordered_map(record, range(len(names)), cores()), ignore_index=True)


def bouts_of(calls: pd.DataFrame) -> pd.DataFrame:
    grouped = calls.groupby(["recording", "bout"], as_index=False)
    bouts = grouped.agg(
        {"start_s": "min", "end_s": "max", "low_hz": "min", "high_hz": "max", "label": "first"}
    )
    lone = grouped.size()["size"].to_numpy() == 1
    edges = bouts[EDGES].to_numpy(copy=True)
    inset = (edges[:, 1::2] - edges[:, ::2]).repeat(2, axis=1) * [1, -1, 1, -1] * (1 - TIGHT) / 2
    bouts[EDGES] = edges + inset * lone[:, None]
    return bouts
