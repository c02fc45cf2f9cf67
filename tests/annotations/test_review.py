import numpy as np
import pandas as pd
import pytest

import callbox
from callbox.annotations.review import by_person, states

MARKS = ["", "doubtful", "accepted", "rejected"]


def read(tmp_path, text, name="a.csv", **options):
    (tmp_path / name).write_text(text)
    return callbox.read_annotations(tmp_path / name, **options).boxes


@pytest.mark.parametrize("format", ["csv", "raven", "audacity", "json"])
def test_the_marks_survive_each_format_and_only_calls_are_read_by_default(tmp_path, format):
    boxes = pd.DataFrame({"start_s": np.arange(4.0), "end_s": np.arange(4) + 0.5, "review": MARKS})
    callbox.write_annotations(boxes.assign(recording="a.wav", label="owl (male)"), format, tmp_path / "out")
    every = callbox.read_annotations(tmp_path / "out", doubtful=True, rejected=True)
    assert every.boxes["review"].tolist() == MARKS and set(every.boxes["label"]) == {"owl (male)"}
    calls = callbox.read_annotations(tmp_path / "out", where={"label": ["owl (male)"]})
    assert calls.boxes["start_s"].tolist() == [0, 2] and "marked as rejected: 1." in " ".join(calls.notes)


def test_a_mark_may_be_typed_in_any_case(tmp_path):
    boxes = read(tmp_path, "start;end;Review\n1;2; Rejected \n3;4;ACCEPTED\n")
    assert boxes[["start_s", "review"]].to_numpy().tolist() == [[3, "accepted"]]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,review\n1,2,\n3,4,reject\n",
        "start,end,review\n1,2,accepted\n3,4,no\n",
        "start,end,annotation_id,review\n1,2,1,\n3,4,1,0\n",
        "recording,start_s,end_s,review\na.wav,1,2,\na.wav,3,4,bad\n",
        "1.0\t2.0\towl\n2.0\t3.0\towl\n3.0\t4.0\towl (reject)\n",
    ],
)
def test_another_word_is_an_error_with_its_row(tmp_path, text):
    with pytest.raises(callbox.CallboxError, match=r"a\.csv, row 3: review is .* must be empty"):
        read(tmp_path, text)


def test_a_users_own_review_column_stays_theirs(tmp_path):
    assert read(tmp_path, "start,end,Review\n1,2,by Ann\n")["source_review"].tolist() == ["by Ann"]
    read(tmp_path, "start,end,Review\n1,2,accepted\n", "b.csv")
    both = callbox.read_annotations(tmp_path).boxes
    assert both[["review", "source_review"]].to_numpy().tolist() == [["", "by Ann"], ["accepted", ""]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("start,end\n1,2\n", [True]),
        ("start,end,annotation_id\n1,2,7\n", [True]),
        ("start,end,Annotation ID,Review\n1,2,7,\n3,4,7,accepted\n", [False, True]),
        ("start,end,confidence\n1,2,0.9\n", [False]),
        ("start,end,confidence\n1,2,5\n3,4,2\n", [True, True]),
        ("start,end,annotation_id,review\n1,2,1,\n3,4,1,accepted\n", [False, True]),
        ("start,end,confidence,review\n1,2,0.9,\n2,3,,\n3,4,0.2,accepted\n4,5,,doubtful\n", [0, 1, 1, 0]),
    ],
)
def test_a_persons_box_is_told_from_a_models(tmp_path, text, expected):
    boxes = read(tmp_path, text, doubtful=True)
    assert by_person(boxes).tolist() == expected and len(states(boxes)) == len(expected)


def test_a_table_and_its_reviewed_copy_are_never_read_together(tmp_path):
    read(tmp_path, "start,end\n1,9\n")
    read(tmp_path, "start,end,review\n1,2,accepted\n", "a.reviewed.csv")
    both = callbox.read_annotations(tmp_path)
    assert both.boxes["end_s"].tolist() == [9] and "a.reviewed.csv" in " ".join(both.notes)
