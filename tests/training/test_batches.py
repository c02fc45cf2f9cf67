import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from callbox.core.image import Image
from callbox.datasets.scenes.soundscape import soundscape
from callbox.training.batches import Augmented, Order, warp


@given(st.integers(0, 10_000))
def test_augmentation_moves_boxes_with_their_sound_and_never_flips(seed):
    levels = np.zeros((256, 128), np.uint8)
    levels[100:110, 50:60], levels[110:130, 60:70] = 255, 255
    given = np.array([[100.0, 110, 50, 60], [110, 130, 60, 70]])
    warped, boxes, masks = warp(levels, given, given, np.random.default_rng(seed))
    assert masks == pytest.approx(boxes)
    frame, band = np.nonzero(warped > 128)
    assert [frame.min(), frame.max() + 1, band.min(), band.max() + 1] == pytest.approx(
        [boxes[0, 0], boxes[1, 1], boxes[0, 2], boxes[1, 3]], abs=1
    )
    assert band[frame == frame.min()].mean() < band[frame == frame.max()].mean()


def test_ranks_share_the_clips_without_overlap():
    parts = [[clip for _, clip in Order(103, 0, rank, 4)] for rank in range(4)]
    assert [len(part) for part in parts] == [25] * 4 and len(set().union(*parts)) == 100


@pytest.mark.parametrize("image", [Image(), Image(bands=256, low_hz=500, high_hz=9000, max_db=60)])
def test_a_soundscape_s_boxes_lie_on_its_sound_in_any_image(image):
    inside, outside = [], []
    for seed in range(20):
        levels, calls, _ = soundscape(np.random.default_rng(seed), image)
        boxed = np.zeros((256, image.bands), bool)
        for left, right, top, bottom in image.to_pixels(calls).clip(0).astype(int):
            boxed[left:right, top:bottom] = True
        inside.append(levels[boxed])
        outside.append(levels[~boxed])
    assert np.concatenate(inside).mean() > 1.5 * np.concatenate(outside).mean()


def test_disturbances_add_clips_with_sound_and_no_box():
    class Silent(list):
        image = Image()

    box, none = np.array([[100.0, 130, 50, 70]]), np.empty((0, 4))
    samples = Augmented(Silent([(np.zeros((256, 128), np.uint8), box, none)] * 10), 0, 0, 0, 0.3)
    drawn = [samples[0, clip] for clip in range(len(samples))]
    assert [len(boxes) for _, boxes, _ in drawn] == [1] * 10 + [0] * 3
    assert all(levels.max() > 60 for levels, _, _ in drawn[10:])
