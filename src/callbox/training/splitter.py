"""Training a splitter, with the detectors' trainer and loss."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from ultralytics.utils.loss import DFLoss, v8DetectionLoss

from callbox.core.image import CLIP_FRAMES
from callbox.datasets.scenes.simulated import simulate_scenes
from callbox.models.network.splitter import DISTANCES, EDGE_BINS, SplitterNetwork, expected, load_splitter
from callbox.models.prompts import CELL
from callbox.models.schedule import SplitterSchedule, Train
from callbox.spectrograms.zoom import IMAGE
from callbox.training.lessons import Lessons, Scenes, collate_lessons
from callbox.training.loss import detection_loss, mixed_precision
from callbox.training.trainer import Job, Trainer, train

BATCH = 32
GAINS = SimpleNamespace(box=7.5, cls=1.5, dfl=1.5, edges=0.5, band=2)


def train_splitter(
    settings: SplitterSchedule, folder: Path, init: Path | None = None, recorded: Scenes | None = None
) -> SplitterNetwork:
    """Train on simulated scenes. With `recorded` ones, those are half of the lessons."""
    scenes = enumerate(islice(simulate_scenes(settings.seed), settings.scenes))
    simulated = Scenes(scenes, settings.scenes, folder / "simulated")
    lessons = Lessons([simulated, *filter(None, [recorded])], settings.steps * BATCH, settings.seed)
    schedule = Train(seed=settings.seed, batch=BATCH, lr=settings.lr)
    network = SplitterNetwork()
    job = Job("splitter", schedule, lessons, None, init, settings.epochs, folder)
    network.load_state_dict(train(job, SplitterTrainer)[0])
    return network.eval()


class SplitterTrainer(Trainer):
    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        learner = SplitterLearner()
        if self.job.init:
            learner.load_state_dict(load_splitter(self.job.init).state_dict())
        return learner.to(memory_format=self.memory_format)

    def samples(self) -> tuple[Any, Callable[..., dict[str, Tensor]]]:
        return self.job.train, collate_lessons

    def images(self, levels: Tensor) -> Tensor:
        return levels


class SplitterLearner(SplitterNetwork):
    """To ultralytics' loss, the cells are the anchors of an image that is one cell high."""

    stride = torch.tensor([float(CELL)])
    criterion: Any = None

    def forward(self, batch: dict[str, Tensor]) -> Any:  # type: ignore[override]
        count, window, spans = len(batch["img"]), CLIP_FRAMES // CELL, batch["calls"][..., :2].nan_to_num()
        with mixed_precision(batch["img"].device):
            image, keys = self.look(batch["img"], batch["inside"])
            keys, example_keys = keys.split(window, 1)
            examples = self.summarise(example_keys, batch["inside"][:, window:])
            image, cells = self.listen(image[:, :window], keys, examples, batch["frame_s"])
            calls, edges = self.call(cells).float(), self.edge_logits(image, cells, spans).float()

        left, right, scores = calls.transpose(1, 2).split(DISTANCES, 1)
        half_a_cell = torch.full_like(left, -20).index_fill(1, torch.arange(2, device=left.device), 0)
        boxes = torch.cat([left, half_a_cell, right, half_a_cell], 1)
        predictions = {"boxes": boxes, "scores": scores, "feats": [scores[:, :, None]]}
        head = SimpleNamespace(stride=self.stride, nc=1, reg_max=DISTANCES)
        detector: Any = SimpleNamespace(parameters=self.parameters, args=GAINS, model=[head])
        self.criterion = self.criterion or v8DetectionLoss(detector)
        loss, parts = detection_loss(self.criterion, predictions, batch)
        band_loss = _band_loss(edges, batch["calls"][..., 2:])
        return torch.cat([loss, count * band_loss[None]]), parts | {"band_loss": band_loss.detach()}


def _band_loss(logits: Tensor, bands: Tensor) -> Tensor:
    """By IoU, and by ultralytics' loss for a value between two bins. A call without frequencies has none."""
    step, known = IMAGE.bands / (EDGE_BINS - 1), bands[..., 0].isfinite()
    logits, true = logits[known], bands[known]
    inner, outer = torch.stack([expected(logits, step), true]).sort(0).values.unbind()
    iou = (inner[:, 1] - outer[:, 0]) / (outer[:, 1] - inner[:, 0] + 1e-3)
    in_bins = DFLoss(EDGE_BINS)(logits.flatten(0, 1), true / step)
    return (GAINS.band * (1 - iou).sum() + GAINS.edges * in_bins.sum()) / max(len(true), 1)
