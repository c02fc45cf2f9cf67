"""Corrections from a reviewed table to a round's labels. Most stages run in this process, without DVC."""

import importlib
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from projects import run, set_params, stages_run
from reviews import Tab
from songs import around, record, series

import callbox
from callbox.commands.conversion import convert
from callbox.commands.project_review import reviewing
from callbox.commands.review.opening import open_dataset
from callbox.core.geometry import EDGES
from callbox.core.image import Image
from callbox.core.parquet import write_table
from callbox.core.paths import CLIPS, LABELS, PROPOSALS, reviewed_table
from callbox.datasets.clips import cut
from callbox.datasets.labelset import LabelSet
from callbox.labels.whole import whole_boxes
from callbox.project.add import add_corrections
from callbox.project.params import load_params
from callbox.project.remove import remove_dataset
from callbox.training.fine_tuning import teaching_calls

NAMES = ["a.wav", "b.wav", "c.wav", "d.wav"]
CALLS = pd.concat(
    [series(1 + k / 10, 0.3, 5).assign(recording=name) for k, name in enumerate(NAMES)], ignore_index=True
)


def stage(kind, *names):
    importlib.import_module(f"callbox.stages.{kind}").run(load_params(), *names)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corrections")
    for name, calls in CALLS.groupby("recording"):
        record(folder, calls, 15, name)
    around(CALLS).to_csv(folder / "bouts.csv", index=False)
    run("callbox", "init", folder / "birds")
    options = ["--audio", "../audio", "--annotations", "../bouts.csv", "--level", "bout"]
    run("callbox", "add", "marsh", *options, "--call-length", 0.3, cwd=folder / "birds")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "birds")
        stage("ingest", "marsh")
        stage("spectrograms", "marsh")
    return folder


