"""What a user would try first: a threshold on the energy in each bout's band, at the examples' zoom."""

import numpy as np
import pandas as pd
import scipy.ndimage
import site_scores

from callbox.audio.recording import open_recording
from callbox.core.geometry import EDGES
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.zoom import IMAGE, Zoom

SMOOTHING, MIN_GAP, MIN_CALL = 3, 3, 5  # frames


def energy_calls(site: str) -> pd.DataFrame:
    bouts, examples = (pd.read_csv(site_scores.table(site, name)) for name in ("bouts", "examples"))
    lengths_s = (examples["end_s"] - examples["start_s"]).groupby(examples["label"]).median()
    calls = []
    for name, own in bouts.groupby("recording"):
        edges, zooms = (
            IMAGE.within_band(own[EDGES].to_numpy()),
            own["label"].map(lengths_s).map(Zoom.for_calls),
        )
        excerpts = [Excerpt.around(*bout[:2], zoom, 0) for bout, zoom in zip(edges, zooms, strict=True)]
        for k, levels in read_excerpts(open_recording(site_scores.audio(site) / name), excerpts):
            top, bottom = excerpts[k].to_pixels(edges[[k]])[0, 2:].clip(0)
            decibels = levels[:, int(top) : int(bottom) + 1] * ((IMAGE.max_db - IMAGE.min_db) / 255)
            loudness = np.log10(
                scipy.ndimage.uniform_filter1d((10 ** (decibels / 10)).mean(axis=1), SMOOTHING)
            )
            times_s = (pieces(loudness > otsu(loudness)) + excerpts[k].first) * excerpts[k].zoom.frame_s
            calls += [(name, *times, *edges[k, 2:]) for times in times_s]
    return pd.DataFrame(calls, columns=["recording", *EDGES])


def otsu(values: np.ndarray) -> float:
    ordered, below = np.sort(values), np.arange(1, len(values))
    sums = ordered.cumsum()
    apart = below * below[::-1] * (sums[:-1] / below - (sums[-1] - sums[:-1]) / below[::-1]) ** 2
    return ordered[apart.argmax()]


def pieces(loud: np.ndarray) -> np.ndarray:
    """The first and the stop frame of each."""
    first, stop = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2).T
    apart = first[1:] - stop[:-1] >= MIN_GAP
    spans = np.column_stack([np.append(first[:1], first[1:][apart]), np.append(stop[:-1][apart], stop[-1:])])
    return spans[spans[:, 1] - spans[:, 0] >= MIN_CALL]
