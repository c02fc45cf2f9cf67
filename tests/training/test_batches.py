import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from callbox.training.batches import Order, warp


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
