"""The recipe under real DVC."""

import json
import socket
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from projects import ROOT, commit, copy_of, run, set_params, stages_run, summary
from reports import checked_report, table, texts
from ruamel.yaml import YAML

from callbox.datasets.labelset import LabelSet
from callbox.project.pipeline import dvc_yaml
from callbox.project.presets import params_yaml

SCORED = ["calls", "human", "round1", "round2"]
RULE_STAGES = [
    *["check", "refine@round1", "train_round@round1", "propose_from_teacher@round2", "refine@round2"],
    *[
        "train_round@round2",
        "evaluate_round@round1",
        "evaluate_round@round2",
        "labels_release",
        "train_release",
    ],
    *["summary", "tables", "report"],
]


def labels(project, name):
    return LabelSet.read(project / "data" / "labels" / name)


def experiments(project):
    """Each experiment's params and summary, as `dvc exp show` gives them."""
    shown = json.loads(run("dvc", "exp", "show", "--json", cwd=project))[1]["experiments"]
    found = {experiment["name"]: experiment["revs"][0]["data"] for experiment in shown}
    return {
        name: (data["params"]["params.yaml"]["data"], data["metrics"]["metrics/summary.json"]["data"])
        for name, data in found.items()
    }


def test_the_repository_and_init_share_one_source():
    assert (ROOT / "dvc.yaml").read_text() == dvc_yaml(from_source=True), "run `make dvc.yaml`"
    assert YAML().load(ROOT / "params.yaml") == YAML().load(params_yaml("demo"))


def test_stages_depend_only_on_the_source_they_use():
    stages = YAML().load(ROOT / "dvc.yaml")["stages"]
    users = {
        module: {
            name
            for name, stage in stages.items()
            if f"src/callbox/{module}" in stage.get("do", stage).get("deps", [])
        }
        for module in (
            "training/trainer.py",
            "models/network/compact.yaml",
            "models/network/swift.yaml",
            "datasets/simulate/sites.py",
            "cli/calls.py",
            "project/roles.py",
            "labels/published.py",
            "labels/truth.py",
            "results/analysis/model_tables.py",
        )
    }
    assert users["training/trainer.py"] == {
        "init",
        "splitter",
        "train_calls",
        "train",
        "train_round",
        "train_release",
    }
    assert users["results/analysis/model_tables.py"] == {"tables"}
    assert users["datasets/simulate/sites.py"] == {"simulate"} and not users["cli/calls.py"]
    assert {"clips", "refine"} <= users["project/roles.py"]
    assert "train_calls" not in users["labels/published.py"] and "refine" not in users["labels/truth.py"]


def test_the_summary_has_every_scored_model(project):
    scores = summary(project)
    assert list(scores) == SCORED
    for entry in scores.values():
        assert 1 >= entry["f1_iou25"] >= entry["f1_iou50"] >= entry["f1_iou75"] >= 0
        assert entry["f1_at_val_threshold"] <= entry["f1_iou50"] and 0 < entry["threshold"] < 1
    assert scores["calls"]["val_f1_iou50"] > 0.3 and scores["calls"]["f1_iou25"] > 0.3
    assert scores["round1"]["f1_iou25"] > 0.2 and scores["round1"]["label_f1"] > 0.1
    assert "discarded_clips" in scores["round2"]


def test_a_second_repro_runs_nothing(project):
    assert stages_run(run("dvc", "repro", cwd=project)) == []
    assert run("git", "status", "--short", cwd=project) == ""


def test_the_network_watcher_refuses_and_logs(watch, tmp_path):
    attempt = "import socket\ntry: socket.create_connection({}); print('in')\nexcept OSError: pass"
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", attempt.format(server.getsockname())]
        assert run(*command) == "in\n"
        assert run(*command, env=watch | {"NETWORK_LOG": str(tmp_path / "log")}) == ""
    assert "socket.getaddrinfo ('127.0.0.1'" in (tmp_path / "log").read_text()


