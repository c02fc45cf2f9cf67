"""The project that `callbox init` makes, from bout labels alone and then with more."""

import shutil

import pandas as pd
import pytest
from projects import SHORT_TUNING, commit, copy_of, run, set_params, stages_run, summary
from reports import checked_report, table, texts

import callbox
from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.models.shipped import SPLITTER
from callbox.scores.evaluation import Evaluation, steady_best

QUICK = {"train.init": "random", "train.batch": 4, "train.epochs": 30, "baselines": []}


@pytest.fixture(scope="module")
def bouts_project(sites, tmp_path_factory):
    folder, marsh = tmp_path_factory.mktemp("bouts"), sites / "marsh"
    pd.read_csv(marsh / "truth/calls.csv").groupby("label").head(2).to_csv(
        folder / "examples.csv", index=False
    )
    run("callbox", "init", project := folder / "project")
    tables = [
        "--annotations",
        marsh / "annotations",
        "--truth",
        marsh / "truth",
        "--examples",
        "../examples.csv",
    ]
    run("callbox", "add", "marsh", "--audio", marsh / "audio", *tables, "--level", "bout", cwd=project)
    set_params(project, QUICK | SHORT_TUNING)
    assert "from 2 examples" in run("dvc", "repro", cwd=project)
    commit(project)
    return project


def test_bouts_alone_give_a_detector_and_a_report_and_no_f1(bouts_project, sites):
    scores = summary(bouts_project)
    assert list(scores) == ["round1"] and scores["round1"]["label_f1"] > 0.6
    assert [key for key in scores["round1"] if "f1" in key] == ["label_f1"]
    page = (bouts_project / "report.html").read_text("utf-8")
    assert "no F1 can be given" in page and "F1 on the validation clips" not in page
    model = bouts_project / "models/release/model.onnx"
    assert Detector.open(model).metadata.val_f1_iou50 is None
    assert len(callbox.detect(sites / "marsh/audio", model).boxes) > 10
    assert stages_run(run("dvc", "repro", cwd=bouts_project)) == []


def test_its_report_shows_nothing_of_other_methods(bouts_project):
    with checked_report(bouts_project / "report.html") as page:
        assert "no F1 can be given" in page.inner_text(".headline") and not page.locator("#mistakes").count()
        assert texts(page, "#models dt") == ["round1", "release"]
        assert "the splitter" in (models := page.inner_text("#models")) and "call labels" not in models
        assert list(table(page, "Validation")["round1"]) == ["Threshold"]
        shown = " ".join(texts(page, "thead th, .key, option, figcaption")).lower()
        assert "masked" in shown and "teacher" not in shown and "discarded" not in shown


def test_the_threshold_comes_from_refined_calls_that_did_not_train(bouts_project, sites):
    labels = LabelSet.read(bouts_project / "data/labels/round1")
    spans, calls = labels.validation()
    assert len(spans) and not set(spans["recording"]) & set(labels.used_for("train")["recording"])
    marsh, examples = sites / "marsh", bouts_project / "data/recordings/marsh/examples"
    table = callbox.refine(marsh / "annotations", marsh / "audio", examples=examples).boxes
    table = table[(table["review"] != "doubtful") & table["recording"].isin(spans["recording"])]
    assert sorted(calls["start_s"]) == pytest.approx(sorted(table["start_s"]), abs=0.01)
    detector = Detector.open(bouts_project / "models/round1/model.onnx")
    curve = Evaluation.run(detector, spans, calls, bouts_project / "data/spectrograms").curves()["iou50"]
    assert summary(bouts_project)["round1"]["threshold"] == curve.threshold[steady_best(curve)]


