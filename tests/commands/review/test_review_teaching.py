import pandas as pd
import pytest
import songs
from reviews import BOUTS, opened, read, write_bouts, write_calls

from callbox.commands.review.views import LONGEST_S
from callbox.core.errors import CallboxError
from callbox.labels.lesson import Lesson

BIRD = pd.concat(BOUTS[:3])


def test_two_drawn_calls_split_all_bouts_of_their_label_and_no_other(review_audio, tmp_path):
    out = tmp_path / "bouts.reviewed.csv"
    with opened(write_bouts(tmp_path), review_audio) as tab:
        tab.draw(BOUTS[0][:2])
        before = read(out).drop(columns="revision")
        step = tab.teach()
        assert len(tab.boxes) == 8 and tab.shown["taught"]["lengths_s"] == pytest.approx([0.12])
        after = read(out).drop(columns="revision")
        assert songs.f1(after.query("label == 'bird' and review != 'doubtful'"), BIRD) > 0.95
        assert after.groupby("annotation_id")["note"].agg(set).tolist() == [{"a"}, {"b"}, {"c"}, {"d"}]
        kept = "review == 'accepted' or label == 'wren'"
        assert after.query(kept).to_csv(index=False) == before.query(kept).to_csv(index=False)
        tab.ask("undo", step=step)
        pd.testing.assert_frame_equal(read(out).drop(columns="revision"), before)


def test_without_an_example_the_call_length_is_estimated(review_audio, tmp_path):
    with opened(write_bouts(tmp_path), review_audio) as tab:
        tab.ask("look", advance=True, label="wren")
        tab.teach()
        assert tab.shown["taught"]["examples"] == 0 and songs.f1(pd.DataFrame(tab.boxes), BOUTS[3]) > 0.9


def test_reviewed_boxes_never_change_and_a_rejected_one_does_not_come_back(review_audio, tmp_path):
    with opened(write_calls(tmp_path), review_audio, bouts=write_bouts(tmp_path)) as tab:
        tab.change(*tab.boxes[:7], review="accepted")
        tab.change(tab.boxes[7], review="rejected", advance=True)
        tab.change(tab.boxes[0], review="rejected")
        tab.change(tab.boxes[1], review="doubtful", confidence=None)
        before = tab.session.boxes.query("review != ''")
        tab.teach()
        pd.testing.assert_frame_equal(tab.session.boxes.loc[before.index], before)
        assert [box["review"] for box in tab.boxes] == ["rejected", "doubtful", *[""] * 6]
        assert (tab.session.boxes["annotation_id"] == "3").sum() == 8


def test_a_long_bout_comes_in_parts_and_no_call_is_cut_or_doubled(tmp_path):
    calls = songs.series(1, 0.3, 57)
    songs.record(tmp_path, calls, LONGEST_S + 5)
    songs.around(calls, band=False).to_csv(tmp_path / "bouts.csv", index=False)
    with opened(tmp_path / "bouts.csv", tmp_path / "audio") as tab:
        assert tab.shown["progress"]["views"] == 2
        tab.draw(calls[:2])
        tab.teach()
    assert songs.f1(read(tmp_path / "bouts.reviewed.csv").query("review != 'doubtful'"), calls) == 1


def test_a_bout_that_cannot_be_read_stays_and_the_others_are_redone(review_audio, tmp_path, monkeypatch):
    def calls(lesson, bouts, real=Lesson.calls):
        if (bouts.edges[:, 0] == 5.95).any():
            raise CallboxError("a.wav is damaged")
        return real(lesson, bouts)

    monkeypatch.setattr(Lesson, "calls", calls)
    with opened(write_bouts(tmp_path), review_audio) as tab:
        tab.draw(BOUTS[0][:2])
        tab.teach()
        assert tab.ask("look")["notices"] == ["Not redone: a.wav is damaged"]
        assert tab.session.boxes.groupby("annotation_id").size().tolist() == [8, 1, 8, 1]


def test_a_box_that_is_rejected_in_one_bout_can_be_the_call_of_another_label(review_audio, tmp_path):
    bouts, calls = write_bouts(tmp_path), tmp_path / "calls.csv"
    pd.concat([read(bouts)[:1], read(bouts)[:1].assign(label="robin")]).to_csv(bouts, index=False)
    BOUTS[0].assign(label="robin", confidence=0.5, annotation_id=2, review="rejected").to_csv(
        calls, index=False
    )
    with opened(calls, review_audio, bouts=bouts) as tab:
        tab.draw(BOUTS[0][:1])
        tab.teach()
        assert songs.f1(pd.DataFrame(tab.boxes), BOUTS[0]) == 1


def test_each_bout_is_split_by_the_call_type_that_suits_it(tmp_path):
    trills = [songs.series(start_s, 0.06, 12) for start_s in (1, 4)]
    wails = [songs.series(start_s, 0.9, 4, period=1.6) for start_s in (7, 14)]
    songs.record(tmp_path, calls := pd.concat([*trills, *wails]), 21)
    pd.concat(map(songs.around, [*trills, *wails])).to_csv(tmp_path / "bouts.csv", index=False)
    with opened(tmp_path / "bouts.csv", tmp_path / "audio") as tab:
        wailing = tab.shown["queue"][1]["id"]
        tab.draw(trills[0])
        tab.ask("look", view=wailing)
        tab.draw(wails[0][:1])
        tab.teach()
        assert tab.shown["taught"]["lengths_s"] == pytest.approx([0.06, 0.9])
    assert songs.f1(read(tmp_path / "bouts.reviewed.csv").query("review != 'doubtful'"), calls) > 0.95
