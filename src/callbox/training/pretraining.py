"""Pretraining on simulation: recordings that each have a site of their own, and drawn soundscapes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soxr
from tqdm import tqdm
from ultralytics.nn.tasks import DetectionModel

from callbox.core.geometry import EDGES, stacked
from callbox.core.image import CLIP_FRAMES, SAMPLE_RATE_HZ, Image, frame_count
from callbox.core.parallel import cores, ordered_map
from callbox.datasets.clips import cut, make_clips
from callbox.datasets.scenes.soundscape import soundscape
from callbox.datasets.simulate.scene import Site
from callbox.models.schedule import Pretrain, Train
from callbox.spectrograms.compute import lead, levels
from callbox.spectrograms.write import new_frames
from callbox.training.batches import Clips
from callbox.training.trainer import Job, fit

RECORDING_S = 9
SPECIES = 3
MAX_NOISES = 3
SOUNDSCAPES_PER_MINUTE = 40

# Levels, and the edges of calls and of masks.
Simulated = tuple[np.ndarray, np.ndarray, np.ndarray]


def pretrain(settings: Pretrain, network: str, image: Image, folder: Path) -> DetectionModel:
    """It takes nothing else from `train`, so that experiments with those parameters all reuse it."""
    recordings = int(np.ceil(settings.minutes * 60 / RECORDING_S))
    soundscapes = round(settings.minutes * SOUNDSCAPES_PER_MINUTE)
    frames = np.repeat([int(frame_count(RECORDING_S)), CLIP_FRAMES], [recordings, soundscapes])
    rows, numbers = np.cumsum(frames) - frames, range(len(frames))
    with new_frames(folder, int(frames.sum()), image) as store:

        def simulate(number: int) -> list[np.ndarray]:
            rng = np.random.default_rng([settings.seed, number])
            shown, *regions = (
                _recording(rng, number, image) if number < recordings else soundscape(rng, image)
            )
            store.write(rows[number], [shown])
            return regions

        drawn = list(tqdm(ordered_map(simulate, numbers, cores()), "simulate", len(numbers), disable=None))
    spans = {"dataset": ".", "recording": numbers, "start_s": 0.0, "row": rows, "frames": frames}
    clips = make_clips(pd.DataFrame(spans))
    calls, masks = (cut(_table(regions), clips, image) for regions in zip(*drawn, strict=True))
    schedule = Train.model_validate({"network": network, "seed": settings.seed})
    data = Clips(clips, calls, folder, image, masks)
    return fit(Job("simulated", schedule, data, None, None, settings.epochs, folder))[0]


def _recording(rng: np.random.Generator, number: int, image: Image) -> Simulated:
    site = Site.sample(SPECIES, number % (MAX_NOISES + 1), rng).varied(rng)
    sound, calls = site.record(RECORDING_S, rng)
    samples = soxr.resample(sound.astype(np.float32), site.rate_hz, SAMPLE_RATE_HZ)
    shown = levels(np.pad(samples, (lead(image), lead(image) + 1)), image)
    return shown, calls[EDGES].to_numpy(float), np.empty((0, 4))


def _table(regions: Sequence[np.ndarray]) -> pd.DataFrame:
    edges, recording = stacked(list(regions), 4)
    return pd.DataFrame(edges, columns=EDGES).assign(dataset=".", recording=recording)
