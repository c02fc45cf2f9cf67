"""ultralytics' detection trainer, fed from spectrograms and with the recipe's two schedules."""

import copy
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils.data import DataLoader
from tqdm import tqdm
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.torch_utils import unwrap_model

from callbox.errors import CallboxError
from callbox.network.checkpoint import load_checkpoint
from callbox.network.model import Painter, best_device, build
from callbox.parallel import cores
from callbox.schedule import Train
from callbox.training.batches import Augmented, Clips, Order, collate
from callbox.training.validation import validate

MIN_FITNESS = 0.01
BATCH_NORM_MOMENTUM = 0.03  # as ultralytics sets it

# Gets each epoch's figures, and the averaged network as it then stands.
Log = Callable[[dict[str, float], DetectionModel], None]


@dataclass(frozen=True)
class Job:
    name: str
    settings: Train
    train: Clips
    val: Clips | None
    init: Path | None
    epochs: int
    stop_early: bool = False
    """Stop when validation no longer improves, and keep the best epoch in place of the last."""


def fit(job: Job, log: Log) -> DetectionModel:
    """Train, and return a plain network on the CPU."""
    total = job.epochs * len(job.train)
    with (
        tempfile.TemporaryDirectory(prefix="callbox-") as scratch,
        tqdm(desc=job.name, total=total, unit="clip", disable=None) as progress,
    ):
        trainer = Trainer(job, log, progress, scratch)
        trainer.train()
    model = build(job.settings.network, job.train.image)
    model.load_state_dict(trainer.kept)
    return model.eval()


class MixedPrecision(DetectionModel):
    """The network in bfloat16 where the processor has it. The loss and the weights stay in float32."""

    def loss(self, batch: dict[str, torch.Tensor], preds: Any = None) -> Any:
        device = batch["img"].device.type
        if device == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(device, torch.bfloat16, enabled=native):
            preds = self.predict(batch["img"])
        return super().loss(
            batch, {**preds, "boxes": preds["boxes"].float(), "scores": preds["scores"].float()}
        )


class Trainer(DetectionTrainer):
    ema: Any
    loss: Any
    model: Any

    def __init__(self, job: Job, log: Log, progress: tqdm, scratch: str):
        self.job, self.log, self.progress = job, log, progress
        self.kept: dict[str, torch.Tensor] = {}
        settings = job.settings
        overrides = {
            "model": "callbox.yaml",
            "save_dir": scratch,
            "device": best_device(),
            "seed": settings.seed,
            "epochs": job.epochs,
            "patience": settings.patience if job.stop_early else 0,
            "batch": settings.batch,
            "nbs": settings.batch,  # a step for each batch: gathering 64 clips starves a small dataset
            "optimizer": "AdamW",  # "auto" would ignore the learning rate
            "lr0": settings.lr,
            "momentum": 0.9,
            "warmup_epochs": 1,
            "warmup_bias_lr": 0,
            "imgsz": 256,
            "close_mosaic": 0,  # Augmented ends mixup itself
            "amp": False,  # MixedPrecision does it, without the download that ultralytics checks it with
            "plots": False,
        }
        super().__init__(overrides=overrides)
        torch.set_num_threads(cores())
        self.paint = Painter(job.train.image).to(self.device)

    def get_dataset(self) -> dict[str, Any]:
        return {"train": "train", "val": "val", "nc": 1, "names": {0: "call"}}

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> DetectionModel:
        model = build(self.job.settings.network, self.job.train.image, MixedPrecision)
        if self.job.init:
            model.load_state_dict(load_checkpoint(self.job.init)[0].state_dict())
        return model.to(memory_format=torch.channels_last)

    def get_dataloader(
        self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> DataLoader:
        job, settings = self.job, self.job.settings
        clips = Augmented(job.train, settings.seed, settings.mixup, job.epochs - settings.mixup_off_epochs)
        order = Order(len(clips), settings.seed, max(rank, 0), max(self.world_size, 1))
        workers = min(self.args.workers, cores() - 1)  # none on a CPU, whose cores all train
        return DataLoader(clips, batch_size, sampler=order, collate_fn=collate, num_workers=workers)

    def _build_train_pipeline(self) -> None:
        super(DetectionTrainer, self)._build_train_pipeline()  # less a check of the cap on detections

    def build_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        groups = super().build_optimizer(*args, **kwargs).param_groups
        return torch.optim.AdamW([{**group, "fused": True} for group in groups], fused=True)

    def preprocess_batch(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        batch = {key: value.to(self.device) for key, value in batch.items()}
        batch["img"] = self.paint(batch["img"]).clone(memory_format=torch.channels_last)
        self.progress.update(len(batch["img"]))
        return batch

    def run_callbacks(self, event: str) -> None:
        """In place of all of ultralytics' integrations, whatever the user's settings turn on."""
        if event == "on_train_start":
            # An average over about the last tenth of the steps. ultralytics' only sets in after thousands.
            self.ema.decay = lambda step: min((1 + step) / (10 + step), 0.9999)
        elif event == "on_train_epoch_start":
            self.train_loader.sampler.set_epoch(self.epoch)
        elif event == "on_train_batch_start" and self.job.init is None:
            self._settle_batch_norm()
        elif event == "on_train_batch_end" and not self.loss.isfinite():
            raise CallboxError(
                f"{self.job.name}: the loss is not a number in epoch {self.epoch + 1}. Lower train.lr"
            )

    def _settle_batch_norm(self) -> None:
        """Forget the made-up first statistics quickly, or a small dataset would end with a dead model."""
        if (momentum := 5 / (5 + self.ema.updates)) >= BATCH_NORM_MOMENTUM:
            for module in self.model.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.momentum = momentum

    def get_validator(self) -> Any:
        return SimpleNamespace(metrics=SimpleNamespace(keys=[]))

    def validate(self) -> tuple[dict[str, float], float]:
        scores = validate(self.ema.ema, self.job.val, self.device) if self.job.val else {}
        fitness = scores.get("map50_95", 0)
        # Patience only runs from the first fitness above 0: a chance hit in the first epochs must not count.
        fitness = fitness if fitness >= MIN_FITNESS else 0
        return {f"val/{name}": round(score, 5) for name, score in scores.items()}, fitness

    def save_metrics(self, metrics: dict[str, float]) -> None:
        figures = {name: value for name, value in metrics.items() if not name.startswith("lr/")}
        self.log(figures, self.ema.ema)
        shown = ", ".join(
            f"{name} {figures[name]:.3f}" for name in ("train/box_loss", "val/map50") if name in figures
        )
        self.progress.write(f"{self.job.name}: epoch {self.epoch + 1}/{self.epochs}, {shown}")

    def save_model(self) -> bool:
        if not self.job.stop_early or self.stopper.best_epoch == self.epoch + 1:
            self.kept = copy.deepcopy(unwrap_model(self.ema.ema).state_dict())
        return False

    def final_eval(self) -> None:
        """The last epoch has been validated already."""

    def _clear_memory(self, threshold: float | None = None) -> None:
        if self.device.type != "cpu":  # where it would only cost a full garbage collection each epoch
            super()._clear_memory(threshold)