def test_nothing_touches_the_network_or_the_users_ultralytics_settings(project, watch):
    assert Path(watch["NETWORK_LOG"]).read_text() == ""
    assert not (Path(watch["XDG_CONFIG_HOME"]) / "Ultralytics").exists()


def test_training_logs_each_epoch(project):
    curve = pd.read_csv(project / "metrics/training/round1/plots/metrics/train/box_loss.tsv", sep="\t")
    assert len(curve) == 6 and curve["box_loss"].iloc[-1] < curve["box_loss"].iloc[0]


def test_only_release_sees_the_holdout(project):
    for name in SCORED:
        clips = labels(project, name).clips
        assert "summit" not in set(clips["dataset"])
        assert set(clips.loc[clips["use"] == "val", "dataset"]) == {"ridge"}
        uses = clips.groupby("use")["recording"].agg(set)
        assert not uses["train"] & uses["val"]
    assert set(labels(project, "calls").clips["dataset"]) == {"ridge"}
    assert "summit" in set(labels(project, "release").used_for("train")["dataset"])


def test_a_clip_with_a_discarded_box_is_gone(project):
    outcomes = pd.read_parquet(project / "data/labels/round1/outcomes.parquet")
    lost = set(outcomes.loc[outcomes["outcome"] != "replaced", "clip"])
    assert lost & set(outcomes.loc[outcomes["outcome"] == "replaced", "clip"]), "no clip has both outcomes"
    round1 = labels(project, "round1")
    assert set(round1.used_for("discarded")["clip"]) == lost - set(round1.used_for("none")["clip"])
    assert not lost & (set(round1.boxes["clip"]) | set(round1.used_for("train")["clip"]))


def test_another_holdout_changes_no_scored_model(project, tmp_path):
    """Forced, so that it also shows that one seed gives the same labels, weights and thresholds."""
    copy = copy_of(project, tmp_path)
    set_params(copy, {"simulate.sites.summit.species": 3})
    run("dvc", "repro", "--force", "evaluate_round@round2", "evaluate@human", cwd=copy)
    for name in SCORED:
        for file in (
            f"models/{name}/model.pt",
            f"models/{name}/model.onnx",
            f"data/labels/{name}/boxes.parquet",
        ):
            assert (copy / file).read_bytes() == (project / file).read_bytes(), file
    for file in ("data/scores/round2/recordings.parquet", "data/spectrograms/summit/frames.npy"):
        assert (copy / file).read_bytes() != (project / file).read_bytes()


@pytest.fixture(scope="module")
def varied_project(project, tmp_path_factory):
    """A copy with the experiments `looser` and `third`, and the output of the first."""
    copy = copy_of(project, tmp_path_factory.mktemp("varied"))
    # With this, only a stage that runs the copy's own code leaves a trace.
    stage = copy / "src/callbox/stages/check.py"
    stage.write_text(stage.read_text() + '\nprint("own code")\n')
    commit(copy)

    output = run("dvc", "exp", "run", "--temp", "--name", "looser", "-S", "rule.call_cover=true", cwd=copy)
    run("dvc", "exp", "run", "--queue", "--name", "third", "-S", "+rounds.round3.teacher=round2", cwd=copy)
    run("dvc", "queue", "start", cwd=copy)
    for _ in range(300):
        status = run("dvc", "queue", "status", cwd=copy)
        if ("Success" in status or "Failed" in status) and "0 active, 0 idle" in status:
            break
        time.sleep(1)
    return copy, output


