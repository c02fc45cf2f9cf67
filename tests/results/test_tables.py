import dataclasses
import json

import pandas as pd
import pytest
from projects import copy_of, run, summary

from callbox.core.image import Image
from callbox.datasets.labelset import LabelSet
from callbox.labels.published import apply_rule
from callbox.labels.rule import Rule
from callbox.project.plots import PLOTS
from callbox.results.analysis import label_tables
from callbox.results.analysis.rounds import RoundResult
from callbox.results.report.gallery import classify
from callbox.results.report.reasons import panel

WHOLE = "median_whole_annotation_s"
BOX = ["clip", "start_s", "end_s", "low_hz", "high_hz"]

# Clips 0 to 2 are of dataset a, and 3 and 4 of b. Clip 4 is in the val split.
CLIPS = pd.DataFrame(
    {"clip": range(5), "dataset": list("aaabb"), "level": "bout", "use": ["train"] * 4 + ["none"]}
)
HUMAN = (
    pd.DataFrame(
        [
            (0, 0, 3, 1000, 4000, 20),
            (1, 1, 1.2, 2000, 3000, 0.2),
            (2, 0, 2, 1000, 4000, 2),
            (3, 0, 1, 1000, 4000, 5),
            (4, 0, 3, 1000, 4000, 5),
        ],
        columns=[*BOX, "annotation_s"],
        dtype=float,
    )
    .astype({"clip": int})
    .assign(annotation=range(5))
)


def round_with(teacher, proposals):
    proposals = pd.DataFrame(
        [(clip, start, end, 1500, 3500, conf) for clip, start, end, conf in proposals],
        columns=[*BOX, "confidence"],
    )
    result = apply_rule(HUMAN, proposals)
    lost = (result.outcomes["outcome"] != "replaced") & (CLIPS["use"] == "train")
    labels = LabelSet(
        CLIPS.assign(use=CLIPS["use"].mask(lost, "discarded")),
        result.boxes.assign(annotation=result.replaces),
    )
    return RoundResult(teacher, Rule(), labels, result.outcomes, proposals)


# Round 1 splits clip 0, sticks out of 1, finds only a weak box in 2, and tightens 3.
# Round 2 does the same for 0 and 1, wins back 2, loses 3 without a trace, and refines 4.
SAME = [(0, 0, 0.5, 0.9), (0, 1, 1.3, 0.9), (1, 0.8, 1.4, 0.9)]
ROUNDS = {
    "one": round_with("calls", [*SAME, (2, 0, 0.4, 0.01), (3, 0, 0.4, 0.5)]),
    "two": round_with("one", [*SAME, (2, 0, 0.1, 0.3), (4, 0, 1, 0.3)]),
}


def rows(table):
    return [
        [round(cell, 6) if isinstance(cell, float) else cell for cell in row]
        for row in table.fillna(-1).to_numpy().tolist()
    ]


def test_a_case_worked_out_by_hand():
    assert rows(label_tables.per_round(ROUNDS).drop(columns=["masked_share", "masks", WHOLE])) == [
        ["one", "a", 2, 0.4, 3, 2, 1, 1],
        ["one", "b", 1, 0.4, 1, 0, 1, 0],
        ["one", "(all)", 1.5, 0.4, 4, 2, 2, 1],
        ["two", "a", 2, 0.3, 3, 1, 2, 1],
        ["two", "b", 1, -1, 1, 1, 0, 0],
        ["two", "(all)", 1.5, 0.3, 4, 2, 2, 1],
    ]
    assert rows(label_tables.transitions(ROUNDS)) == [
        ["one", "two", "a", 2, 1, 1, 0, 1],
        ["one", "two", "b", 0, 0, 0, 1, 1],
        ["one", "two", "(all)", 2, 1, 1, 1, 2],
    ]
    discards = (
        label_tables.discards(ROUNDS)
        .query("dataset == '(all)' and discarded > 0")
        .drop(columns=["dataset", "masked"])
    )
    assert rows(discards) == [
        ["one", "call-sized", 1, 1, 0, 1, 0],
        ["one", "up to 2 s", 1, 1, 1, 0, 0],
        ["one", "any", 4, 2, 1, 1, 0],
        ["two", "call-sized", 1, 1, 0, 1, 0],
        ["two", "up to 10 s", 1, 1, 1, 0, 1],
        ["two", "any", 4, 2, 1, 1, 1],
    ]
    per_split = label_tables.boxes_per_split({"two": ROUNDS["two"].labels})
    assert rows(per_split) == [["two", "a", 3, 0, 0], ["two", "b", 0, 0, 1], ["two", "(all)", 3, 0, 1]]
    kinds = classify(ROUNDS["two"], ROUNDS["one"]).set_index("kind")["clip"].to_dict()
    assert kinds == {
        "bout split": 0,
        "sticks out": 1,
        "box tightened": 2,
        "won back": 2,
        "no teacher box": 3,
        "newly lost": 3,
    }


