"""What is shown, and that no edit is lost."""

import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from reviews import BOUTS, Tab, opened, read, write_bouts, write_calls

import callbox
from callbox.annotations.writing import format_annotations
from callbox.commands.review import answers
from callbox.core.errors import CallboxError


@pytest.fixture
def calls(tmp_path):
    return write_calls(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "calls.reviewed.csv"


def test_the_least_sure_bout_comes_first_and_filters_narrow_the_queue(calls, review_audio, out):
    with opened(calls, review_audio) as tab:
        assert [view["annotation_id"] for view in [tab.shown["view"], *tab.shown["queue"]]] == list("3241")
        assert not out.exists()
        tab.change(*tab.boxes, review="accepted", advance=True)
        assert tab.shown["view"]["annotation_id"] == "2"
        assert tab.shown["progress"] == {"views": 4, "views_left": 3, "boxes": 32, "boxes_left": 24}
        assert tab.ask("look", advance=True, label="wren")["progress"]["boxes"] == 8
        assert tab.ask("look", advance=True, state="accepted")["view"]["annotation_id"] == "3"
        assert tab.ask("look", advance=True, recording="b.wav")["view"] is None


def test_an_edit_is_in_the_table_at_once_with_the_users_columns(calls, review_audio, out):
    original = calls.read_bytes()
    with opened(calls, review_audio) as tab:
        tab.change(tab.boxes[0], review="rejected")
        tab.draw(BOUTS[2][:1].assign(start_s=11.15, end_s=11.25))
        marked = read(out).query("review != ''")
        assert marked[["start_s", "review", "annotation_id", "note"]].to_numpy().tolist() == [
            [11.0, "rejected", 3, "003"],
            [11.15, "accepted", 3, "003"],
        ]
    assert calls.read_bytes() == original and len(read(out)) == 33


def test_undo_and_redo(calls, review_audio, out):
    with opened(calls, review_audio) as tab:
        before = tab.boxes
        step = tab.draw(BOUTS[2][:1].assign(end_s=11.45))  # round two calls, which give way
        after = tab.boxes
        assert len(after) == 7
        step = tab.ask("undo", step=step)["step"]
        assert tab.boxes == before and set(read(out)["review"]) == {""}
        tab.ask("undo", step=step)
        assert tab.boxes == after


def test_two_tabs_both_have_their_way_or_the_second_is_told(calls, review_audio, out):
    with opened(calls, review_audio) as one:
        two = Tab(one.teacher)
        first, second = two.boxes[:2]
        one.change(first, second, review="accepted")
        two.change(first, label="robin")
        with pytest.raises(CallboxError, match="changed elsewhere"):
            two.change(second, review="rejected")
    assert read(out).query("review != ''")["label"].tolist() == ["robin", "bird"]
    assert set(read(out)["review"]) == {"", "accepted"}


@pytest.mark.parametrize("running", [True, False])
def test_a_stale_copy_that_is_saved_elsewhere_is_merged(calls, review_audio, out, running):
    def save_elsewhere():
        copy.loc[0, "review"] = "Rejected"
        copy.loc[1, "end_s"] += 0.03
        drawn = pd.DataFrame([{"recording": "a.wav", "start_s": 4.0, "end_s": 4.2, "label": "owl"}])
        pd.concat([copy, drawn]).assign(checker="Ann").to_csv(out, index=False, encoding="utf-8-sig")

    with opened(calls, review_audio) as tab:
        tab.change(tab.boxes[0], review="accepted")
        copy = read(out)
        tab.change(tab.boxes[1], review="rejected")
        if running:
            save_elsewhere()
            assert "merged" in tab.ask("look")["notices"][0]
    if not running:
        save_elsewhere()
        with opened(calls, review_audio):
            pass
    table = read(out)
    assert dict(table.query("review != ''")[["start_s", "review"]].to_numpy()) == {
        1.0: "rejected",
        1.3: "accepted",
        4.0: "accepted",
        11.0: "accepted",
        11.3: "rejected",
    }
    assert len(table) == 33 and set(table["checker"]) == {"Ann"}


def test_a_selection_that_is_drawn_in_raven_lands_in_its_recording(review_audio, tmp_path):
    audio, out = shutil.copytree(review_audio, tmp_path / "audio"), tmp_path / "out.txt"
    shutil.copy(audio / "a.wav", audio / "b.wav")
    calls = write_calls(tmp_path)
    read(calls).assign(recording=["a.wav"] * 16 + ["b.wav"] * 16).to_csv(calls, index=False)
    with opened(calls, audio, out=out) as tab:
        tab.change(tab.boxes[0], review="accepted")
        copy = pd.read_csv(out, sep="\t", dtype=str)
        tab.change(tab.boxes[1], review="rejected")
        times = {"Begin Time (s)": "24.0", "End Time (s)": "24.2", "File Offset (s)": "4.0"}
        drawn = copy[-1:].loc[:, :"File Offset (s)"].assign(Selection="33", **times)
        pd.concat([copy, drawn]).to_csv(out, sep="\t", index=False, lineterminator="\r\n")
    marked = callbox.read_annotations(out, rejected=True).boxes.query("review != ''")
    assert marked["recording"].str.endswith("b.wav").all()
    assert marked[["start_s", "review"]].to_numpy().tolist() == [
        [4, "accepted"],
        [11, "accepted"],
        [11.3, "rejected"],
    ]


def test_a_box_that_is_changed_here_and_elsewhere_has_both_versions(calls, review_audio, out):
    with opened(calls, review_audio) as tab:
        tab.change(tab.boxes[0], review="accepted")
        copy = read(out)
        tab.change(tab.boxes[0], end_s=11.2)
        copy.replace({"end_s": {11.12: 11.1}}).to_csv(out, index=False)
        assert "both versions" in tab.ask("look")["notices"][-1]
    assert sorted(read(out).query("start_s == 11")["end_s"]) == [11.1, 11.2]


def test_a_table_that_cannot_be_read_is_left_alone_and_edits_wait_for_it(calls, review_audio, out):
    with pytest.raises(CallboxError, match="lacks your last edits"), opened(calls, review_audio) as tab:
        tab.change(tab.boxes[0], review="accepted")
        good = out.read_text()
        out.write_text(bad := good.replace("accepted", "perhaps"))
        tab.change(tab.boxes[1], review="rejected")
        assert "perhaps" in tab.shown["problem"]
    assert out.read_text() == bad
    out.write_text(good)
    with opened(calls, review_audio) as tab:
        assert [box["review"] for box in tab.boxes[:3]] == ["accepted", "rejected", ""]


def test_a_table_that_is_refined_again_keeps_the_reviewed_boxes(calls, review_audio, out):
    with opened(calls, review_audio) as tab:
        tab.change(*tab.boxes, review="accepted")
    table = read(calls)
    table.assign(end_s=table["end_s"] + 0.01).to_csv(calls, index=False)
    with opened(calls, review_audio):
        pass
    lengths_s = read(out).eval("end_s - start_s").round(3).groupby(read(out)["review"]).agg(list).to_dict()
    assert lengths_s == {"": [0.13] * 24, "accepted": [0.12] * 8}


def test_a_reviewed_table_goes_on_without_its_journal_or_its_source(calls, review_audio, out, tmp_path):
    with opened(calls, review_audio) as tab:
        tab.change(*tab.boxes, review="accepted")
    (other := tmp_path / "colleague").mkdir()
    with opened(sent := other / shutil.copy(out, other), review_audio) as tab:
        tab.change(*tab.boxes, review="rejected")
    assert read(sent)["review"].value_counts().to_dict() == {"": 16, "accepted": 8, "rejected": 8}
    shutil.copy(sent, out)
    (tmp_path / ".calls.reviewed.csv.journal").unlink()
    with opened(calls, review_audio) as tab:
        assert tab.shown["progress"] == {"views": 4, "views_left": 2, "boxes": 32, "boxes_left": 16}


def test_bouts_stay_in_view_and_none_vanishes(calls, review_audio, tmp_path):
    read(calls).query("annotation_id != 1").to_csv(calls, index=False)
    with opened(calls, review_audio, bouts=write_bouts(tmp_path)) as tab:
        assert [(box["start_s"], box["review"]) for box in tab.boxes] == [(0.95, "doubtful")]
        assert tab.ask("look", advance=True, seen=[tab.view])["view"]["start_s"] == 10.95


@pytest.mark.parametrize(("format", "ending"), [("raven", "txt"), ("audacity", "csv"), ("json", "csv")])
def test_other_formats(review_audio, tmp_path, format, ending):
    table = tmp_path / ("a.json" if format == "json" else "a.txt")
    table.write_text(format_annotations(pd.read_csv(write_bouts(tmp_path)), format))
    with opened(table, review_audio) as tab:
        tab.draw(BOUTS[0][:1])
    with opened(table, review_audio) as tab:
        assert [box["review"] for box in tab.boxes] == ["doubtful", "accepted"]
    boxes = callbox.read_annotations(tmp_path / f"a.reviewed.{ending}").boxes
    assert boxes[["start_s", "end_s", "label"]].to_numpy().tolist() == [[1, 1.12, "bird"]]


def test_bouts_with_a_rating_are_bouts(review_audio, tmp_path):
    bouts = write_bouts(tmp_path)
    read(bouts).assign(confidence=[1, 2, 3, 5]).to_csv(bouts, index=False)
    with opened(bouts, review_audio) as tab:
        assert tab.shown["view"]["annotation_id"] == "1"
        tab.change(*tab.boxes, review="rejected")
    assert read(tmp_path / "bouts.reviewed.csv")["source_confidence"].tolist() == [1, 2, 3, 5]


def test_detections_come_in_stretches_of_one_label(calls, review_audio):
    read(calls).drop(columns=["annotation_id", "review"]).to_csv(calls, index=False)
    with opened(calls, review_audio) as tab:
        assert [len(tab.boxes), *(view["boxes"] for view in tab.shown["queue"])] == [8, 16, 8]


def test_a_box_past_the_end_of_its_recording_says_so(calls, review_audio):
    read(calls)[:1].assign(start_s=30, end_s=31).to_csv(calls, index=False)
    with opened(calls, review_audio) as tab:
        assert "past the end of a.wav" in tab.shown["view"]["problem"]


@pytest.mark.parametrize("values", [{"end_s": 1}, {"start_s": -1}, {"low_hz": None}, {"review": "fine"}])
def test_a_box_that_could_not_be_read_back_is_refused(calls, review_audio, out, values):
    with opened(calls, review_audio) as tab, pytest.raises(ValidationError):
        tab.change(tab.boxes[0], **values)
    assert not out.exists()


def test_no_other_file_is_replaced(calls, review_audio, out, tmp_path):
    with pytest.raises(CallboxError), opened(calls, review_audio, out=calls):
        pass
    original = write_bouts(tmp_path).replace(out).read_bytes()
    with pytest.raises(CallboxError, match="is no reviewed table"), opened(calls, review_audio):
        pass
    assert out.read_bytes() == original


def test_a_journal_that_cannot_be_written_asks_for_another_folder(calls, review_audio, tmp_path):
    (tmp_path / ".calls.reviewed.csv.journal").mkdir()
    with pytest.raises(CallboxError, match="Give --out"), opened(calls, review_audio):
        pass


def test_a_second_review_of_one_table_is_refused(calls, review_audio):
    with (
        opened(calls, review_audio),
        pytest.raises(CallboxError, match="Another"),
        opened(calls, review_audio),
    ):
        pass


ACTIONS = st.one_of(
    st.fixed_dictionaries({"review": st.sampled_from(["accepted", "rejected"])}),
    st.fixed_dictionaries({"label": st.sampled_from(["=1+1", 'a,"b"', "007", "NA", "<i>é", ""])}),
    st.fixed_dictionaries({"end_s": st.just(13.25), "review": st.just("accepted")}),
    st.sampled_from(["undo", "save", {}]),
)


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 7), ACTIONS), min_size=3, max_size=7))
def test_the_files_at_any_moment_give_back_what_the_page_shows(tmp_path_factory, review_audio, actions):
    folder, killed = tmp_path_factory.mktemp("running"), tmp_path_factory.mktemp("killed")
    with pytest.MonkeyPatch.context() as patch, opened(write_calls(folder), review_audio) as tab:
        patch.setattr(answers, "QUICK_BOXES", 0)
        step = None
        for position, action in actions:
            if action == "save":
                tab.session.save()
            elif action == "undo":
                step = step and tab.ask("undo", step=step)["step"]
            elif tab.boxes:
                step = tab.change(tab.boxes[position % len(tab.boxes)], **action)
        shutil.copytree(folder, killed, dirs_exist_ok=True)
    with opened(killed / "calls.csv", review_audio) as again:
        pd.testing.assert_frame_equal(again.session.boxes.sort_index(), tab.session.boxes.sort_index())
