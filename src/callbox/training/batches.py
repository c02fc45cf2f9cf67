"""Batches of clips from the memory-mapped spectrograms, augmented as suits sound."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from callbox.core.geometry import EDGES, area, intersection, stacked
from callbox.core.image import CLIP_FRAMES, FRAME_S, Image, padded, resampled, shaded
from callbox.datasets.clips import is_sliver
from callbox.datasets.scenes.soundscape import soundscape
from callbox.spectrograms.read import Frames

MAX_STRETCH = 1.3
MAX_TIME_SHIFT = 0.1  # of the clip
MAX_PITCH_SHIFT = 0.1  # of the bands
MAX_CONTRAST = 1.3
MAX_BRIGHTNESS = 16  # levels
MIN_VISIBLE_HEIGHT = 0.3
DISTURBED_CLIPS = 600  # are kept, since simulating one takes longer than learning from it

# Levels of shape (frames, bands), then boxes and masks as left, right, top and bottom in pixels.
Sample = tuple[np.ndarray, np.ndarray, np.ndarray]


class Clips(torch.utils.data.Dataset):
    """Clips with their boxes and masks, as they are. Both tables are sorted by clip."""

    def __init__(
        self,
        clips: pd.DataFrame,
        boxes: pd.DataFrame,
        spectrograms: Path,
        image: Image,
        masks: pd.DataFrame | None = None,
    ):
        self.frames, self.image = Frames(clips, spectrograms), image
        self.boxes, self.box_clip = _in_clip_time(boxes, clips)
        self.regions = [
            (_to_pixels(edges, image), clip.searchsorted(np.arange(len(clips) + 1)))
            for edges, clip in [
                (self.boxes, self.box_clip),
                _in_clip_time(boxes[:0] if masks is None else masks, clips),
            ]
        ]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, clip: int) -> Sample:
        boxes, masks = (pixels[first[clip] : first[clip + 1]] for pixels, first in self.regions)
        return padded(self.frames[clip], CLIP_FRAMES), boxes, masks


def _to_pixels(edges: np.ndarray, image: Image) -> np.ndarray:
    """A box without frequencies reaches so far past the image that it spans every warp of it."""
    pixels = image.to_pixels(edges)
    pixels[image.is_time_only(edges), 2:] = -image.bands / 2, 1.5 * image.bands
    return pixels


def _in_clip_time(boxes: pd.DataFrame, clips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The boxes of these clips, and the position of each one's clip."""
    position = pd.Index(clips["clip"]).get_indexer(pd.Index(boxes["clip"]))
    edges, position = boxes[EDGES].to_numpy(float)[position >= 0], position[position >= 0]
    edges[:, :2] -= clips["start_s"].to_numpy()[position, None]
    return edges, position


class Augmented(torch.utils.data.Dataset):
    """Indexed by (epoch, clip). With the seed these decide all chance, in whichever process it runs.

    After the clips come `disturbances` times as many simulated ones without birds.
    """

    def __init__(self, clips: Clips, seed: int, mixup: float, mixup_epochs: int, disturbances: float = 0):
        self.clips, self.seed, self.mixup, self.mixup_epochs = clips, seed, mixup, mixup_epochs
        self.disturbances = disturbances

    def __len__(self) -> int:
        return round(len(self.clips) * (1 + self.disturbances))

    def _warped(self, clip: int, rng: np.random.Generator) -> Sample:
        if clip < len(self.clips):
            return warp(*self.clips[clip], rng)
        return warp(*_disturbed(self.seed, int(rng.integers(DISTURBED_CLIPS)), self.clips.image), rng)

    def __getitem__(self, key: tuple[int, int]) -> Sample:
        epoch, clip = key
        rng = np.random.default_rng([self.seed, epoch, clip])
        levels, boxes, masks = self._warped(clip, rng)
        if epoch < self.mixup_epochs and rng.random() < self.mixup:
            # Two sounds at once: in decibels, the louder one shows.
            other = self._warped(int(rng.integers(len(self))), rng)
            return np.maximum(levels, other[0]), np.vstack([boxes, other[1]]), np.vstack([masks, other[2]])
        return levels, boxes, masks


@lru_cache(DISTURBED_CLIPS)
def _disturbed(seed: int, number: int, image: Image) -> Sample:
    return soundscape(np.random.default_rng([seed, number]), image, has_birds=False)


def warp(levels: np.ndarray, boxes: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> Sample:
    """Another tempo, moment, pitch and loudness. Never a flip: a call backwards is another sound."""
    frames, bands = levels.shape
    tempo, moment, spread, pitch, contrast, brightness = rng.uniform(-1, 1, 6)
    scale = np.array([MAX_STRETCH**tempo, MAX_STRETCH ** (spread / 2)])
    size = np.array([frames, bands])
    shift = size * ([moment * MAX_TIME_SHIFT, pitch * MAX_PITCH_SHIFT] + (1 - scale) / 2)

    levels = shaded(levels, MAX_CONTRAST**contrast, brightness * MAX_BRIGHTNESS)
    levels = resampled(levels, scale, shift, levels.shape)

    moved, masks = (regions * scale.repeat(2) + shift.repeat(2) for regions in (boxes, masks))
    shown = intersection(moved, np.array([[0, frames, 0, bands]]))
    width, height = (shown[:, 1::2] - shown[:, ::2]).T
    whole_width, whole_height = (moved[:, 1::2] - moved[:, ::2]).T
    hidden = is_sliver(width * FRAME_S, whole_width * FRAME_S) | (height < MIN_VISIBLE_HEIGHT * whole_height)
    return levels, shown[(area(shown) > 0) & ~hidden], masks


class Order(torch.utils.data.Sampler):
    """Each epoch's shuffle, of which every rank takes its own part. The parts are of one length."""

    def __init__(self, clips: int, seed: int, rank: int = 0, ranks: int = 1):
        self.clips, self.seed, self.rank, self.ranks, self.epoch = clips, seed, rank, ranks, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.clips // self.ranks

    def __iter__(self) -> Iterator[tuple[int, int]]:
        order = np.random.default_rng([self.seed, self.epoch]).permutation(self.clips)
        return ((self.epoch, clip) for clip in order[self.rank :: self.ranks][: len(self)].tolist())


def collate(samples: list[Sample]) -> dict[str, torch.Tensor]:
    """The batch that ultralytics' loss reads, with levels where its images will go."""
    levels = np.stack([sample[0] for sample in samples])
    (boxes, clip), (masks, mask_clip) = (stacked([sample[k] for sample in samples], 4) for k in (1, 2))
    boxes = (boxes / np.repeat(levels.shape[1:], 2)).clip(0, 1)
    centred = np.hstack([(boxes[:, ::2] + boxes[:, 1::2]) / 2, boxes[:, 1::2] - boxes[:, ::2]])
    return {
        "img": torch.from_numpy(levels),
        "bboxes": torch.from_numpy(centred).float(),
        "batch_idx": torch.from_numpy(clip).float(),
        "cls": torch.zeros(len(boxes), 1),
        "masks": torch.from_numpy(masks).float(),
        "mask_clip": torch.from_numpy(mask_clip),
    }
