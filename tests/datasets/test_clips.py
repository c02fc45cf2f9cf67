import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from callbox.core.errors import CallboxError
from callbox.core.image import Image, frame_count
from callbox.datasets.clips import cut, make_clips
from callbox.datasets.splits import Splits, split_spans
from callbox.project.assign_clips import plan_clips
from callbox.project.params import parse_params
from callbox.project.presets import RECIPE


def index(seconds, prefix="r"):
    frames = frame_count(np.array(seconds))
    names = [f"{prefix}{number}" for number in range(len(frames))]
    return pd.DataFrame(
        {"recording": names, "row": np.cumsum(frames) - frames, "frames": frames, "fingerprint": names}
    )


def annotations(*boxes):
    table = pd.DataFrame(boxes, columns=["recording", "start_s", "end_s", "low_hz", "high_hz"])
    return table.assign(label="x", id="1")


def calls_every_second(recordings):
    times = [(row.recording, s) for row in recordings.itertuples() for s in range(int(row.frames * 3 / 256))]
    return annotations(*[(name, s + 0.2, s + 0.6, 1000, 2000) for name, s in times])


def plan(indexes, levels, holdout=None):
    params = parse_params(
        {**RECIPE, "datasets": {name: {"level": level} for name, level in levels.items()}, "holdout": holdout}
    )
    return plan_clips(params, indexes, {name: calls_every_second(table) for name, table in indexes.items()})


@given(st.floats(0.01, 200))
def test_clips_cover_a_recording_to_its_end(seconds):
    clips = make_clips(index([seconds]).assign(start_s=0.0))
    assert clips["start_s"].tolist() == [1.5 * number for number in range(len(clips))]
    assert (clips["row"] + clips["frames"]).max() == frame_count(seconds)
    assert (clips["frames"][:-1] == 256).all() and (len(clips) == 1 or clips["frames"].iloc[-1] > 128)


@pytest.mark.parametrize(
    ("start_s", "end_s", "expected"),
    [
        (1, 5, [(0, 1, 3), (1, 1.5, 4.5), (2, 3, 5)]),
        (2.96, 3.5, [(1, 2.96, 3.5), (2, 3, 3.5)]),  # a sliver
        (2.95, 3.5, [(0, 2.95, 3), (1, 2.95, 3.5), (2, 3, 3.5)]),  # 0.05 s
        (2.97, 3.01, [(0, 2.97, 3), (1, 2.97, 3.01)]),  # over half of a short call
    ],
)
def test_cutting(start_s, end_s, expected):
    boxes = cut(
        annotations(("r0", start_s, end_s, np.nan, np.nan)),
        make_clips(index([6, 6]).assign(start_s=0.0)),
        Image(),
    )
    assert list(boxes[["clip", "start_s", "end_s"]].itertuples(index=False, name=None)) == expected
    assert boxes[["low_hz", "high_hz", "annotation_s"]].drop_duplicates().to_numpy().tolist() == [
        [50, 15000, end_s - start_s]
    ]


def test_splits_have_their_shares_and_hold_when_recordings_are_added():
    few, many = (split_spans(index([70] * count), Splits()) for count in (20, 4000))
    assert few["split"].tolist() == many["split"][:20].tolist()
    assert many["split"].value_counts(normalize=True).to_dict() == pytest.approx(
        {"train": 0.7, "val": 0.15, "test": 0.15}, abs=0.02
    )


@given(st.lists(st.integers(4, 400), min_size=2, max_size=14))
def test_validation_audio_never_trains(seconds):
    clips, human = plan({"a": index(seconds)}, {"a": "call"})
    frames = {
        use: {f for c in clips[clips["use"] == use].itertuples() for f in range(c.row, c.row + c.frames)}
        for use in ("train", "val")
    }
    assert frames["train"] and frames["val"] and not frames["train"] & frames["val"]
    assert human["annotation"].nunique() == sum(seconds)


def test_small_projects_grow_their_validation():
    for recordings, wanted in [(12, 16), (40, 40)]:
        clips, human = plan({"a": index([4] * recordings)}, {"a": "call"})
        assert human[clips["use"].to_numpy()[human["clip"]] == "val"]["annotation"].nunique() == wanted


def test_a_copy_of_validation_audio_never_trains():
    original = index([9] * 30)
    renamed = original.assign(recording="copy " + original["recording"])
    clips, _ = plan({"a": original, "b": renamed, "c": renamed}, {"a": "call", "b": "bout", "c": "call"})
    sounds = clips.groupby("use")["fingerprint"].agg(set)
    assert sounds["val"] and not sounds["val"] & sounds["train"]
    assert set(clips.loc[clips["use"] == "val", "dataset"]) == {"a"}


def test_a_holdout_that_also_trains_is_refused():
    with pytest.raises(CallboxError, match=r"(?s)holdout: b shares.*r0 is also r0 in datasets.a"):
        plan({"a": index([9] * 12), "b": index([9])}, {"a": "call", "b": "call"}, holdout="b")


def test_a_tenth_of_the_empty_clips_trains():
    params = parse_params({**RECIPE, "datasets": {"a": {"level": "call"}, "n": {"level": "background"}}})
    indexes = {"a": index([9] * 12), "n": index([60] * 100, "n")}
    clips, _ = plan_clips(params, indexes, {"a": calls_every_second(indexes["a"]), "n": annotations()})
    empty = clips[(clips["dataset"] == "n") & (clips["split"] != "val")]
    assert (empty["use"] == "train").mean() == pytest.approx(0.1, abs=0.02)