def test_a_bout_is_measured_whole_and_once():
    assert label_tables.per_round(ROUNDS)[WHOLE].tolist()[:3] == [2, 5, 3.5]
    # Clips 0 and 1 now hold parts of one bout.
    parts = ROUNDS["one"].outcomes.assign(annotation=[0, 0, 2, 3, 4], annotation_s=[20, 20, 2, 5, 5])
    rounds = {"one": dataclasses.replace(ROUNDS["one"], outcomes=parts)}
    assert label_tables.per_round(rounds)[WHOLE].tolist() == [11, 5, 5]


@pytest.mark.parametrize(
    ("name", "clip", "title", "reason", "kinds"),
    [
        ("one", 0, "2 boxes", "Kept: each human box gets", "human teacher teacher final final"),
        ("one", 1, "discarded", "with 16% of it inside where the rule asks for 50%", "cause teacher nearest"),
        ("one", 2, "discarded", "confidence of 0.01, and the rule asks for 0.05", "cause nearest"),
        ("two", 3, "discarded", "finds nothing at all in the red box", "cause"),
    ],
)
def test_a_panel_gives_the_reason_for_its_clip(name, clip, title, reason, kinds):
    shown = panel(name, ROUNDS[name], clip)
    assert shown.title == f"{name}: {title}" and reason in shown.reason
    assert [box["kind"] for box in shown.boxes] == kinds.split()


def test_a_panel_tells_a_persons_corrections_from_the_teachers_boxes():
    two = ROUNDS["two"]
    drawn = HUMAN[HUMAN["clip"] == 3].assign(correction=0)
    checked = dataclasses.replace(
        two, labels=LabelSet(CLIPS, drawn), outcomes=two.outcomes.assign(outcome="replaced")
    )
    reason = panel("two", checked, 3).reason
    assert reason.startswith("Kept: a person has checked") and "drew or accepted 1 of" in reason


def test_a_panel_draws_every_box_that_it_counts():
    crowded = round_with("calls", [(0, k / 25, k / 25 + 0.03, 0.9) for k in range(70)])
    shown = panel("one", crowded, 0)
    assert shown.title == "one: 70 boxes" and [box["kind"] for box in shown.boxes].count("final") == 70


def test_label_style_hints_at_a_wrong_level():
    given = LabelSet(
        CLIPS.assign(level=["bout"] * 3 + ["call"] * 2), HUMAN.assign(annotation_s=[0.2, 4.4 - 3.9, 2, 5, 7])
    )
    assert rows(label_tables.label_style(given, Rule(), Image())) == [
        ["a", "bout", 3, 0.5, 0.666667, "these look like single calls: try level call"],
        ["b", "call", 2, 6, 0, "these look like bouts: try level bout"],
        ["(all)", "", 5, 2, 0.4, ""],
    ]


def test_the_pipelines_tables_reconcile(project):
    tables = {path.stem: pd.read_csv(path) for path in (project / "metrics/tables").iterdir()}
    rounds, between, why = (
        tables[name].query("dataset == '(all)'") for name in ("rounds", "transitions", "discards")
    )
    discarded = [summary(project)[name]["discarded_clips"] for name in ("round1", "round2")]
    assert (
        rounds.eval("used + discarded == training_clips").all() and rounds["discarded"].tolist() == discarded
    )
    assert (
        between.eval("kept_again + discarded_in_both").tolist()
        == between["discarded_before"].tolist()
        == discarded[:1]
    )
    assert between.eval("newly_discarded + discarded_in_both").tolist() == discarded[1:]
    assert why.eval("untouched <= no_teacher_box <= discarded <= human_boxes").all()
    sums = why.groupby(["round", why["annotation_length"] == "any"])["discarded"].sum().unstack()
    assert sums[False].equals(sums[True])
    boxes = tables["boxes"].query("labels == 'round2' and dataset == '(all)'")[["train", "val", "not_used"]]
    assert boxes.sum(axis=None) == len(pd.read_parquet(project / "data/labels/round2/boxes.parquet"))
    steps = tables["steps"].set_index("model")
    best = pd.read_parquet(project / "data/scores/calls/curves.parquet").groupby("curve")["f1"].max()
    assert steps.loc["calls", ["f1_iou50", "f1_on_clips"]].tolist() == pytest.approx(
        best[["iou50", "clips"]].tolist(), abs=1e-4
    )


def test_dvc_plots_draws_every_figure(project, tmp_path):
    shown = json.loads(run("dvc", "plots", "show", "--json", cwd=copy_of(project, tmp_path)))
    assert set(shown["data"]) == set(PLOTS) and "errors" not in shown
    points = shown["data"]["box_loss"][0]["content"]["data"]["values"]
    assert {point["model"] for point in points} == {"calls", "human", "round1", "round2", "release"}
