"""The choice of device. torch's and ONNX Runtime's answers are faked: no test here touches a GPU."""

import sys
from types import SimpleNamespace

import onnxruntime
import pytest
import torch

from callbox.core.device import DEVICE, announce
from callbox.core.errors import CallboxError
from callbox.core.image import Image
from callbox.models import loading
from callbox.models.network.devices import usable_devices
from callbox.models.network.model import half_precision
from callbox.models.schedule import Train
from callbox.models.shipped import SPLITTER
from callbox.training.loss import Learner
from callbox.training.trainer import Job, Trainer, arguments, fit

CARDS = {"GTX 1080": (6, 1), "V100": (7, 0), "T4": (7, 5), "RTX 4090": (8, 9), "Next": (13, 0)}
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Sets up the cards that torch sees, and what NVIDIA's tool lists."""
    announce.cache_clear()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))

    def set_up(*cards, setting="", built=CUDA_13, cuda="13.0", listed=None, apple=False):
        monkeypatch.setenv(DEVICE, setting)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda card: cards[card.index])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: CARDS[cards[card.index]])
        if listed:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
            (tmp_path / "nvidia-smi").chmod(0o755)

    return set_up


@pytest.mark.parametrize(
    ("cards", "more", "expected"),
    [
        ([], {}, "cpu"),
        ([], {"apple": True}, "mps"),
        ([], {"apple": True, "setting": " CPU "}, "cpu"),
        (["T4", "T4"], {}, "cuda:0 cuda:1"),
        (["T4", "RTX 4090"], {"setting": "cuda"}, "cuda:1"),
        (["GTX 1080"], {"setting": "cpu"}, "cpu"),
        (["GTX 1080"], {"built": ["sm_60", "sm_90"]}, "cuda:0"),
        (["Next"], {"built": [*CUDA_13, "compute_120"]}, "cuda:0"),
        (["T4"], {"built": ["gfx90a"], "cuda": None}, "cuda:0"),
        ([], {"listed": "No devices were found"}, "cpu"),
    ],
)
def test_the_setting_and_the_hardware_choose_the_device(machine, capsys, cards, more, expected):
    machine(*cards, **more)
    assert " ".join(map(str, usable_devices())) == expected and capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("cards", "more", "said"),
    [
        (["V100"], {}, r"cuda:0 \(V100\), of compute capability 7.0. Install .* CUDA 12.6"),
        (["Next"], {}, "Next.* the newest CUDA"),
        ([], {"listed": "Tesla T4, 535.104.05"}, "Tesla T4: .* needs driver 580, and this is 535.104.05"),
        ([], {"listed": "RTX 4090, 581.29", "cuda": None}, "RTX 4090: it is built without CUDA"),
        ([], {"listed": "RTX 4090, 581.29"}, "RTX 4090: CUDA does not start"),
    ],
)
def test_a_card_that_torch_cannot_drive_is_named_with_the_fix(machine, capsys, cards, more, said):
    machine(*cards, **more, setting="cuda")
    with pytest.raises(CallboxError, match=said) as refusal:
        loading.has_gpu()
    machine(*cards, **more)
    assert usable_devices() == usable_devices() == [torch.device("cpu")]
    assert capsys.readouterr().err.count(str(refusal.value).partition("but ")[2]) == 1


def test_cards_that_the_user_hides_are_not_missed(machine, monkeypatch, capsys):
    machine(listed="RTX 4090, 581.29")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not loading.has_gpu() and capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("setting", "said"),
    [("mps", "no Apple GPU"), ("cuda", "no CUDA card"), ("cuda:1", "CUDA_VISIBLE_DEVICES")],
)
def test_a_setting_that_cannot_be_met_is_refused(machine, setting, said):
    machine(setting=setting)
    with pytest.raises(CallboxError, match=said):
        loading.has_gpu()


def test_a_mistyped_setting_is_not_blamed_on_the_model(machine):
    machine(setting="cdua")
    with pytest.raises(CallboxError, match=f"^{DEVICE} is 'cdua'"):
        loading.open_model(SPLITTER)


def test_each_card_computes_in_its_own_half_precision(machine):
    machine("T4", "RTX 4090")
    assert [half_precision(torch.device("cuda", k)) for k in (0, 1)] == [torch.float16, torch.bfloat16]


@pytest.mark.parametrize(
    ("setting", "installed", "starts", "said"),
    [
        ("", False, False, "Device: cpu\n"),
        ("", True, True, "Device: cuda\n"),
        ("cpu", True, True, "Device: cpu\n"),
        ("", True, False, "Device: cpu, since ONNX Runtime cannot start CUDA"),
        ("mps", False, False, "Device: cpu, since this ONNX Runtime has no mps"),
    ],
)
def test_onnx_runtime_says_where_it_really_runs(
    machine, monkeypatch, capsys, setting, installed, starts, said
):
    machine(setting=setting)
    preloaded = []

    def session(model, options, providers):
        return SimpleNamespace(get_providers=lambda: providers if starts and preloaded else [loading.CPU])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [loading.CUDA] * installed)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: preloaded.append(True))
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    loading.onnx_session(b"")
    assert capsys.readouterr().err.startswith(said)


def test_training_names_its_cards_and_those_left_idle(machine, tmp_path, capsys):
    from ultralytics.utils.torch_utils import parse_device

    machine("GTX 1080", "T4", "T4", "T4")
    chosen = arguments(Job("calls", Train(batch=16), None, None, None, 1, tmp_path), tmp_path)
    assert (parse_device(chosen["device"]), chosen["batch"]) == ("1,2", 16)
    said = capsys.readouterr()
    assert said.out == "calls: training on cuda:1 (T4), cuda:2 (T4). A batch of 16 cannot use all 3 GPUs\n"
    assert "GTX 1080" in said.err


def test_channels_last_is_used_only_where_it_is_right_and_fast(monkeypatch):
    def uses(platform, device):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            trainer = SimpleNamespace(device=torch.device(device))
            return Trainer.memory_format.fget(trainer) == torch.channels_last

    assert uses("linux", "cpu") and uses("linux", "cuda") and uses("win32", "cpu")
    assert not uses("win32", "cuda") and not uses("darwin", "mps")


class Blank:
    image = Image()

    def __len__(self):
        return 8

    def __getitem__(self, clip):
        return torch.zeros(256, 128, dtype=torch.uint8).numpy(), *[torch.empty(0, 4).numpy()] * 2


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory")]
)
def test_a_lack_of_memory_stops_training_and_leaves_the_batch_alone(monkeypatch, tmp_path, error):
    sizes = []

    def loss(self, batch, preds=None):
        sizes.append(len(batch["img"]))
        raise error

    monkeypatch.setenv(DEVICE, "cpu")
    monkeypatch.setattr(Learner, "loss", loss)
    with pytest.raises(CallboxError, match=r"too little memory for 4 clips.* lower train.batch"):
        fit(Job("test", Train(batch=4), Blank(), None, None, 1, tmp_path))
    assert sizes == [4]
