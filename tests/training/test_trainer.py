"""The trainer: masks, resuming, several processes, and what a GPU would run."""

import copy
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from projects import ENVIRONMENT, copy_of, run

from callbox.core.errors import CallboxError
from callbox.core.geometry import EDGES
from callbox.core.image import Image
from callbox.datasets.labelset import LabelSet
from callbox.models.metadata import Metadata
from callbox.models.network import SWITCHES
from callbox.models.network.batched import Batched
from callbox.models.network.checkpoint import blend, load_checkpoint, open_checkpoint, save_checkpoint
from callbox.models.network.model import Inference, Painter, build
from callbox.models.schedule import Train
from callbox.training.batches import Clips, collate
from callbox.training.loss import Learner, with_own_bands
from callbox.training.resuming import load_state, resume_folder
from callbox.training.trainer import Job, Trainer, arguments, fit, gpus_for

NONE = np.empty((0, 4))


@pytest.fixture
def job(project, tmp_path):
    labels = LabelSet.read(project / "data/labels/calls")
    train, val = (
        Clips(labels.used_for(use), labels.boxes, project / "data/spectrograms", Image())
        for use in ("train", "val")
    )
    return Job("test", Train(batch=4, mixup_off_epochs=1), train, val, None, 3, tmp_path / "state")


def same(a, b):
    return all(
        torch.equal(x, y) for x, y in zip(a.state_dict().values(), b.state_dict().values(), strict=True)
    )


def score_gradients(boxes, masks, network="compact"):
    """Of the loss, for each of the finest cells of one clip, which are 8 bands high."""
    from ultralytics.cfg import get_cfg

    torch.manual_seed(0)
    model = build(network, Image(), Learner)
    model.args = get_cfg()
    batch = collate([(np.random.default_rng(0).integers(0, 255, (256, 128), np.uint8), boxes, masks)])
    batch["img"] = Painter(Image())(batch["img"])
    outputs = []
    model.model[-1].register_forward_hook(lambda _, __, output: outputs.append(output["scores"]))
    loss, columns = model.loss(batch)[0].sum(), {"compact": 32, "swift": 64}[network]
    return torch.autograd.grad(loss, outputs[0])[0].flatten()[: 16 * columns].reshape(16, -1).float().numpy()


@pytest.mark.parametrize(("network", "cells"), [("compact", np.s_[2, 5:10]), ("swift", np.s_[2, 10:20])])
def test_a_mask_teaches_nothing_and_the_rest_as_before(network, cells):
    masks = np.array([[40.0, 80, 18, 19]])
    plain, masked = (score_gradients(NONE, regions, network) for regions in (NONE, masks))
    hidden = np.zeros(plain.shape, bool)
    hidden[cells] = True
    assert (plain > 0).all() and not masked[hidden].any()
    assert np.array_equal(masked[~hidden], plain[~hidden])


def test_a_call_inside_a_mask_still_teaches():
    gradients = score_gradients(np.array([[40.0, 64, 16, 40]]), np.array([[0.0, 256, 0, 128]]))
    assert gradients[2:5, 5:8].any() and np.count_nonzero(gradients) == np.count_nonzero(gradients[2:5, 5:8])


@pytest.mark.parametrize("network", ["swift", "compact"])
def test_boxes_come_out_in_frames_and_bands(network):
    model = build(network, Image()).eval()
    for branch in model.model[-1].cv2:  # each box is then centred on its cell
        torch.nn.init.zeros_(branch[-1].weight)
    boxes = Inference(model, Image())(torch.zeros(1, 384, 128, dtype=torch.uint8))[0].detach().numpy()
    centres = (boxes[:, [0, 2]] + boxes[:, [1, 3]]) / 2
    half_a_cell = {"swift": [2, 4], "compact": [4, 4]}[network]
    assert centres.min(axis=0) == pytest.approx(half_a_cell, abs=0.01)
    assert (centres + half_a_cell).max(axis=0) == pytest.approx([384, 128], abs=0.01)