def test_call_labels_fine_tune_the_splitter_once(bouts_project, sites, tmp_path):
    copy, ridge = copy_of(bouts_project, tmp_path), sites / "ridge"
    tables = ["--annotations", ridge / "annotations", "--level", "call"]
    run("callbox", "add", "ridge", "--audio", ridge / "audio", *tables, cwd=copy)
    set_params(copy, {"train.teacher_epochs": 1})
    assert "splitter: fine-tuned on" in run("dvc", "repro", "refine@round1", cwd=copy)
    tuned, boxes = copy / "models/splitter/model.onnx", "data/labels/round1/boxes.parquet"
    assert tuned.read_bytes() != SPLITTER.read_bytes()
    made, before = (
        pd.read_parquet(project / boxes)["confidence"].dropna() for project in (copy, bouts_project)
    )
    assert made.sum() != before.sum()
    callbox.refine(sites / "marsh/annotations", sites / "marsh/audio", tuned, tmp_path / "calls")
    assert callbox.score(tmp_path / "calls", sites / "marsh/truth")["f1_iou50"] > 0.5

    set_params(copy, {"rule.conf": 0.3})
    assert stages_run(run("dvc", "repro", "refine@round1", cwd=copy)) == ["refine@round1"]


def test_call_labels_are_examples_for_bouts_of_their_label(sites, tmp_path):
    """Only those that train, and so neither validation's nor the hold-out's."""
    marsh, project = sites / "marsh", tmp_path / "project"
    truth = pd.read_csv(marsh / "truth/calls.csv")
    label = truth["label"].mode()[0]
    calls = pd.DataFrame({"start_s": [1.0, 4.0, 7.0], "label": label.upper()})
    run("callbox", "init", project)
    options = ["--audio", marsh / "audio", "--annotations", marsh / "annotations", "--level", "bout"]
    run("callbox", "add", "marsh", *options, cwd=project)
    for name, length_s, more in [("ridge", 0.123, []), ("summit", 0.9, ["--holdout"])]:
        names = pd.DataFrame({"recording": sorted(path.name for path in (sites / name / "audio").iterdir())})
        table = names.merge(calls.assign(end_s=calls["start_s"] + length_s), "cross")
        table.to_csv(tmp_path / "calls.csv", index=False)
        options = ["--audio", sites / name / "audio", "--annotations", "../calls.csv", "--level", "call"]
        run("callbox", "add", name, *options, *more, cwd=project)
    set_params(project, QUICK | SHORT_TUNING | {"train.teacher_epochs": 1})
    said = run("dvc", "repro", "refine@round1", cwd=project)
    training = LabelSet.read(project / "data/labels/calls").used_for("train")["recording"].nunique()
    assert 0 < training < 10 and f"{label}: calls of 0.12 s, from {3 * training} examples." in said
    assert said.count(" examples.") == 1 and "as estimated" in said


def test_a_model_file_teaches_and_is_a_dependency(bouts_project, project, model, tmp_path):
    copy = copy_of(bouts_project, tmp_path)
    set_params(copy, {"rule.method": "consensus", "spectrogram.bands": 64})
    assert "needs a dataset of level call" in run("callbox", "check", cwd=copy, ok=False)
    for teacher, message in [
        ("../teacher.onnx", "leaves the project"),
        ("absent.onnx", "no such model file"),
        ("models/round1/model.onnx", "the pipeline overwrites"),
        (str(SPLITTER), "is a splitter"),
    ]:
        set_params(copy, {"rounds.round1.teacher": teacher})
        assert message in run("callbox", "check", cwd=copy, ok=False)

    shutil.copyfile(model, copy / "teacher.onnx")
    set_params(copy, {"rounds.round1.teacher": "teacher.onnx"})
    run("dvc", "repro", "refine@round1", cwd=copy)
    # The teacher sees its own image, and not the project's 64 bands.
    proposals = "data/proposals/round1.parquet"
    assert pd.read_parquet(copy / proposals).equals(pd.read_parquet(project / proposals))
    assert len(LabelSet.read(copy / "data/labels/round1").boxes) > 20
    shutil.copyfile(project / "models/round1/model.onnx", copy / "teacher.onnx")
    again = stages_run(run("dvc", "repro", "refine@round1", cwd=copy))
    assert again == ["propose_from_teacher@round1", "refine@round1"]
