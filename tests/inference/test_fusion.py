import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from callbox.core.image import FRAME_S, Image
from callbox.inference.detector import Detector
from callbox.inference.fusion import _chains, fuse, windows
from callbox.models.metadata import Metadata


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
        ([[1, 1.5, 1000, 2000, 0.6], [1.1, 1.6, 1000, 2000, 0.5]], 0, [[1, 1.5, 1000, 2000, 0.6]]),
        ([[1, 3, 1000, 4000, 0.3], [1.5, 1.7, 2000, 3000, 0.9]], 0, [[1.5, 1.7, 2000, 3000, 0.9]]),
        ([[1, 3, 1000, 4000, 0.9], [1.5, 1.7, 2000, 3000, 0.3]], 0, [[1, 3, 1000, 4000, 0.9]]),
        ([[1, 1.2, 1000, 2000, 0.5], [1.14, 1.34, 1000, 2000, 0.7]], 0, None),
        ([[1, 3, 1000, 2000, 0.5], [2.5, 4, 1100, 2050, 0.7]], 0, [[1, 4, 1000, 2050, 0.7]]),
        ([[1, 3, 1000, 2000, 0.2], [2.5, 4, 1000, 2000, 0.7]], 0, None),
        ([[1, 3, 1000, 2000, 0.5], [2.5, 4, 1500, 2500, 0.7]], 0, None),
        ([[1, 2, 1000, 2000, 0.5], [2.3, 3, 1000, 2000, 0.7]], 0.3, [[1, 3, 1000, 2000, 0.7]]),
        ([[1, 2, 1000, 2000, 0.5], [2.31, 3, 1000, 2000, 0.7]], 0.3, None),
    ],
)
def test_fusion(boxes, gap_s, expected):
    assert fuse(np.array(boxes, float), 0.1, gap_s)[0].tolist() == (expected or boxes)


def test_fusion_keeps_recordings_apart():
    calls, recording = fuse(np.array([[1, 2, 1000, 2000, 0.6]] * 2), 0.1, recording=np.array([1, 0]))
    assert (len(calls), recording.tolist()) == (2, [0, 1])


@given(st.integers(0, 2**32), st.floats(0.001, 1), st.floats(0.001, 1))
def test_filtering_at_a_confidence_equals_running_at_it(seed, one, other):
    rng, (low, high) = np.random.default_rng(seed), sorted([one, other])
    left, top = rng.uniform(0, 900, 200), rng.uniform(40, 60, 200)
    edges = [left, left + rng.exponential(70, 200), top, top + rng.uniform(10, 40, 200)]
    anchors = np.column_stack([*edges, rng.random(200) ** 3]).astype(np.float32)
    anchors[0, 4] = high - 0.00004  # it is written as `high`, or just below
    metadata = Metadata(spectrogram=Image(), window_s=12, threshold=0.5, val_f1_iou50=0)
    detector = Detector(lambda levels: anchors[None], metadata)

    def run(conf):
        return fuse(detector.in_windows([np.zeros((2000, 128), np.uint8)], 2000 * FRAME_S, conf), conf)[0]

    assert run(low)[run(low)[:, 4] >= high].tolist() == run(high).tolist()


def test_a_piece_below_the_confidence_still_completes_its_call():
    anchors = np.array([[[0, 150, 40, 60, 0.6], [110, 250, 40, 60, 0.3], [20, 30, 80, 90, 0.3]]])
    metadata = Metadata(spectrogram=Image(), window_s=3, threshold=0.5, val_f1_iou50=0)
    unfused = Detector(lambda levels: anchors, metadata).in_windows([np.zeros((256, 128), np.uint8)], 3, 0.5)
    (call,) = fuse(unfused, 0.5)[0]
    assert len(unfused) == 2 and call[:2] / FRAME_S == pytest.approx([0, 250], abs=0.01)


@given(st.integers(3, 2000), st.integers(10, 800), st.sampled_from([3, 12]))
def test_a_window_s_border_cuts_no_call(first, length, window_s):
    def bright_part(levels):
        frames = np.flatnonzero(levels[0].any(axis=1))
        return np.array([[[frames[0], frames[-1] + 1, 40, 60, 0.8] if len(frames) else [0.0] * 5]])

    levels = np.zeros((3000, 128), np.uint8)
    levels[first : first + length] = 200
    metadata = Metadata(spectrogram=Image(), window_s=window_s, threshold=0.5, val_f1_iou50=0)
    unfused = Detector(bright_part, metadata).in_windows([levels], 3000 * FRAME_S, 0.01)
    (call,) = fuse(unfused, 0.5)[0]
    assert call[:2] / FRAME_S == pytest.approx([first, first + length], abs=0.01)


def test_a_long_phrase_gap_joins_each_band_s_calls():
    start_s = np.arange(40_000) / 10
    low_hz = np.tile([1000, 4000], 20_000)
    calls = np.column_stack([start_s, start_s + 0.05, low_hz, low_hz + 1000, np.full(40_000, 0.5)])
    assert fuse(calls, 0.1, 60)[0].tolist() == [
        [0, 3999.85, 1000, 2000, 0.5],
        [0.1, 3999.95, 4000, 5000, 0.5],
    ]


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), min_size=1, max_size=40))
def test_chains_are_connected_components(pairs):
    i, j = np.array(pairs).T
    expected = connected_components(coo_array((np.ones(len(i)), (i, j)), (30, 30)), directed=False)[1]
    assert np.unique(_chains(30, i, j), return_inverse=True)[1].tolist() == expected.tolist()