def test_the_looser_rule_reuses_teacher_1_and_a_third_round_the_rest(project, varied_project):
    copy, output = varied_project
    assert "own code" in output
    assert "refine@round1" in stages_run(output) and set(stages_run(output)) <= set(RULE_STAGES)
    trained = [name for name in stages_run(run("dvc", "queue", "logs", "third", cwd=copy)) if "train" in name]
    assert trained == ["train_round@round3"]

    (looser_params, looser), (_, third) = (experiments(copy)[name] for name in ("looser", "third"))
    assert looser_params["rule"]["call_cover"] and looser["calls"] == summary(project)["calls"]
    assert looser["round1"]["discarded_clips"] <= summary(project)["round1"]["discarded_clips"]
    assert third == summary(project) | {"round3": third["round3"]}

    compared = json.loads(
        run("callbox", "compare", "HEAD", "workspace", "looser", "third", "--json", cwd=copy)
    )
    assert [row["b"]["changes"] for row in compared] == [
        {"rule.call_cover": True},
        {"rounds.round3.teacher": "round2"},
    ]
    assert [round(row["b"]["f1"], 4) for row in compared] == [
        looser["round2"]["f1_at_val_threshold"],
        third["round3"]["f1_at_val_threshold"],
    ]
    assert all("3 seeds" in row["verdict"] and row["a"]["revisions"] == ["HEAD"] for row in compared)


def test_the_report_shows_three_rounds(varied_project, tmp_path):
    copy, rounds = copy_of(varied_project[0], tmp_path), ["round1", "round2", "round3"]
    run("dvc", "exp", "apply", "third", cwd=copy)
    with checked_report(copy / "report.html") as page:
        assert set(table(page, "The models in order")) == {*SCORED, "round3"}
        assert "as round2 splits" in texts(page, "#models dd")[-2]
        assert list(table(page, "Between rounds")) == ["round1 to round2 · marsh", "round2 to round3 · marsh"]
        article = page.locator("#gallery article").first
        assert [title.partition(":")[0] for title in texts(article, "h5")] == rounds
        assert len(list(filter(None, texts(article, "figcaption")))) == 3


def test_a_round_overrides_for_itself_alone(project, tmp_path):
    copy = copy_of(project, tmp_path)
    own = {"teacher": "round1", "epochs": 2, "fraction": 0.25, "keep_epochs": True, "rule": {"conf": 1.0}}
    set_params(copy, {"rounds.round2": own, "baselines": ["human", "ceiling"]})
    output = run("dvc", "repro", "evaluate_round@round2", "labels@ceiling", cwd=copy)
    expected = {"refine@round2", "train_round@round2", "evaluate_round@round2", "labels@ceiling"}
    assert set(stages_run(output)) == expected
    assert pd.read_parquet(copy / "data/scores/round2/epochs.parquet")["epoch"].tolist() == [1, 2]
    assert "round2 discards every clip" in output and "rule.conf is 1" in output and "epoch 2/2" in output
    recordings = [
        labels(where, "round2").used_for("train").query("dataset == 'ridge'")["recording"].nunique()
        for where in (project, copy)
    ]
    assert recordings[1] == -(-recordings[0] // 4)
    truth = pd.read_parquet(copy / "data/truth/marsh.parquet")
    ceiling = labels(copy, "ceiling").of(["marsh"]).boxes
    assert ceiling["annotation"].nunique() == len(truth)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"rule.cnof": 0.1}, "rule.cnof"),
        ({"rounds.round2.teacher": "round9"}, "rounds.round2.teacher"),
        ({"rounds.round1.teacher": "round2"}, "propose_from_teacher@round1"),
    ],
)
def test_bad_params_stop_dvc_before_training(project, tmp_path, change, named):
    copy = copy_of(project, tmp_path)
    set_params(copy, {**change, "train.seed": 5})
    output = run("dvc", "repro", cwd=copy, ok=False)
    assert named in output and set(stages_run(output)) <= {"check"}


def test_stored_files_hold_no_absolute_path(project, common):
    for path in [*project.glob("models/*/*"), project / "dvc.lock"]:
        assert not any(
            place in path.read_bytes() for place in (b"/tmp/", b"site-packages", str(ROOT).encode())
        ), path
    for path in project.glob("data/**/*.parquet"):
        assert str(common) not in pd.read_parquet(path).to_csv()
