"""The guided method with the shipped splitter, through `refine`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import run
from songs import around, f1, record, refine, series, sure
from strategies import boxes

import callbox
from callbox.core.geometry import EDGES
from callbox.labels import splitter_views
from callbox.labels.calls import Labelled
from callbox.labels.examples import drawn_alike
from callbox.models.shipped import SPLITTER, SPLITTER_CHECKPOINT


@pytest.fixture(scope="module")
def two_birds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two birds")
    calls = pd.concat(
        [series(1, 0.08, 30, 6000, "wren"), series(1.3, 0.6, 6, 1200, "owl")], ignore_index=True
    )
    record(folder, calls, 12)
    return folder, calls


@pytest.mark.parametrize("length_s", [0.01, 0.04, 0.3, 2, 10])
@pytest.mark.parametrize("told", ["examples", "length", "nothing"])
def test_calls_of_any_length(tmp_path, length_s, told):
    calls = series(1, length_s, 40 if length_s < 0.1 else 6, period=max(2.5, 0.1 / length_s))
    record(tmp_path, calls, calls["end_s"].max() + 1)
    options = {"examples": {"examples": calls[1:3]}, "length": {"call_length_s": length_s}, "nothing": {}}
    result = refine(tmp_path, around(calls, band=told != "length"), **options[told])
    assert f1(sure(result).assign(low_hz=np.nan), calls) > 0.9
    factor = result.call_lengths["call_length_s"].item() / length_s
    assert 1 / 3 < factor < 3 if told == "nothing" else factor == pytest.approx(1)


def test_overlapping_bouts_each_get_their_own_calls_and_length(two_birds):
    folder, calls = two_birds
    result = refine(folder, around(calls), calls[3:6])
    for label, own in sure(result).groupby("label"):
        assert f1(own, calls[calls["label"] == label]) > 0.9
    lengths = result.call_lengths.set_index("label")
    assert lengths.loc["wren"].tolist() == [pytest.approx(0.08), "examples", 3]
    assert lengths.loc["owl"].tolist() == [pytest.approx(0.6, rel=0.3), "estimated", 0]


def test_a_call_in_two_bouts_comes_once(two_birds):
    folder, calls = two_birds
    wren = calls[calls["label"] == "wren"]
    result = refine(folder, pd.concat([around(wren[:20]), around(wren[10:])]), wren[12:14])
    assert len(sure(result)) == 30 and f1(sure(result), wren) == 1 and result.unreplaced.empty


def test_the_order_of_the_rows_changes_nothing(two_birds):
    folder, calls = two_birds
    a, b = (refine(folder, calls[::step], calls[30:][::step]).boxes[EDGES] for step in (1, -1))
    assert len(a) >= len(calls) and a.equals(b)


def test_a_bout_of_one_call_stays_one_call(tmp_path):
    calls = series(1, 0.4, 1)
    record(tmp_path, calls, 3)
    assert f1(sure(refine(tmp_path, calls)), calls) == 1


def test_no_call_is_cut_at_a_window_or_a_minute(tmp_path, monkeypatch):
    calls = series(0.5, 0.23, 230, period=2.13)
    record(tmp_path, calls, 115)
    monkeypatch.setattr(splitter_views, "CORE_FRAMES", 128)
    found = sure(refine(tmp_path, around(calls), call_length_s=0.23))
    times = ["start_s", "end_s"]
    assert found[times].to_numpy() == pytest.approx(calls[times].to_numpy(), abs=0.06)


def test_a_long_call_among_short_ones_stays_whole(tmp_path):
    calls = pd.concat([series(1, 0.8, 4), series(9, 5, 1), series(15, 0.8, 4)], ignore_index=True)
    record(tmp_path, calls, 24)
    long = sure(refine(tmp_path, around(calls), calls[:3])).query("9 < end_s < 14.5")
    assert long[["start_s", "end_s"]].to_numpy() == pytest.approx(np.array([[9, 14]]), abs=0.5)


def test_examples_come_out_unchanged_and_once(two_birds):
    folder, calls = two_birds
    examples = calls[3:6].assign(label=["wren", "Wren", ""], start_s=calls["start_s"] - 0.0123456)
    examples.loc[3, ["low_hz", "high_hz"]] = np.nan
    found = sure(refine(folder, around(calls), examples))
    kept = found[found["confidence"] == 1]
    assert kept[EDGES].to_numpy() == pytest.approx(examples[EDGES].to_numpy(), abs=1e-9, nan_ok=True)
    assert kept["label"].tolist() == ["wren", "Wren", ""] and set(kept["annotation_id"]) <= {"1", "2"}
    assert len(found) == len(calls)


def test_examples_with_other_labels_guide_the_bout_they_lie_in(two_birds):
    folder, calls = two_birds
    wren = calls[calls["label"] == "wren"]
    assert refine(folder, around(wren), wren[:2].assign(label="call")).call_lengths["examples"].item() == 2
    result = refine(folder, around(wren), wren[:2].assign(label=["wren", "robin"]))
    assert result.call_lengths["examples"].item() == 1 and "'robin'" in result.notes[-1]


def test_examples_from_a_recording_without_bouts_guide_and_are_not_written(tmp_path):
    calls = series(1, 0.2, 6)
    for name in ("a.wav", "b.wav"):
        record(tmp_path, calls, 5, name)
    result = refine(tmp_path, around(calls), calls[:2].assign(recording="b.wav"))
    assert result.call_lengths["examples"].item() == 2 and f1(sure(result), calls) == 1


def test_top_and_bottom_move_only_as_far_as_the_examples_agree():
    found = np.array([[k, k + 0.2, 2000, 4000] for k in range(5)], float)
    made, sure = Labelled(found, np.zeros(5, int), np.zeros(5, int)), np.ones(5, bool)
    errors = np.array([[0, 0.05, error, 500] for error in (300, -250, 200, -300)])
    moved = drawn_alike(made, sure, Labelled(found[:4] + errors, np.zeros(4, int), np.zeros(4, int)))
    assert moved[4] == pytest.approx([4, 4.2, 2000, 4500])


def test_a_bout_without_a_call_stays_as_doubtful(tmp_path):
    calls = series(1, 0.2, 6)
    record(tmp_path, calls, 12)
    empty = around(calls).assign(start_s=6, end_s=11)
    result = refine(tmp_path, pd.concat([around(calls), empty, empty.assign(low_hz=15500, high_hz=16000)]))
    doubtful = result.boxes[result.boxes["review"] == "doubtful"]
    assert doubtful[EDGES].to_numpy()[0] == pytest.approx(empty[EDGES].to_numpy()[0])
    assert result.unreplaced["reason"].tolist() == ["no_teacher_box", "outside_band"]
    assert f1(sure(result), calls) == 1


@settings(max_examples=15)
@given(st.lists(st.tuples(boxes(), st.sampled_from(["a", "b"])), max_size=4), st.booleans())
def test_any_bouts_give_boxes_inside_them_and_none_vanishes(two_birds, drawn, with_example):
    bouts = pd.DataFrame([(*box, label) for box, label in drawn], columns=[*EDGES, "label"])
    bouts = bouts.assign(recording="a.wav", annotation_id=(bouts.index + 1).astype("str"))
    result = refine(two_birds[0], bouts, two_birds[1][:1].assign(label="a") if with_example else None)
    made = result.boxes[result.boxes["confidence"] < 1]
    pairs = made.merge(bouts, on=["annotation_id", "label"], suffixes=("", "_bout"))
    inside = "start_s_bout <= start_s < end_s <= end_s_bout & low_hz_bout <= low_hz < high_hz <= high_hz_bout"
    assert len(pairs) == len(made) and pairs.eval(inside).all()
    assert {*made["annotation_id"], *result.unreplaced["annotation_id"]} == set(bouts["annotation_id"])


def test_the_command_takes_audacity_tracks_that_name_no_recording(tmp_path):
    calls = series(1, 0.2, 6)
    record(tmp_path, calls, 5)
    callbox.write_annotations(around(calls), "audacity", tmp_path / "bouts.txt")
    callbox.write_annotations(calls[:2], "audacity", tmp_path / "examples.txt")
    command = ["callbox", "refine", "bouts.txt", "--examples", "examples.txt", "-o", "calls.txt", "--audio"]
    said = run(*command, "audio", cwd=tmp_path)
    assert "bird: calls of 0.2 s, from 2 examples" in said and "is taken for a.wav" in said
    assert f1(callbox.read_annotations(tmp_path / "calls.txt").boxes, calls) == 1

    (tmp_path / "calls.txt").unlink()
    record(tmp_path, calls, 5, "b.wav")
    assert "matches no recording" in run(*command, "audio", cwd=tmp_path, ok=False)
    assert "Wrote 6 calls" in run(*command, "audio/b.wav", cwd=tmp_path)


def test_mistakes_are_named(two_birds, tmp_path):
    folder, calls = two_birds
    for options, message in [
        ({"call_length_s": 11}, "from 0.01 to 10"),
        ({"method": "consensus"}, "takes a detector, and no model is given"),
        ({"method": "published", "model": SPLITTER}, "is a splitter"),
        ({"method": "best"}, "must be one of"),
        ({"examples": calls[:0]}, "holds no examples"),
        ({"examples": calls[:1].assign(end_s=99)}, "examples.csv, row 2"),
        ({"examples": calls[:1], "out": folder / "examples.csv"}, "examples.csv"),
    ]:
        with pytest.raises(callbox.CallboxError, match=message):
            refine(folder, around(calls), **options)
    for path in (SPLITTER, SPLITTER_CHECKPOINT):
        with pytest.raises(callbox.CallboxError, match="is a splitter"):
            callbox.detect(folder / "audio", path)


def test_the_checkpoint_gives_what_the_onnx_file_does(two_birds):
    folder, calls = two_birds
    a, b = (refine(folder, around(calls), model=path).boxes for path in (SPLITTER, SPLITTER_CHECKPOINT))
    assert len(a) > 30 and a[EDGES].to_numpy() == pytest.approx(b[EDGES].to_numpy(), rel=1e-3)