@pytest.mark.parametrize(("network", "format"), [("swift", 3), ("compact", 1)])
def test_a_checkpoint_that_an_older_callbox_would_misread_has_a_newer_format(network, format, tmp_path):
    metadata = Metadata(spectrogram=Image(), window_s=3, threshold=0.5, val_f1_iou50=1)
    save_checkpoint(build(network, Image()), tmp_path / "model.pt", metadata)
    assert open_checkpoint(tmp_path / "model.pt")[1].format == format


def test_a_label_without_frequencies_takes_the_band_that_the_network_sees():
    from ultralytics.cfg import get_cfg

    torch.manual_seed(0)
    model = build("compact", Image(), Learner)
    model.args = get_cfg()
    batch = collate(
        [(np.zeros((256, 128), np.uint8), np.array([[40.0, 96, -64, 192], [160, 200, 16, 48]]), NONE)]
    )
    preds = model.predict(Painter(Image())(batch["img"]))
    # Every anchor sees a box that reaches one cell each way, and only the one at (72, 88) is confident.
    preds["boxes"] = torch.eye(8)[1].repeat(4)[None, :, None].expand_as(preds["boxes"]) * 50
    preds["scores"] = torch.full_like(preds["scores"], -20)
    preds["scores"][0, 0, 512 + 5 * 16 + 4] = 5
    taught = with_own_bands(model.init_criterion(), preds, batch)["bboxes"] * torch.tensor([256, 128] * 2)
    assert taught.numpy() == pytest.approx(np.array([[68, 88, 56, 32], [180, 32, 40, 32]]), abs=0.01)


def test_a_dense_chorus_keeps_all_its_boxes(project):
    clips = LabelSet.read(project / "data/labels/calls").clips[:1]
    pixels = np.array([[x, x + 9, y, y + 5] for x in range(0, 250, 10) for y in range(0, 120, 6)], float)
    boxes = pd.DataFrame(Image().from_pixels(pixels), columns=EDGES).assign(clip=0)
    assert len(collate([Clips(clips, boxes, project / "data/spectrograms", Image())[0]])["bboxes"]) == 500


class Interrupt:
    def __init__(self, epoch):
        self.epoch = epoch

    def __call__(self, history, network):
        if len(history) == self.epoch:
            raise KeyboardInterrupt


@pytest.mark.parametrize("stop_early", [False, True])
def test_training_resumes_with_the_same_result(job, tmp_path, capsys, stop_early):
    job = replace(job, stop_early=stop_early)
    whole, history = fit(replace(job, folder=tmp_path / "whole"))
    for epoch in (2, 3):
        with pytest.raises(KeyboardInterrupt):
            fit(replace(job, log=Interrupt(epoch)))
    capsys.readouterr()
    resumed, resumed_history = fit(job)
    said = capsys.readouterr().out
    assert "resuming after epoch 2" in said and "epoch 2/3" not in said
    assert same(whole, resumed) and history == resumed_history
    assert same(whole, fit(job)[0]) and capsys.readouterr().out == ""


def test_a_state_is_kept_for_its_own_inputs_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = tmp_path / "labels"

    def interrupted(content, seed):
        labels.write_text(content)
        with pytest.raises(KeyboardInterrupt), resume_folder("model", seed, labels) as folder:
            found = (folder / "mark").exists()
            (folder / "mark").touch()
            raise KeyboardInterrupt
        return found

    tries = [("a", 0), ("a", 0), ("b", 0), ("b", 1), ("b", 1)]
    assert [interrupted(*inputs) for inputs in tries] == [False, True, False, False, True]
    with resume_folder("model", 1, labels):
        pass
    assert not list(tmp_path.glob(".dvc/tmp/callbox/*"))


def test_a_killed_stage_resumes_under_dvc(project, tmp_path):
    copy = copy_of(project, tmp_path)
    command = ["dvc", "repro", "--force", "--single-item", "train_round@round1"]
    with subprocess.Popen(command, cwd=copy, env=ENVIRONMENT, start_new_session=True) as dvc:
        while dvc.poll() is None and not list(copy.glob(".dvc/tmp/callbox/round1/*/state.pt")):
            time.sleep(0.01)
        os.killpg(dvc.pid, 9)
    assert not (copy / "models/round1/model.onnx").exists()
    assert "round1: resuming after epoch" in run("dvc", "repro", cwd=copy)
    assert run("git", "status", "--short", cwd=copy) == ""