@pytest.fixture
def birds(made, tmp_path, monkeypatch):
    copy = shutil.copytree(made, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(copy / "birds")
    return Path()


def reviewed():
    """a is checked, with a call moved and one rejected. In b one box is rejected, in c one is doubted.

    In d, a call is drawn outside the bout.
    """
    table = CALLS.assign(confidence=0.8, annotation_id=np.repeat([1, 2, 3, 4], 5), review="")
    table.loc[:4, "review"] = ["accepted", "accepted", "Rejected", "accepted", "accepted"]
    table.loc[0, ["end_s", "high_hz"]] = [1.42, 4321]
    table.loc[[6, 11], "review"] = ["rejected", "doubtful"]
    drawn = series(10, 0.3, 1).assign(recording="d.wav", review="")
    return pd.concat([table, drawn], ignore_index=True)


def with_annotations(table, level, name="marsh"):
    folder = Path("data/recordings", name)
    shutil.copytree("../audio", folder / "audio", dirs_exist_ok=True)
    shutil.rmtree(folder / "annotations", ignore_errors=True)
    (folder / "annotations").mkdir()
    table.to_csv(folder / "annotations/calls.csv", index=False)
    set_params(Path(), {f"datasets.{name}": {"level": level}})
    stage("ingest", name)


@pytest.mark.parametrize("method", ["guided", "published"])
def test_corrections_take_the_place_of_the_models_boxes(birds, method, capsys):
    reviewed().to_csv(reviewed_table("marsh"), index=False)
    set_params(
        birds,
        {"rule.method": method, "rounds.round1.teacher": "teacher.onnx" * (method != "guided") or "calls"},
    )
    stage("ingest", "marsh")
    stage("clips")
    # This teacher finds every call, but nothing in a, whose clips the published rule would discard.
    proposals = cut(CALLS[5:].assign(dataset="marsh"), LabelSet.read(CLIPS).clips, Image())[
        ["clip", *EDGES]
    ].assign(confidence=0.7)
    proposals["confidence"] += np.arange(len(proposals)) / 1000
    write_table(proposals, PROPOSALS / "round1.parquet")
    stage("refine", "round1")
    assert ("from 5 examples" in capsys.readouterr().out) == (method == "guided")

    table, labels = whole_boxes(LABELS / "round1"), LabelSet.read(LABELS / "round1")
    by_state = dict(list(table.groupby("review")))
    wanted = reviewed().loc[[0, 1, 3, 4, 20], EDGES].to_numpy()
    assert by_state["accepted"][EDGES].to_numpy() == pytest.approx(wanted)
    # The last 0.05 s of c's bout lies in a clip of its own, where the teacher has no box.
    doubts = [["c.wav", 1.95, "bird"], *[["c.wav", 4.5, "bird"]] * (method == "published")]
    assert by_state["doubtful"][["recording", "start_s", "label"]].to_numpy().tolist() == doubts
    assert len(by_state["rejected"]) == 2
    unreviewed = CALLS[5:].drop([6, 11])
    assert by_state[""]["recording"].tolist() == unreviewed["recording"].tolist()
    assert by_state[""]["start_s"].tolist() == pytest.approx(unreviewed["start_s"].tolist(), abs=0.06)
    uses = labels.clips["use"][labels.boxes["clip"]]
    assert set(uses) <= {"train", "val"} and labels.boxes["clip"].is_monotonic_increasing
    assert not labels.validates_on_calls

    plain, notes = convert(Path("round1"), None, None, audio=None, columns={}, where={}, overwrite=False)
    assert plain.count(",marsh\n") == 18 and f"marked as doubtful: {len(doubts)}" in notes[0]
    result = callbox.export("round1", "yolo", "../yolo")
    assert (
        result.boxes == len(labels.boxes) < callbox.export("round1", "coco", "../yolo", doubtful=True).boxes
    )
    assert callbox.export("data/labels/round1", "clips", "../clips", rejected=True).files == 20


@pytest.mark.parametrize(("confidence", "stays"), [(0.1, False), (0.7, True)])
def test_only_the_models_own_doubt_is_judged_anew(birds, confidence, stays):
    table = reviewed()
    table.loc[11, "confidence"] = confidence
    table.to_csv(reviewed_table("marsh"), index=False)
    stage("ingest", "marsh")
    assert ("doubtful" in set(pd.read_parquet("data/tables/marsh/decisions.parquet")["review"])) == stays


def test_at_level_call_doubt_is_masked_and_only_a_persons_boxes_validate(birds):
    with_annotations(reviewed(), "call")
    stage("clips")
    stage("labels", "calls")
    labels = LabelSet.read(LABELS / "calls")
    assert set(labels.used_for("val")["recording"]) == {"a.wav"} and labels.validates_on_calls
    assert labels.validation()[1]["start_s"].tolist() == pytest.approx([1, 1.75, 3.25, 4])
    assert set(labels.masks["start_s"]) == {1.95} and not {1.85, 1.95, 2.5} & set(labels.boxes["start_s"])
    assert set(labels.clips["use"][labels.masks["clip"]]) == {"train"}
    assert not teaching_calls(labels).query("start_s < 9")["clear"].any()

    with_annotations(CALLS.assign(confidence=0.8), "call")
    stage("clips")
    assert not LabelSet.read(CLIPS).validates_on_calls


def test_validation_goes_round_doubtful_boxes(birds):
    doubts = pd.concat(series(9.1, 0.3, 1).assign(recording=name, review="doubtful") for name in NAMES)
    with_annotations(pd.concat([CALLS, doubts]), "call")
    stage("clips")
    labels = LabelSet.read(CLIPS)
    spans, calls = labels.validation()
    ends_s = spans["span_start_s"] + spans["duration_s"]
    assert labels.validates_on_calls and len(calls) >= 5
    assert set(zip(spans["span_start_s"], ends_s, strict=True)) == {(0, 9), (10.5, 15)}


def test_corrections_to_call_labels_replace_just_their_boxes(birds):
    with_annotations(CALLS, "call")
    with open_dataset("marsh") as teacher:
        tab = Tab(teacher)
        tab.ask("look", state="all", recording="a.wav")
        tab.change(*tab.boxes, review="rejected")
    table = pd.read_csv(reviewed_table("marsh"))
    table.loc[1, "end_s"] = 2.82  # which joins it with the next
    table.drop(2).to_csv(reviewed_table("marsh"), index=False)
    stage("ingest", "marsh")
    calls = pd.read_parquet("data/tables/marsh/annotations.parquet")
    assert sorted(calls["end_s"]) == sorted([2.82, *CALLS["end_s"][3:]]) and "confidence" not in calls


def test_the_page_fills_up_partial_corrections_and_its_edits_reach_the_pipeline(birds):
    table = reviewed_table("marsh")
    CALLS[:5].assign(review="accepted").to_csv(table, index=False)
    with open_dataset("marsh") as teacher:
        tab = Tab(teacher)
        assert tab.shown["progress"] == {"views": 4, "views_left": 3, "boxes": 8, "boxes_left": 3}
        tab.teach()
        tab.change(*tab.boxes, review="accepted")
    stored = table.read_bytes()
    with open_dataset("marsh") as teacher:
        assert Tab(teacher).shown["progress"]["views_left"] == 2
    assert table.read_bytes() == stored and Path(f"{table}.dvc").exists()
    stage("ingest", "marsh")
    decided = pd.read_parquet("data/tables/marsh/decisions.parquet")
    assert len(decided) == 10 and decided["checked"].all()


def test_the_page_corrects_call_labels(birds):
    with_annotations(CALLS, "call")
    with open_dataset("marsh") as teacher:
        tab = Tab(teacher)
        tab.ask("look", state="all")
        tab.change(tab.boxes[0], review="rejected")
    stage("ingest", "marsh")
    assert len(pd.read_parquet("data/tables/marsh/annotations.parquet")) == len(CALLS) - 1


def test_bouts_and_their_calls_never_train_at_once(birds):
    with_annotations(CALLS, "call", "calls2")
    stage("spectrograms", "calls2")
    with pytest.raises(callbox.CallboxError, match=r"(?s)contradict.*a.wav in datasets.marsh is also a.wav"):
        stage("clips")
    reviewed().to_csv("data/recordings/marsh/annotations/calls.csv", index=False)
    with pytest.raises(callbox.CallboxError, match=r"a.wav: bouts.csv and calls.csv"):
        stage("ingest", "marsh")


def test_corrections_are_kept_under_dvc_and_rerun_what_reads_them(birds):
    table, decided = reviewed_table("marsh"), Path("data/tables/marsh/decisions.parquet")
    with reviewing("marsh") as dataset:
        assert len(callbox.read_annotations(dataset.table).boxes) == 20
        with pytest.raises(callbox.CallboxError, match="is running"):
            remove_dataset("marsh")
    run("dvc", "repro", "ingest@marsh")
    assert not decided.exists()

    reviewed().assign(note="mine").to_csv("../checked.csv", sep=";", decimal=",", index=False)
    with pytest.raises(callbox.CallboxError, match="--replace"):
        add_corrections("marsh", Path("../checked.csv"), replace=False)
    assert "5 accepted, 2 rejected" in run(
        "callbox", "add", "marsh", "--reviewed", "../checked.csv", "--replace"
    )
    assert stages_run(run("dvc", "repro", "ingest@marsh")) == ["ingest@marsh"] and decided.exists()
    files = run("git", "ls-files", "--cached", "--others", "--exclude-standard").split()
    assert f"{table.as_posix()}.dvc" in files and table.as_posix() not in files

    content = table.read_bytes()
    table.unlink()
    with pytest.raises(callbox.CallboxError, match="dvc pull"):
        stage("ingest", "marsh")
    run("dvc", "checkout", f"{table}.dvc")
    assert table.read_bytes() == content and b",mine" in content
    remove_dataset("marsh")
    assert not list(table.parent.glob("marsh*"))
