import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import confidences, rows

from callbox.core.geometry import hz_to_mel, leaders, simultaneous
from callbox.core.image import FRAME_S, Image
from callbox.inference.fusion import fuse, windows
from callbox.scores.matching import Overlaps


def arrays(table):
    table = np.array(table, float).reshape(-1, 6)
    return table[:, 1:5], table[:, 0].astype(int), table[:, 5]


@given(rows(confidences), rows(confidences))
def test_simultaneous_finds_each_pair_once(a, b):
    (a_boxes, a_group, _), (b_boxes, b_group, _) = arrays(a), arrays(b)
    expected = [
        (i, j)
        for i, x in enumerate(a)
        for j, y in enumerate(b)
        if x[0] == y[0] and x[1] <= y[2] and y[1] <= x[2]
    ]
    assert sorted(zip(*simultaneous(a_boxes, b_boxes, a_group, b_group), strict=True)) == expected


@given(rows(confidences, 30), st.sampled_from([0.1, 0.4, 0.5]))
def test_suppression_is_greedy(table, min_iou):
    boxes, group, confidence = arrays(table)
    expected, kept = {}, []
    for i in sorted(range(len(table)), key=lambda i: -confidence[i]):
        near = [
            k for k in kept if group[k] == group[i] and plain.iou(boxes[i], boxes[k], float) >= min_iou - 1e-9
        ]
        expected[i] = near[0] if near else i
        kept += [] if near else [i]
    assert dict(enumerate(leaders(boxes, confidence, min_iou, group))) == expected


@given(rows(confidences), st.sampled_from([32, 128, 256]))
def test_pixels_go_there_and_back(table, bands):
    image, boxes = Image(bands=bands), arrays(table)[0]
    assert image.from_pixels(image.to_pixels(boxes)) == pytest.approx(boxes, abs=1e-6)


def test_the_image_spans_a_clip_in_htk_mel():
    assert Image().to_pixels(np.array([[0, 3, 50, 15000]]))[0] == pytest.approx([0, 256, 0, 128])
    assert hz_to_mel(1000) == pytest.approx(1000, abs=0.1)


@given(rows(confidences, 25), rows(confidences, 15), st.sampled_from([0.25, 0.5]))
def test_one_sweep_gives_the_most_matches_at_every_threshold(found, true, min_iou):
    (boxes, group, confidence), (true_boxes, true_group, _) = arrays(found), arrays(true)
    curve = Overlaps(boxes, group, true_boxes, true_group).curve(confidence, min_iou)
    for threshold, detections, matches in zip(curve.threshold, curve.detections, curve.matches, strict=True):
        above = confidence >= threshold
        in_group = [
            plain.most_matches(boxes[above & (group == g)], true_boxes[true_group == g], min_iou)
            for g in range(3)
        ]
        assert (detections, matches) == (above.sum(), sum(in_group))


@given(st.integers(1, 5000), st.sampled_from([256, 384, 1024]))
def test_each_moment_has_one_owner_that_sees_it(frames, length):
    views = list(windows(frames, length))
    centres_s = (np.arange(frames) + 0.5) * FRAME_S
    owners = np.array([view.owns(np.column_stack([centres_s, centres_s])) for view in views])
    assert (owners.sum(axis=0) == 1).all()
    for view, owned in zip(views, owners, strict=True):
        assert (
            view.first
            <= np.flatnonzero(owned).min()
            <= np.flatnonzero(owned).max()
            < view.first + view.length
        )


def test_a_3_s_window_owns_its_middle_half():
    assert [(w.owns_from_s, w.owns_to_s) for w in windows(512)] == [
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
