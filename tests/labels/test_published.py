import numpy as np
import pandas as pd
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import confidences, rows

import callbox

BOX = ["clip", "start_s", "end_s", "low_hz", "high_hz"]


def tables(human, teacher):
    return pd.DataFrame(human, columns=[*BOX, "annotation_s"]), pd.DataFrame(
        teacher, columns=[*BOX, "confidence"]
    )


def run(human, teacher, **rule):
    result = callbox.apply_rule(*tables(human, teacher), callbox.Rule(**rule))
    return result.boxes.to_numpy().tolist(), result.outcomes["outcome"].tolist()


@settings(max_examples=600)
@given(
    rows(st.sampled_from([0.2, 0.5, 4.4 - 3.9, 0.6, 9.0]), 5),
    rows(confidences, 25),
    st.builds(
        callbox.Rule,
        call_cover=st.booleans(),
        half_inside=st.sampled_from([0.25, 0.5, 1.0]),
        merge_iou=st.sampled_from([0.2, 0.5, 0.6, 1.0]),
    ),
)
def test_agrees_with_a_plain_loop(human, teacher, rule):
    human, teacher = tables(human, teacher)
    result = callbox.apply_rule(human, teacher, rule)
    boxes, outcomes = plain.apply_rule(human, teacher, rule)
    assert result.outcomes["outcome"].tolist() == outcomes
    assert sorted(result.boxes.to_numpy().tolist()) == sorted(boxes.to_numpy().tolist())


def test_a_bout_is_split_and_its_calls_are_trimmed():
    teacher = [(0, 0.4, 0.8, 900, 3000, 0.9), (0, 1.5, 1.7, 2000, 3000, 0.05), (0, 2, 2.2, 2000, 3000, 0.04)]
    assert run([(0, 0.5, 3, 1000, 4000, 8)], teacher) == (
        [[0, 0.5, 0.8, 1000, 3000, 0.9], [0, 1.5, 1.7, 2000, 3000, 0.05]],
        ["replaced"],
    )


def test_one_discarded_box_takes_its_whole_clip_and_no_other():
    human = [(0, 0, 1, 1000, 4000, 1), (0, 2, 3, 1000, 4000, 1), (1, 0, 1, 1000, 4000, 1)]
    boxes, outcomes = run(human, [(clip, 0.2, 0.4, 2000, 3000, 0.9) for clip in (0, 1)])
    assert outcomes == ["replaced", "no_teacher_box", "replaced"]
    assert boxes == [[1, 0.2, 0.4, 2000, 3000, 0.9]]


def test_areas_are_in_mel():
    """1000 to 2400 Hz is under half of the teacher box in Hz, and over half in mel."""
    assert run([(0, 0, 1, 1000, 2400, 9)], [(0, 0, 1, 1000, 4000, 0.9)])[1] == ["replaced"]


@pytest.mark.parametrize(
    ("annotation_s", "call_cover", "outcome"),
    [(4.4 - 3.9, True, "replaced"), (4.4 - 3.9, False, "sticks_out"), (0.6, True, "sticks_out")],
)
def test_call_cover_looks_at_the_whole_annotation(annotation_s, call_cover, outcome):
    human, teacher = [(0, 1, 1.1, 2000, 3000, annotation_s)], [(0, 0.8, 1.3, 1000, 4000, 0.9)]
    assert run(human, teacher, call_cover=call_cover)[1] == [outcome]


def test_a_box_whose_replacement_merged_away_is_replaced():
    human = [(0, 0, 2, 1000, 4000, 2), (0, 1, 3, 1000, 4000, 2)]
    assert run(human, [(0, 1.2, 1.6, 2000, 3000, 0.7)]) == (
        [[0, 1.2, 1.6, 2000, 3000, 0.7]],
        ["replaced"] * 2,
    )


def test_takes_any_clip_names_and_index_and_changes_neither_table():
    human, teacher = tables(
        [("b", 0, 1, np.nan, np.nan, 1), ("a", 0, 1, 1, 2, 1)], [("b", 0, 1, 900, 950, 0.5)]
    )
    human.index = [7, 3]
    before = human.copy(), teacher.copy()
    result = callbox.apply_rule(human, teacher)
    assert result.outcomes["outcome"].to_dict() == {7: "replaced", 3: "no_teacher_box"}
    assert result.boxes.to_numpy().tolist() == [["b", 0, 1, 900, 950, 0.5]]
    assert human.equals(before[0]) and teacher.equals(before[1])


def test_bad_arguments_are_named():
    human, teacher = tables([(0, 2, 1, 1000, 2000, 1)], [])
    with pytest.raises(callbox.CallboxError, match=r"(?s)human.*row 0"):
        callbox.apply_rule(human, teacher)
    with pytest.raises(callbox.CallboxError, match="human has no column annotation_s"):
        callbox.apply_rule(human[BOX], teacher)
    with pytest.raises(ValueError, match="half_inside"):
        callbox.Rule(half_inside=2)
