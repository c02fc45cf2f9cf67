import plain
from hypothesis import given
from hypothesis import strategies as st
from strategies import arrays, confidences, rows

from callbox.scores.matching import Overlaps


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
