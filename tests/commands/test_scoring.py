import pytest

import callbox

HEADER = "recording,start_s,end_s,low_hz,high_hz,label"


@pytest.fixture
def scored(tmp_path):
    def score(detections, annotations, **options):
        (tmp_path / "d.csv").write_text("\n".join([HEADER + ",confidence", *detections]))
        (tmp_path / "a.csv").write_text("\n".join([HEADER, *annotations]))
        return callbox.score(tmp_path / "d.csv", tmp_path / "a.csv", **options)

    return score


def test_score_by_hand(scored):
    annotations = ["a.WAV,0,1,1000,2000,x", "a.WAV,2,3,1000,2000,x", "missed.wav,0,1,1000,2000,x"]
    detections = [
        "a.flac,0,1,1000,2000,y,0.9",
        "a.flac,2,2.6,1000,2000,y,0.8",  # IoU 0.6
        "a.flac,0,1,1000,2000,y,0.3",  # a second time
        "other.wav,0,1,1000,2000,y,0.2",
    ]
    scores = scored(detections, annotations)
    assert isinstance(scores, callbox.Scores) and scores.detections == dict(scores)["detections"] == 4
    assert [scores[f"f1_iou{iou}"] for iou in (25, 50, 75)] == pytest.approx([0.8, 0.8, 0.5])
    assert (scores["threshold_iou50"], scores["precision_iou50"], scores["f1_all_iou50"]) == pytest.approx(
        (0.8, 1, 4 / 7)
    )
    assert scored(detections, annotations, skip_unlisted=True)["f1_all_iou50"] == pytest.approx(4 / 6)


def test_score_is_in_linear_hz_or_else_in_time(scored):
    assert scored(["a,0,1,1000,2400,y,1"], ["a,0,1,1000,4000,x"])["f1_iou50"] == 0
    assert scored(["a,0,1,1000,2400,y,1"], ["a,0,1,,,x"])["f1_iou75"] == 1


def test_score_with_nothing_on_one_side(scored):
    assert scored([], ["a,0,1,,,x"])["f1_iou50"] == scored(["a,0,1,,,x,1"], [])["f1_iou50"] == 0


def test_a_waveform_selection_is_scored_by_time(scored):
    assert scored(["a,0,1,1000,2400,y,1"], ["a,0,1,0,11025,x"])["f1_iou75"] == 1
    assert scored(["a,0,1,1000,2400,y,1"], ["a,0,1,0,9000,x"])["f1_iou50"] == 0


def test_options_apply_to_the_sides_that_they_fit(tmp_path):
    (tmp_path / "d.csv").write_text("file,start,end,label,TOP1DIST\na.wav,1,2,owl,0.9\na.wav,5,6,dog,0.1")
    (tmp_path / "a.csv").write_text("file,von,bis,label\na.wav,1,2,owl\na.wav,8,9,wind")

    def score(columns, **options):
        columns |= {"start_s": "von", "end_s": "bis"}
        return callbox.score(tmp_path / "d.csv", tmp_path / "a.csv", columns=columns, **options)

    assert any("no confidence was found among TOP1DIST" in note for note in score({}).notes)
    assert score({"confidence": "TOP1DIST"}).threshold_iou50 == 0.9
    assert score({}, where={"label": ["owl"]}).f1_all_iou50 == 1
    assert score({}, where={"detections:label": ["owl"]}).annotations == 2
    assert score({}, where={"annotations:label": ["owl"]}).detections == 2
    with pytest.raises(callbox.CallboxError, match="matches no row"):
        score({}, where={"label": ["dog"]})


def test_a_recording_with_unread_annotations_is_no_silence(tmp_path):
    (tmp_path / "d.csv").write_text("file,start,end\na.wav,1,2\nb.wav,1,2")
    (tmp_path / "labels").mkdir()
    for name in ("a.txt", "b.svl"):
        (tmp_path / "labels" / name).write_text("1\t2\towl")
    assert callbox.score(tmp_path / "d.csv", tmp_path / "labels").f1_iou50 == 1


@pytest.mark.parametrize(
    ("case", "detections", "count"),
    [
        ("recording-column", "birdnet.csv", 2),
        ("confidence-dropped", "a_detections.csv", 2),
        ("confidence-dropped", "hawk", 1),
        ("birdnet-nocall", "birdnet", 1),
        ("birdnet-outputs", "out", 1),
        ("birdnet-outputs", "a.BirdNET.results.txt", 2),
    ],
)
def test_other_detectors_outputs(shared, case, detections, count):
    scores = callbox.score(shared / "cases" / case / detections, shared / "cases" / case / "truth.csv")
    assert (scores.f1_iou50, scores.detections) == (1, count)


def test_only_a_persons_boxes_score(tmp_path):
    header = "recording,start_s,end_s,low_hz,high_hz,confidence,review\n"
    marks = ["accepted", "", "doubtful", "rejected"]
    rows = [f"a.wav,{2 * k},{2 * k + 1},1000,2000,0.5," for k in range(4)]
    (tmp_path / "found.csv").write_text(header + "\n".join(rows))
    (tmp_path / "true.csv").write_text(header + "\n".join(map(str.__add__, rows, marks, strict=True)))
    scores = callbox.score(tmp_path / "found.csv", tmp_path / "true.csv")
    assert (scores.annotations, scores.detections, scores.precision_iou50) == (1, 2, 0.5)
    with pytest.raises(callbox.CallboxError, match="nothing to score against"):
        callbox.score(tmp_path / "true.csv", tmp_path / "found.csv")
