import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from callbox.core.image import FRAME_S
from callbox.inference.fusion import fuse, windows


@given(st.integers(1, 5000), st.sampled_from([256, 384, 1024]))
def test_each_moment_is_kept_by_one_window_that_sees_it(frames, length):
    views = list(windows(frames, length))
    centres_s = (np.arange(frames) + 0.5) * FRAME_S
    keeping = np.array([view.keeps(np.column_stack([centres_s, centres_s])) for view in views])
    assert (keeping.sum(axis=0) == 1).all()
    for view, kept in zip(views, keeping, strict=True):
        assert (
            view.first <= np.flatnonzero(kept).min() <= np.flatnonzero(kept).max() < view.first + view.length
        )


def test_a_3_s_window_keeps_its_middle_half():
    assert [(w.keep_from_s, w.keep_to_s) for w in windows(512)] == [
        (-np.inf, 2.25),
        (2.25, 3.75),
        (3.75, np.inf),
    ]


@pytest.mark.parametrize(
    ("boxes", "gap_s", "expected"),
    [
        ([[1, 2, 1000, 2000, 0.6], [1.2, 2.2, 1000, 2000, 0.2]], 0, [[1.05, 2.05, 1000, 2000, 0.6]]),
        ([[1, 3, 1000, 4000, 0.3], [1.5, 1.7, 2000, 3000, 0.9]], 0, [[1, 3, 1000, 4000, 0.3]]),
        ([[1, 3, 1000, 4000, 0.09], [1.5, 1.7, 2000, 3000, 0.9]], 0, [[1.5, 1.7, 2000, 3000, 0.9]]),
        ([[1, 2, 1000, 2000, 0.5], [1.95, 3, 1100, 2050, 0.7]], 0, [[1, 3, 1000, 2050, 0.7]]),
        ([[1, 2, 1000, 2000, 0.5], [1.96, 3, 1000, 2000, 0.7]], 0, None),
        ([[1, 2, 1000, 2000, 0.5], [1.9, 3, 1500, 2500, 0.7]], 0, None),
        ([[1, 2, 1000, 2000, 0.5], [2.3, 3, 1000, 2000, 0.7]], 0.3, [[1, 3, 1000, 2000, 0.7]]),
        ([[1, 2, 1000, 2000, 0.5], [2.31, 3, 1000, 2000, 0.7]], 0.3, None),
    ],
)
def test_fusion(boxes, gap_s, expected):
    assert fuse(np.array(boxes, float), 0.1, gap_s)[0].tolist() == (expected or boxes)


def test_fusion_keeps_recordings_apart():
    calls, recording = fuse(np.array([[1, 2, 1000, 2000, 0.6]] * 2), 0.1, recording=np.array([1, 0]))
    assert (len(calls), recording.tolist()) == (2, [0, 1])