def test_a_loss_that_is_no_number_stops_the_training(job, tmp_path):
    model = build("swift", Image())
    next(model.parameters()).data[0] = np.nan
    torch.save({"model": model}, tmp_path / "broken.pt")
    with pytest.raises(CallboxError, match="not a number in epoch 1"):
        fit(replace(job, init=tmp_path / "broken.pt"))
    assert load_state(job.folder) is None


def test_two_ranks_train_as_ultralytics_starts_them(job, tmp_path, monkeypatch):
    """Its own launcher and script, with two CPU processes standing in for the GPUs."""

    class OnCpus(Trainer):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.world_size, self.ddp = 2, "LOCAL_RANK" not in os.environ
            torch.set_num_threads(1)

        def _setup_ddp(self):
            torch.distributed.init_process_group("gloo")
            wrap = torch.nn.parallel.DistributedDataParallel.__init__
            torch.nn.parallel.DistributedDataParallel.__init__ = lambda *args, device_ids, **kwargs: wrap(
                *args, **kwargs
            )

        def final_eval(self):
            seen = {
                "clips": [clip for _, clip in self.train_loader.sampler],
                "model": self.model.module.state_dict(),
            }
            torch.save(seen, tmp_path / f"rank{os.environ['RANK']}.pt")

    for key, value in (SWITCHES | {"GLOO_SOCKET_IFNAME": "lo", "PET_MASTER_ADDR": "127.0.0.1"}).items():
        monkeypatch.setenv(key, value)
    OnCpus(overrides=arguments(replace(job, epochs=2), tmp_path) | {"device": "cpu"}).train()
    a, b = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert not set(a["clips"]) & set(b["clips"]) and len(a["clips"]) == len(b["clips"]) == len(job.train) // 2
    assert torch.equal(a["model"]["model.0.conv.weight"], b["model"]["model.0.conv.weight"])
    history = fit(job)[1]
    assert len(history) == 2 and "val/map50" in history[-1]


def test_gpus_share_a_batch_evenly():
    cases = [(16, 1), (16, 8), (4, 8), (64, 3), (96, 3), (128, 8)]
    assert [gpus_for(*case) for case in cases] == [1, 2, 1, 2, 3, 8]


def test_the_gpu_path_gives_each_window_its_own_boxes(project, model):
    """Batches and half precision, on the CPU."""
    frames = np.load(project / "data/spectrograms/summit/frames.npy")
    windows = [frames[k * 300 :][None, : 1024 if k % 3 else 256] for k in range(8)]
    network = load_checkpoint(model.with_suffix(".pt"))[0]
    exact, fast = (Batched(copy.deepcopy(network), Image(), torch.device("cpu")) for _ in range(2))
    fast.gathers, fast.half, sizes = True, torch.bfloat16, []
    fast.inference.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    with ThreadPoolExecutor(8) as pool:
        with fast.turn:
            results = pool.map(fast, windows)
            while len(fast.waiting) < 8:
                time.sleep(0.01)
        found, expected = (
            np.concatenate(parts, axis=1)[0] for parts in (list(results), [*map(exact, windows)])
        )
    error, confident = np.abs(found - expected), expected[:, 4] > 0.1
    assert confident.sum() > 10 and error[confident, :4].max() < 1 and error[:, 4].max() < 0.05
    assert sorted(sizes) == [3, 5]


def test_blending_averages_the_weights(project):
    first, second = (project / "models" / name / "model.pt" for name in ("calls", "round1"))
    model = load_checkpoint(first)[0]
    weights = [load_checkpoint(path)[0].model[0].conv.weight for path in (first, second)]
    blend(model, load_checkpoint(second)[0], 0.25)
    assert torch.allclose(model.model[0].conv.weight, 0.75 * weights[0] + 0.25 * weights[1], atol=1e-6)
