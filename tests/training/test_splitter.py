"""What the splitter learns from, and where the shipped one comes from."""

import hashlib
from itertools import islice

import numpy as np
import pytest
import torch
from projects import ROOT
from ruamel.yaml import YAML
from songs import record, series

from callbox.audio.recording import open_recording
from callbox.core.image import CLIP_FRAMES
from callbox.datasets.scenes.recorded import recorded_scenes
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.scenes.simulated import simulate_scenes
from callbox.models.shipped import SPLITTER, SPLITTER_CHECKPOINT
from callbox.training.lessons import Lessons, Scenes, collate_lessons
from callbox.training.splitter import SplitterLearner


def loudness(levels, box):
    left, right, top, bottom = box.clip(0)
    return levels[int(left) : int(right) + 1, int(top) : int(bottom) + 1].max()


def test_simulated_boxes_are_sound_and_follow_the_seed():
    scenes = list(islice(simulate_scenes(1), 200))
    boxes = np.vstack([scene.boxes for scene in scenes])
    assert (boxes[:, 1::2] > boxes[:, ::2]).all() and boxes[:, 2].min() >= 0 and boxes[:, 3].max() <= 128
    above = [
        loudness(scene.levels, box) > np.quantile(scene.levels, 0.9)
        for scene in scenes
        for box in scene.boxes[(scene.boxes[:, 0] > 0) & (scene.boxes[:, 1] < FRAMES)]
    ]
    assert len(above) > 500 and np.mean(above) > 0.85
    assert np.array_equal(next(simulate_scenes(1)).levels, scenes[0].levels)
    assert not np.array_equal(next(simulate_scenes(2)).levels, scenes[0].levels)


@pytest.mark.parametrize("has_band", [True, False])
def test_recorded_calls_teach_a_band_only_if_they_have_one(tmp_path, has_band):
    calls = series(1, 0.2, 20).assign(species=0, number=7)
    record(tmp_path, calls, 12)
    calls = calls if has_band else calls.assign(low_hz=np.nan, high_hz=np.nan)
    scenes = Scenes(recorded_scenes(calls, {7: open_recording(tmp_path / "audio/a.wav")}, 4, 0), 8, tmp_path)
    lessons = [Lessons([scenes], 8, 0)[0, k] for k in range(8)]
    windows = [lesson.window for lesson in lessons]
    peaks = [
        loudness(levels, box)
        for levels, boxes, _ in windows
        for box in boxes
        if 0 < box[0] < box[1] < CLIP_FRAMES
    ]
    assert len(peaks) > 20 and min(peaks) > 90

    learner = SplitterLearner()
    learner(collate_lessons(lessons))[0].sum().backward()
    assert learner.call.weight.grad.any() and bool(learner.far_edges.weight.grad.any()) == has_band
    assert all(torch.isfinite(weights.grad).all() for weights in learner.parameters())


def test_the_shipped_files_are_those_that_the_stage_built():
    stage = YAML(typ="safe").load(ROOT / "splitter/dvc.lock")["stages"]["splitter"]
    files = [SPLITTER, SPLITTER_CHECKPOINT]
    assert [out["md5"] for out in stage["outs"]] == [hashlib.md5(f.read_bytes()).hexdigest() for f in files]
    assert stage["params"]["params.yaml"] == YAML(typ="safe").load(ROOT / "splitter/params.yaml")
    assert sum(file.stat().st_size for file in SPLITTER.parent.iterdir()) < 5e6
