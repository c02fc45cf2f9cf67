"""Pretraining on simulated soundscapes, each from a site of its own."""

from pathlib import Path

import numpy as np
import pandas as pd
import soxr
from tqdm import tqdm
from ultralytics.nn.tasks import DetectionModel

from callbox.core.image import SAMPLE_RATE_HZ, Image, frame_count
from callbox.core.parallel import cores, ordered_map
from callbox.datasets.clips import cut, make_clips
from callbox.datasets.simulate.scene import Site
from callbox.models.schedule import Pretrain, Train
from callbox.spectrograms.compute import lead, levels
from callbox.spectrograms.write import new_frames
from callbox.training.batches import Clips
from callbox.training.trainer import Job, fit

SCENE_S = 9
SPECIES = 3
MAX_NOISES = 3


def pretrain(settings: Pretrain, network: str, image: Image, folder: Path) -> DetectionModel:
    """It takes nothing else from `train`, so that experiments with those parameters all reuse it."""
    scenes, frames = int(np.ceil(settings.minutes * 60 / SCENE_S)), int(frame_count(SCENE_S))
    with new_frames(folder, scenes * frames, image) as store:

        def record(scene: int) -> pd.DataFrame:
            rng = np.random.default_rng([settings.seed, scene])
            site = Site.sample(SPECIES, scene % (MAX_NOISES + 1), rng).varied(rng)
            sound, calls = site.record(SCENE_S, rng)
            samples = soxr.resample(sound.astype(np.float32), site.rate_hz, SAMPLE_RATE_HZ)
            store.write(scene * frames, [levels(np.pad(samples, (lead(image), lead(image) + 1)), image)])
            return calls.assign(dataset=".", recording=scene)

        calls = pd.concat(tqdm(ordered_map(record, range(scenes), cores()), "simulate", scenes, disable=None))
    number = np.arange(scenes)
    spans = pd.DataFrame(
        {"dataset": ".", "recording": number, "start_s": 0.0, "row": number * frames, "frames": frames}
    )
    clips = make_clips(spans)
    data = Clips(clips, cut(calls, clips, image), folder, image)
    schedule = Train.model_validate({"network": network, "seed": settings.seed})
    return fit(Job("simulated", schedule, data, None, None, settings.epochs, folder))[0]
