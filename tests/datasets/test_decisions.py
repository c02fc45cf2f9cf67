"""Which boxes a person's decisions are about."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from songs import around, series

from callbox.datasets.corrections import decisions, overruled

CALLS = series(1, 0.3, 5, label="wren")
BOUTS = around(CALLS).assign(id="1")


def decided(calls, **columns):
    return decisions(calls.assign(**{"confidence": 0.8, "annotation_id": "1"} | columns), BOUTS)


@pytest.mark.parametrize(
    ("review", "label", "gives_way"),
    [
        ("rejected", "Wren", True),
        ("rejected", "", True),
        ("rejected", "robin", False),
        ("accepted", "robin", True),
    ],
)
def test_a_box_rejected_under_another_label_may_be_this_birds(review, label, gives_way):
    found = overruled(CALLS, decided(CALLS[:1], review=review, label=label))[0]
    assert found.tolist() == [gives_way, False, False, False, False]


def test_a_box_over_two_calls_is_masked_until_both_are_decided():
    both = around(CALLS[:2])
    for count in (1, 2):
        gives_way, accounted_for = overruled(both, decided(CALLS[:count], review="accepted"))
        assert gives_way.all() and accounted_for.all() == (count == 2)


def test_corrections_survive_new_ids_of_the_bouts():
    bouts = pd.concat([around(series(20, 0.3, 5, label="wren")).assign(id="1"), BOUTS.assign(id="2")])
    assert set(decisions(CALLS.assign(annotation_id="1", review="accepted"), bouts)["annotation"]) == {1}


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["", "accepted", "rejected", "doubtful"]), min_size=5, max_size=5))
def test_just_the_marked_calls_give_way_and_a_bout_is_checked_when_all_are_marked(marks):
    table = decided(CALLS, review=marks)
    assert overruled(CALLS, table)[0].tolist() == [bool(mark) for mark in marks]
    assert table["checked"].tolist() == [all(marks)] * sum(map(bool, marks))
