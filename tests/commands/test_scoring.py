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
