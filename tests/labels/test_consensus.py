"""The consensus rule, from single steps to a DVC experiment."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import copy_of, run, set_params, stages_run, summary
from ruamel.yaml import YAML
from strategies import boxes, confidences

import callbox
from callbox.core.geometry import EDGES, area, in_mel, iou, overlap
from callbox.core.image import Image
from callbox.datasets.labelset import LabelSet
from callbox.datasets.store import Store
from callbox.inference.detector import Detector
from callbox.inference.fusion import windows
from callbox.labels import teacher_views
from callbox.labels.consensus import decide
from callbox.labels.driver import relabel
from callbox.labels.outcomes import OUTCOMES
from callbox.labels.rule import Rule
from callbox.labels.truth import compare_labels
from callbox.models.metadata import Metadata

RULE = Rule(method="consensus", conf=0.1)
BOUT = (0, 10, 2000, 4000)
WHOLE_BAND = (50, 15000)


def call(start_s, confidence=0.8, length_s=0.2, band=(2000, 4000)):
    return start_s, start_s + length_s, *band, confidence


def verdict(given, *seen, rule=RULE):
    """The calls, the doubtful boxes, and the outcomes."""
    result = decide(
        np.array(given, float).reshape(-1, 4),
        [np.array(one, float).reshape(-1, 5) for one in seen],
        rule,
        Image(),
    )
    found = np.column_stack([result.boxes, result.confidence]).round(6)
    calls, doubts = (sorted(map(tuple, found[rows].tolist())) for rows in (~result.doubtful, result.doubtful))
    return calls, doubts, [OUTCOMES[k] for k in result.outcome]


def test_views_are_averaged_and_one_view_alone_is_doubtful():
    calls, doubts, _ = verdict([BOUT], [call(1, 0.9), call(5, 0.15)], [call(1.04, 0.3)])
    assert calls == [(1.01, 1.21, 2000, 4000, 0.6)] and doubts == [call(5, 0.075)]


def test_nested_boxes_and_fragments_go():
    inside, fragment = call(1.05, 0.7, 0.05), call(1, 0.7, band=(2000, 2300))
    assert verdict([BOUT], [call(1), inside, fragment, call(2)]) == ([call(1), call(2)], [], ["replaced"])


def test_a_box_unlike_the_bouts_calls_is_doubtful():
    alike, odd = [call(1), call(2), call(3, 0.25)], call(5, 0.25, 0.8)
    calls, doubts, _ = verdict([BOUT], [*alike, odd])
    assert [box[0] for box in calls] == [1, 2, 3] and [box[0] for box in doubts] == [5]


def test_a_call_sized_box_is_trusted_only_with_frequencies():
    short = (3.9, 4.4)
    assert verdict([(*short, 2000, 4000)], [call(4)]) == ([(*short, 2000, 4000, 1)], [], ["replaced"])
    for band in (WHOLE_BAND, (50, 11025)):
        assert verdict([(*short, *band)], [call(4)])[0] == [call(4)]
        assert verdict([(*short, *band)], []) == ([], [(*short, *band, 0)], ["no_teacher_box"])


def test_an_annotation_without_a_call_is_masked_whole():
    assert verdict([BOUT, (11, 12, 2000, 4000)], [call(1), call(11.9, length_s=1)]) == (
        [call(1)],
        [(11, 12, 2000, 4000, 0)],
        ["replaced", "sticks_out"],
    )


def test_calls_widen_to_a_band_that_none_of_them_reaches():
    low, tall = call(1, band=(2000, 2600)), call(2, band=(2000, 3500))
    assert verdict([BOUT], [low])[0] == [call(1)]
    assert [box[3] for box in verdict([BOUT], [low, tall])[0]] == [2600, 3500]
    assert verdict([(0, 10, *WHOLE_BAND)], [low])[0] == [low]


def test_the_notes_of_a_varied_song_stay_as_they_are():
    notes = [call(k, 0.9, band=(2000 + 400 * k, 2350 + 400 * k)) for k in range(5)]
    assert [box[:4] for box in verdict([BOUT], notes, rule=Rule())[0]] == [note[:4] for note in notes]


@given(
    st.lists(boxes(), max_size=5),
    st.lists(st.lists(st.tuples(boxes(), confidences), max_size=8), min_size=1, max_size=4),
)
def test_any_verdict_is_sound(given, seen):
    given = np.array(given).reshape(-1, 4).clip([0, 0, 50, 50])
    found = [np.array([(*box, confidence) for box, confidence in one]).reshape(-1, 5) for one in seen]
    result = decide(given, found, RULE, Image())
    assert (area(result.boxes) > 0).all() and ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert overlap(result.boxes, given[result.annotation]) == pytest.approx(area(result.boxes))
    calls = in_mel(result.boxes[~result.doubtful])
    i, j = np.triu_indices(len(calls), 1)
    assert (iou(calls[i], calls[j]) < RULE.merge_iou).all()
    for failed in np.flatnonzero(result.outcome):
        own = result.annotation == failed
        assert result.boxes[own].tolist() == [given[failed].tolist()] and result.doubtful[own].all()
    assert len(calls) or result.outcome.all()


@pytest.mark.parametrize("view", teacher_views.VIEWS)
def test_each_view_puts_a_sound_back_where_it_is(view):
    def outline(levels):
        frame, band = np.nonzero(levels[0])
        return np.array([[[frame.min(), frame.max() + 1, band.min(), band.max() + 1, 0.9]]])

    levels, window = np.zeros((1024, 128), np.uint8), list(windows(3000, 1024))[1]
    levels[500:530, 40:60] = 200
    teacher = Detector(outline, Metadata(spectrogram=Image(), window_s=12, threshold=0, val_f1_iou50=0))
    found = Image().to_pixels(teacher_views._view(teacher, window, levels, view)[:, :4])
    assert found[0] == pytest.approx([window.first + 500, window.first + 530, 40, 60], abs=0.8)


def test_a_call_across_the_border_of_two_windows_stays_whole():
    shown = list(windows(2000, 1024))[:2]
    seen = [np.array([call(2), call(9, length_s=3)]), np.array([call(10.5, length_s=3.5), call(20)])]
    assert teacher_views._across_windows(seen, shown)[:, :2].tolist() == [
        [2, 2.2],
        [9, 14],
        [9, 14],
        [20, 20.2],
    ]


def test_a_true_call_in_a_mask_is_a_miss():
    calls = pd.DataFrame([(0, *call(start_s)[:4]) for start_s in (0, 1)], columns=["clip", *EDGES])
    true = LabelSet(pd.DataFrame(), calls)
    assert compare_labels(LabelSet(true.clips, calls[:1], calls[1:]), true)["label_f1"] == pytest.approx(
        2 / 3
    )
    assert compare_labels(LabelSet(true.clips, calls, calls[1:]), true)["label_f1"] == 0.5


def test_the_published_rule_does_not_pass_for_consensus():
    with pytest.raises(callbox.CallboxError, match="needs the audio"):
        callbox.apply_rule(pd.DataFrame(), pd.DataFrame(), RULE)


@pytest.fixture(scope="module")
def agreed(project, tmp_path_factory):
    """The shared project after the experiment."""
    copy = copy_of(project, tmp_path_factory.mktemp("agreed"))
    return copy, run("dvc", "exp", "run", "-S", "rule.method=consensus", cwd=copy)


def test_it_is_one_experiment_with_the_same_first_teacher(project, agreed):
    copy, output = agreed
    assert not {"train_calls", "propose_from_teacher@round1"} & set(stages_run(output))
    scores = summary(copy)
    assert scores["calls"] == summary(project)["calls"]
    assert scores["round1"]["label_f1"] > summary(project)["round1"]["label_f1"]
    assert scores["round1"]["discarded_clips"] == scores["round2"]["discarded_clips"] == 0
    rounds = pd.read_csv(copy / "metrics/tables/rounds.csv").query("dataset == '(all)'")
    assert rounds["masked_share"].tolist() == [scores[name]["masked_share"] for name in rounds["round"]]
    assert (rounds["used"] == rounds["training_clips"]).all() and rounds["masks"].all()
    assert len(LabelSet.read(copy / "data/labels/release").masks) >= rounds["masks"].iloc[-1]
    page = (copy / "report.html").read_text("utf-8")
    assert "keeps all" in page and '"kind": "mask"' in page.partition("<article")[2]


def test_overlapping_clips_agree_and_refine_gives_the_same_calls(agreed, sites, model):
    labels = LabelSet.read(agreed[0] / "data/labels/round1").of(["marsh"])
    rule = Rule(method="consensus", conf=0.15)
    table = callbox.refine(sites / "marsh/annotations", sites / "marsh/audio", model, rule=rule).boxes
    calls = table[table["review"] == ""]
    best = []
    for clip in labels.clips.itertuples():
        own = calls[calls["recording"] == clip.recording][EDGES].to_numpy(copy=True)
        own[:, :2] = own[:, :2].clip(clip.start_s, clip.start_s + 3)
        parts = labels.boxes.loc[labels.boxes["clip"] == clip.clip, EDGES].to_numpy()
        best += [iou(parts, box[None]).max() for box in own[own[:, 1] - own[:, 0] > 0.06]]
    assert len(best) > len(calls) > 10 and min(best) > 0.8


def refine_round1(project):
    shutil.rmtree(project / "data/labels/round1")  # as DVC does, whose files are read-only
    return run("callbox", "stage", "refine", "round1", cwd=project)


def test_labels_never_depend_on_the_true_calls(agreed, tmp_path):
    copy = copy_of(agreed[0], tmp_path)
    for path in copy.glob("data/truth/*"):
        path.unlink()
    refine_round1(copy)
    for path in agreed[0].glob("data/labels/round1/*"):
        assert (copy / path.relative_to(agreed[0])).read_bytes() == path.read_bytes()


def test_nothing_to_refine_gives_nothing(project, sites, model, tmp_path):
    (tmp_path / "none.csv").write_text("recording,start_s,end_s\n")
    assert callbox.refine(
        tmp_path / "none.csv", sites / "marsh/audio", model, tmp_path / "out.csv", rule=RULE
    ).boxes.empty
    nothing = LabelSet.read(project / "data/clips").of([])
    labels, outcomes = relabel(nothing, RULE, lambda: Detector.open(model), None, Store({}, Image(), project))
    assert labels.boxes.empty and labels.masks.empty and outcomes.empty


def test_params_without_the_newer_keys_still_run(project, tmp_path):
    copy, yaml = copy_of(project, tmp_path), YAML()
    params = yaml.load(copy / "params.yaml")
    del params["rule"]["method"], params["train"]["blend"]
    yaml.dump(params, copy / "params.yaml")
    refine_round1(copy)
    assert sorted(path.name for path in copy.glob("data/labels/round1/*")) == [
        f"{name}.parquet" for name in ("boxes", "clips", "outcomes")
    ]
    boxes = "data/labels/round1/boxes.parquet"
    assert (copy / boxes).read_bytes() == (project / boxes).read_bytes()
    set_params(copy, {"rounds.round1.rule": {"method": "consensus", "conf": 1.0, "call_sized_s": 0.001}})
    assert "masks every bout box" in refine_round1(copy)


@pytest.mark.parametrize("format", ["csv", "raven", "audacity", "json"])
def test_doubtful_boxes_come_first_are_marked_and_never_pass_for_calls(sites, model, tmp_path, format):
    bouts = callbox.read_annotations(sites / "marsh/annotations").boxes
    bouts = bouts[bouts["recording"] == bouts["recording"].min()]
    extra = bouts[:2].assign(start_s=0, end_s=0.02, low_hz=[np.nan, 15500], high_hz=[np.nan, 16000])
    callbox.write_annotations(pd.concat([bouts, extra]), format, tmp_path / "in")
    options = ["--audio", sites / "marsh/audio", "--model", model, "--method", "consensus"]
    assert "doubtful boxes for review" in run("callbox", "refine", "in", *options, "-o", "out", cwd=tmp_path)

    table = callbox.read_annotations(tmp_path / "out", doubtful=True).boxes
    doubtful = table["review"] == "doubtful"
    assert 0 < doubtful.sum() < len(table) and doubtful.is_monotonic_decreasing
    assert table.loc[0, ["start_s", "end_s"]].tolist() == [0, 0.02] and np.isnan(table.loc[0, "high_hz"])
    assert set(table["label"]) <= set(bouts["label"])
    assert "outside_band" in set(pd.read_csv(tmp_path / "out.unreplaced.csv")["reason"])
    calls = callbox.read_annotations(tmp_path / "out")
    assert len(calls.boxes) == (~doubtful).sum() and any("doubtful" in note for note in calls.notes)
    assert run("callbox", "convert", "out", cwd=tmp_path).count(",doubtful") == doubtful.sum()
