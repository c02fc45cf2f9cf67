import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import arrays, confidences, rows

from callbox.core.geometry import hz_to_mel, leaders, simultaneous
from callbox.core.image import Image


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


def test_a_box_is_time_only_without_frequencies_or_over_a_whole_band():
    bands = [(np.nan, np.nan), (50, 15000), (0, 4000), (0, 22050), (0, 3000), (100, 15000)]
    boxes = np.array([(0, 1, *band) for band in bands])
    assert Image().is_time_only(boxes).tolist() == [True] * 4 + [False] * 2
