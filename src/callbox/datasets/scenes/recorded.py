"""Scenes from recordings with call labels, for fine-tuning."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from callbox.audio.recording import Recording
from callbox.core.geometry import EDGES
from callbox.core.parallel import cores
from callbox.datasets.scenes.scene import FRAMES, Scene, misjudged
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.zoom import IMAGE, MAX_CALL_S, MIN_CALL_S, Zoom

BOUT_PAUSE_S = 5  # as in the Cornell labelling guidelines


def recorded_scenes(
    calls: pd.DataFrame, recordings: Mapping[int, Recording], pairs: int, seed: int
) -> Iterator[tuple[int, Scene]]:
    """Scenes around calls that are drawn at random, each with its position, recording by recording.

    `calls` have the four edges, `species`, and `number`, a key of `recordings`. A scene's bout is all calls
    of one species, so that other species teach what to pass over. With a column `clear`, only those calls
    get a scene.
    """
    rng, calls = np.random.default_rng(seed), calls.sort_values("start_s", ignore_index=True)
    edges, species = calls[EDGES].to_numpy(float), calls["species"].to_numpy()
    typical_s = (calls["end_s"] - calls["start_s"]).groupby(species).median().clip(MIN_CALL_S, MAX_CALL_S)
    clear = np.flatnonzero(calls.get("clear", np.ones(len(calls), bool)))
    of_species = {key: clear[rows] for key, rows in calls.take(clear).groupby("species").indices.items()}
    chosen, excerpts = [], []
    for call in clear[rng.integers(len(clear), size=pairs)]:
        zoom = Zoom.for_calls(max(misjudged(rng, typical_s[species[call]]), MIN_CALL_S / 2))
        for centre in (call, rng.choice(of_species[species[call]])):
            first = int(edges[centre, :2].mean() / zoom.frame_s) - int(rng.integers(48, FRAMES - 48))
            chosen.append(centre)
            excerpts.append(Excerpt(zoom, first, FRAMES))

    time_only, numbers = IMAGE.is_time_only(edges), calls["number"].to_numpy()
    by_bird = calls.groupby(["number", "species"]).indices
    for number in np.unique(numbers[chosen]).tolist():
        positions = np.flatnonzero(numbers[chosen] == number).tolist()
        for k, levels in read_excerpts(recordings[number], [excerpts[k] for k in positions], cores()):
            excerpt, own = excerpts[positions[k]], by_bird[number, species[chosen[positions[k]]]]
            boxes, reach = excerpt.to_pixels(edges[own]), BOUT_PAUSE_S / excerpt.zoom.frame_s
            boxes[:, 2:] = np.where(time_only[own, None], np.nan, boxes[:, 2:].clip(0, IMAGE.bands))
            near = (boxes[:, 1] > -reach) & (boxes[:, 0] < FRAMES + reach)
            yield positions[k], Scene(levels, boxes[near], excerpt.zoom.frame_s)
