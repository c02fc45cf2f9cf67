"""The splitter's batches: a window of a scene, the box that a person drew round its bout, and examples."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from callbox.core.image import CLIP_FRAMES, shaded
from callbox.datasets.scenes.chance import between
from callbox.datasets.scenes.scene import FRAMES, Scene
from callbox.models.prompts import EXAMPLE_MARGIN, coverage
from callbox.spectrograms.read import FRAMES as FRAMES_FILE
from callbox.spectrograms.write import new_frames
from callbox.spectrograms.zoom import IMAGE
from callbox.training.batches import Sample, collate

STRIP_FRAMES = 64  # after the window, for the examples
WHOLE_BAND = (0, IMAGE.bands)
MAX_SHIFT_BANDS = 4
NOISE_LEVEL = 25
BANDED_CALLS = 6  # of each window, whose top and bottom are learnt


class Scenes:
    """Scenes whose levels are in a memory-mapped file."""

    def __init__(self, scenes: Iterable[tuple[int, Scene]], count: int, folder: Path):
        """Store `count` scenes, which come with their positions."""
        self.path, self.levels = folder.absolute() / FRAMES_FILE, None
        self.labels: dict[int, tuple[np.ndarray, float]] = {}
        with new_frames(folder, count * FRAMES, IMAGE) as store:
            for position, scene in tqdm(scenes, folder.name, count, unit="scene", disable=None):
                store.write(position * FRAMES, [scene.levels])
                self.labels[position] = scene[1:]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, position: int) -> Scene:
        levels = self.levels = np.load(self.path, mmap_mode="r") if self.levels is None else self.levels
        return Scene(np.asarray(levels[position * FRAMES :][:FRAMES]), *self.labels[position])


class Lesson(NamedTuple):
    window: Sample
    """Its boxes span the whole band, since the detection loss teaches only their times."""
    strip: np.ndarray
    inside: np.ndarray
    frame_s: float
    calls: np.ndarray
    """BANDED_CALLS boxes with their own bands, or rows of NaN."""


class Lessons(torch.utils.data.Dataset):
    """Indexed by (epoch, number), which with the seed decide all chance. The sources take turns."""

    image = IMAGE

    def __init__(self, sources: list[Scenes], per_epoch: int, seed: int):
        self.sources, self.per_epoch, self.seed = sources, per_epoch, seed

    def __len__(self) -> int:
        return self.per_epoch

    def __getitem__(self, key: tuple[int, int]) -> Lesson:
        rng, scenes = np.random.default_rng([self.seed, *key]), self.sources[key[1] % len(self.sources)]
        position = int(rng.integers(len(scenes)))
        scene, other = _varied(rng, scenes[position], scenes[position ^ 1])
        first = int(rng.integers(FRAMES - CLIP_FRAMES + 1))
        time_only = rng.random() < 0.4 or np.isnan(scene.boxes).any()
        bout, calls = _bout_box(rng, scene.boxes - [first, first, 0, 0], scene.frame_s)
        if time_only:
            bout[2:] = WHOLE_BAND

        strip, examples = np.zeros((STRIP_FRAMES, IMAGE.bands), np.uint8), np.empty((0, 4))
        if rng.random() < 0.75:
            examples = _fill_strip(rng, strip, scene, other)
            examples[np.isnan(examples[:, 2]) | (time_only and rng.random() < 0.8), 2:] = WHOLE_BAND
        inside = np.vstack([coverage(CLIP_FRAMES, bout[None]), coverage(STRIP_FRAMES, examples)])

        calls = _shown(calls)
        banded = np.vstack([rng.permutation(calls), np.full((BANDED_CALLS, 4), np.nan)])[:BANDED_CALLS]
        calls[:, 2:] = WHOLE_BAND
        window = scene.levels[first : first + CLIP_FRAMES], calls, np.empty((0, 4))
        return Lesson(window, strip, inside, scene.frame_s, banded)


def collate_lessons(lessons: list[Lesson]) -> dict[str, torch.Tensor]:
    batch = collate([lesson.window for lesson in lessons])
    strips = torch.from_numpy(np.stack([lesson.strip for lesson in lessons]))
    batch["img"] = torch.cat([batch["img"], strips], 1)
    for name in ("inside", "frame_s", "calls"):
        batch[name] = torch.from_numpy(np.array([getattr(lesson, name) for lesson in lessons], np.float32))
    return batch


def _varied(rng: Generator, *scenes: Scene) -> list[Scene]:
    """All at one other pitch and contrast."""
    shift, contrast = int(rng.integers(-MAX_SHIFT_BANDS, MAX_SHIFT_BANDS + 1)), rng.lognormal(0, 0.1)
    brightness = rng.normal(NOISE_LEVEL * (1 - contrast), 2)
    bands, limits = np.arange(IMAGE.bands) - shift, np.array([[-np.inf, np.inf]] * 2 + [WHOLE_BAND] * 2).T
    return [
        scene._replace(
            levels=shaded(scene.levels.take(bands, 1, mode="clip"), contrast, brightness),
            boxes=(scene.boxes + np.array([0, 0, shift, shift])).clip(*limits),
        )
        for scene in scenes
    ]


def _bout_box(rng: Generator, calls: np.ndarray, frame_s: float) -> tuple[np.ndarray, np.ndarray]:
    """A tight or loose box round the calls, and those in it: some boxes end in the middle of a bout."""
    if not len(calls):
        return np.array([0.0, CLIP_FRAMES, *WHOLE_BAND]), calls
    frames = min(0.3 / frame_s, 90) if rng.random() < 0.65 else rng.choice([3, 40])
    bands = rng.choice([2, 8, 30, 60])
    margins = rng.random(4) * [frames, frames, bands, bands] - 1
    outwards = np.array([-1, 1, -1, 1])
    box = ((calls * outwards).max(axis=0) + margins) * outwards
    if len(calls) > 3 and rng.random() < 0.12:
        k, ends = rng.integers(1, len(calls)), rng.random() < 0.5
        box[int(ends)], calls = between(rng, calls[k - 1, 1], calls[k, 0]), calls[:k] if ends else calls[k:]
    elif rng.random() < 0.1:
        box[:2] = 0, CLIP_FRAMES
    return box, calls


def _fill_strip(rng: Generator, strip: np.ndarray, scene: Scene, other: Scene) -> np.ndarray:
    """Copy a few calls side by side into `strip`, most from the other scene, and return their boxes."""
    boxes, used = [np.empty((0, 4))], 2
    for _ in range(rng.integers(1, 6)):
        levels, calls = (other if rng.random() < 0.7 else scene)[:2]
        calls = calls[(calls[:, 0] > EXAMPLE_MARGIN) & (calls[:, 1] < FRAMES - EXAMPLE_MARGIN - 1)]
        if len(calls):
            call = calls[rng.integers(len(calls))]
            first = int(call[0]) - EXAMPLE_MARGIN
            part = levels[first : int(call[1]) + 1 + EXAMPLE_MARGIN][: STRIP_FRAMES - used]
            if len(part) >= min(call[1] - call[0], 20):
                strip[used : used + len(part)] = part
                boxes.append(call + np.array([used - first, used - first, 0, 0]))
                used += len(part)
    return np.vstack(boxes)


def _shown(calls: np.ndarray) -> np.ndarray:
    """Cut to the window, without slivers."""
    cut = np.hstack([calls[:, :2].clip(0, CLIP_FRAMES), calls[:, 2:]])
    width = cut[:, 1] - cut[:, 0]
    return cut[(width > 0.9) & ((width > 4) | (width > (calls[:, 1] - calls[:, 0]) / 2))]
