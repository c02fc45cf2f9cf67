"""The report's verdict and mistakes, on cases whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.results.analysis.ranking import COUNTS, standings
from callbox.results.report.figures import bars
from callbox.results.report.mistakes import Mistakes
from callbox.results.report.tables import ranking_table
from callbox.results.report.verdict import on_unseen_site
from callbox.scores.evaluation import Evaluation
from callbox.scores.holdout import matches

FOUND = np.array([50, 20, 70, 40, 60, 30, 80, 50])
MIXED = np.array([9, -9, 6, -6, 4, -4, 1, 0])


def ranked(**found):
    """Each recording has 100 calls and 100 detections, so an F1 is the mean of `found` over 100."""
    rows = [(model, count, 100, 100) for model, counts in found.items() for count in counts]
    return standings(pd.DataFrame(rows, columns=["model", *COUNTS]))


def said(results):
    verdict = on_unseen_site("summit", results)
    assert bars(results).svg and len(ranking_table(results)[0].rows) == len(results)
    return " ".join([verdict.headline, *verdict.sentences, verdict.caveat]).replace("`", "")


def test_a_small_lead_reads_unlike_a_clear_one():
    small = said(ranked(human=FOUND // 5, round1=FOUND, round2=FOUND + MIXED))
    assert small.startswith("round2 scores highest, but its lead over round1 may be chance.")
    assert "(0.500) is 0.001, with a 95% interval of −0.0" in small
    assert "lead over human is clear" in small and "trained once" in small
    clear = said(ranked(round1=FOUND + 4 + np.sign(MIXED), round2=FOUND, ceiling=FOUND + 20))
    assert clear.startswith("round1 is the best model of this run") and "ceiling" not in clear
    assert "lead over round2 (0.500) is 0.041, with a 95% interval of +0.03" in clear
    assert "trained once" in clear


@pytest.mark.parametrize(
    ("found", "start"),
    [
        ({"calls": FOUND[:4], "round1": FOUND[:4] + 20}, "round1 scores highest, but on too few recordings"),
        ({"calls": FOUND * 0, "round1": FOUND * 0}, "No model finds a call"),
        ({"round1": FOUND}, "round1 is the only model"),
        ({"round1": FOUND[:1]}, "round1 is the only model"),
        ({"calls": FOUND, "round1": FOUND}, "calls and round1 score the same"),
    ],
)
def test_no_more_is_claimed_than_the_run_shows(found, start):
    text = said(ranked(**found))
    assert text.startswith(start) and "nan" not in text
    assert ("95% interval" in text) == (len(found["round1"]) >= 5)


@pytest.mark.filterwarnings("error")
def test_the_longest_name_leaves_room_for_the_bars():
    assert bars(ranked(**{"n" * 64: FOUND})).svg.count(b">" + b"n" * 16 + b"<") == 4


def mistakes(detections, calls):
    """Of (recording, start, end) in one band. The last detection is under the threshold."""
    found = np.array([[*box[1:], 1000, 2000, 0.9] for box in detections] + [[20, 21, 1000, 2000, 0.1]])
    true = np.array([[*box[1:], 1000, 2000] for box in calls]).reshape(-1, 4)
    spans = [np.array([box[0] for box in side], int) for side in ([*detections, [0]], calls)]
    evaluation = Evaluation(found, spans[0], true, spans[1])
    return Mistakes.of("it", matches(evaluation, 0.5, pd.Series(["a.wav", "b.wav", "c.wav"])))


def test_mistakes_worked_out_by_hand():
    made = mistakes(
        [(0, 1, 2), (1, 1, 1.4), (1, 8, 9), (2, 1, 2)],
        [(0, 1, 2), (0, 20, 21), (1, 1, 2), (1, 5, 6), (2, 1, 2)],
    )
    assert made.by_recording()[["recording", "missed", "false", "found"]].to_numpy().tolist() == [
        ["b.wav", 2, 2, 0],
        ["a.wav", 1, 0, 1],
    ]
    chosen = made.chosen().groupby("kind")["start_s"].agg(list).to_dict()
    assert chosen == {"missed call": [5, 20], "false call": [8], "poor fit": [1]}
    assert " ".join(made.sentences()) == (
        "The model `it` misses 3 of 5 calls. At 1 of those it has a detection that fits poorly. "
        "Of its 4 detections, 2 count as false: 1 as a poor fit, and 1 where no call is annotated."
    )


BOXES = st.lists(
    st.builds(
        lambda k, start, length: (k, start / 4, (start + length) / 4), *[st.integers(1, n) for n in (2, 6, 6)]
    ),
    max_size=8,
)


@settings(max_examples=40)
@given(BOXES, BOXES)
def test_as_many_calls_as_detections_are_matched(detections, calls):
    made = mistakes(detections, calls)
    matched = made.boxes[made.boxes["matched"]]
    assert (matched.groupby("recording")["is_call"].mean() == 0.5).all() and (matched["iou"] > 0.49).all()
    assert len(made.boxes) == len(detections) + len(calls) and not made.chosen()["matched"].any()
