import re

import pytest
import torch
from projects import ROOT, set_params

from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.core.settings import Settings
from callbox.models.metadata import Metadata
from callbox.models.network.model import build
from callbox.models.prompts import SplitterMetadata
from callbox.project import params as sections
from callbox.project.params import load_params
from callbox.project.presets import params_yaml
from callbox.project.roles import rule_for
from callbox.stages.runner import run_stage


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_text(params_yaml("demo"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"trian": {}}, "trian: there is no such parameter"),
        ({"rule.conf": 1.5}, "rule.conf: .* not 1.5"),
        ({"rule.conf": 0.0001}, "rule.conf"),
        ({"rule.call_cover": "yes"}, "rule.call_cover"),
        ({"train.epochs": 0}, "train.epochs"),
        ({"train.lr": float("nan")}, "train.lr"),
        ({"train.init": "simulated"}, "train.init: .*know the answers"),
        ({"train.init": "nowhere.pt"}, "train.init: nowhere.pt"),
        ({"train.init": "coco"}, "train.init: .*yolo11s"),
        ({"spectrogram.low_hz": 15500}, "spectrogram: low_hz"),
        ({"rounds.round2.rule": {"merge": 1}}, "rounds.round2.rule.merge"),
        ({"rounds": {1: {"teacher": "calls"}}}, "rounds.1: a name is text"),
        ({"rounds.round2": {}}, "rounds.round2.teacher"),
        ({"rounds.round2.teacher": "round7"}, "rounds.round2.teacher: round7"),
        ({"rounds.round2.teacher": "round2"}, "rounds.round2.teacher: .*circle"),
        ({"rounds.round1.teacher": "round2"}, "rounds.round1.teacher: .*circle"),
        ({"rounds.round2.teacher": "release"}, "rounds.round2.teacher: release"),
        ({"baselines": ["ceiling"], "rounds.round1.teacher": "ceiling"}, "rounds.round1.teacher: ceiling"),
        ({"rounds.human": {"teacher": "calls"}}, "rounds.human"),
        ({"release.labels": "round3"}, "release.labels"),
        ({"datasets.ridge.level": "bout"}, "rounds.round1.teacher: calls needs a dataset of level call"),
        ({"datasets.ridge.train_splits": ["train", "val"]}, "datasets.ridge.train_splits"),
        (
            {"datasets.summit.train_splits": ["train"], "datasets.a;b": {"level": "bout"}},
            "datasets.a;b: a name",
        ),
        ({"datasets.absent": {"level": "bout"}}, "datasets.absent: there is no"),
        ({"holdout": "nowhere"}, "holdout: there is no dataset"),
        ({"holdout": "marsh"}, "holdout: scores need call labels"),
        ({"format": 2}, "upgrade callbox"),
    ],
)
def test_a_mistake_names_its_key(folder, change, message):
    set_params(folder, change)
    with pytest.raises(CallboxError, match=message):
        run_stage("check")


def test_an_init_that_cannot_fit_is_refused(folder):
    (folder / "text.pt").write_text("hello")
    (folder / "models/release").mkdir(parents=True)
    (folder / "data/digests").mkdir(parents=True)
    for path in ("compact.pt", "models/release/model.pt"):
        torch.save({"model": build("compact", Image())}, path)
    for init, network, message in [
        ("text.pt", "compact", "damaged"),
        ("compact.pt", "yolo11s", "not a yolo11s network"),
        ("compact.pt", "swift", "not a swift network"),
        ("models/release/model.pt", "compact", "the pipeline overwrites"),
    ]:
        set_params(folder, {"train.init": init, "train.network": network})
        with pytest.raises(CallboxError, match=f"train.init: .*{message}"):
            run_stage("check")
    set_params(folder, {"train.init": "compact.pt", "train.network": "compact"})
    run_stage("check")


def test_a_round_inherits_what_it_does_not_override(folder):
    set_params(folder, {"rule.conf": 0.2, "rounds.round2.rule": {"call_cover": True}})
    rules = [rule_for(load_params(), name) for name in ("round1", "round2")]
    assert [(rule.conf, rule.call_cover) for rule in rules] == [(0.2, False), (0.2, True)]


def test_every_parameter_is_documented():
    documented = set(
        re.findall(r"\w+", " ".join(re.findall("`(.*?)`", (ROOT / "docs/parameters.md").read_text())))
    )
    models = Settings.__subclasses__()
    assert sections.Params in models
    assert {
        name for model in models if model not in (Metadata, SplitterMetadata) for name in model.model_fields
    } <= documented
