"""ultralytics' detection trainer, fed from spectrograms and with the recipe's two schedules."""

import copy
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset, Subset
from tqdm import tqdm
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils import DEFAULT_CFG, RANK
from ultralytics.utils.torch_utils import unwrap_model

from callbox.core.device import DEVICE
from callbox.core.errors import CallboxError
from callbox.core.parallel import cores
from callbox.models.network import ultralytics_switches
from callbox.models.network.checkpoint import load_checkpoint
from callbox.models.network.devices import describe, usable_devices
from callbox.models.network.model import Painter, build, half_precision
from callbox.models.schedule import Train
from callbox.training.batches import Augmented, Clips, Order, collate
from callbox.training.loss import Learner
from callbox.training.resuming import RESULT, is_finished, load_state, save_state
from callbox.training.validation import validate

MIN_FITNESS = 0.01
SETTLING_STEPS = 161  # after which batch norm's momentum is 0.03, as ultralytics sets it
MIN_CLIPS_PER_GPU = 8  # batch norm sees only one GPU's part of a batch

# Each epoch's figures.
History = list[dict[str, float]]


@dataclass(frozen=True)
class Job:
    """All of it must pickle, since each GPU's process gets a copy."""

    name: str
    settings: Train
    train: Any
    """`Clips`, or what the `samples` of another trainer take."""
    val: Clips | None
    init: Path | None
    epochs: int
    folder: Path
    """Where each epoch's state is kept. If there is one, training goes on from it."""
    stop_early: bool = False
    """Stop when validation no longer improves, and keep the best epoch in place of the last."""
    log: Callable[[History, DetectionModel], None] | None = None
    """Called after each epoch, with the averaged network as it then stands."""


def fit(job: Job) -> tuple[DetectionModel, History]:
    """Train a detector, and return a plain network on the CPU."""
    weights, history = train(job, Trainer)
    model = build(job.settings.network, job.train.image)
    model.load_state_dict(weights)
    return model.eval(), history


def train(job: Job, trainer: type[Trainer]) -> tuple[dict[str, torch.Tensor], History]:
    """The weights to keep. A job that has finished before is not run again."""
    if not is_finished(job.folder):
        with tempfile.TemporaryDirectory(prefix="callbox-") as scratch, ultralytics_switches():
            try:
                trainer(overrides=arguments(job, Path(scratch))).train()
            except subprocess.CalledProcessError:
                raise CallboxError(f"{job.name}: training on several GPUs failed, as told above") from None
            except RuntimeError as error:  # Apple's GPU has no class of error for it
                if "out of memory" not in str(error).lower():
                    raise
                raise CallboxError(
                    f"{job.name}: the GPU has too little memory for {job.settings.batch} clips at once. "
                    f"Free it, set {DEVICE}=cpu or, for a detector, lower train.batch"
                ) from None
    state = load_state(job.folder, RESULT)
    assert state is not None
    return state["kept"], state["history"]


def arguments(job: Job, scratch: Path) -> dict[str, Any]:
    """For several GPUs, ultralytics deletes save_dir and builds the trainer anew from these alone."""
    (scratch / "job.pickle").write_bytes(pickle.dumps(job))
    settings, usable = job.settings, usable_devices()
    devices = usable[: gpus_for(settings.batch, len(usable))]
    idle = f". A batch of {settings.batch} cannot use all {len(usable)} GPUs" if devices != usable else ""
    print(f"{job.name}: training on {', '.join(map(describe, devices))}{idle}", flush=True)
    return {
        "model": "callbox.yaml",
        "data": str(scratch / "job.pickle"),
        "save_dir": str(scratch / "run"),
        "device": ",".join(map(str, devices)),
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
        "amp": False,  # Learner does it, without the download that ultralytics checks it with
        "plots": False,
    }


def gpus_for(batch: int, present: int) -> int:
    """The most GPUs that share a batch evenly."""
    return max(n for n in range(1, max(min(present, batch // MIN_CLIPS_PER_GPU), 1) + 1) if batch % n == 0)


class Trainer(DetectionTrainer):
    ema: Any
    loss: Any
    model: Any
    optimizer: Any
    train_loader: Any

    def __init__(self, cfg: Any = DEFAULT_CFG, overrides: Any = None, _callbacks: Any = None):
        self.job: Job = pickle.loads(Path(overrides["data"]).read_bytes())
        self.kept: dict[str, torch.Tensor] = {}
        self.history: History = []
        self.progress = tqdm(disable=True)
        super().__init__(cfg, overrides, _callbacks)
        torch.set_num_threads(max(cores() // max(self.world_size, 1), 1))

    def get_dataset(self) -> dict[str, Any]:
        return {"train": "train", "val": "val", "nc": 1, "names": {0: "call"}}

    @property
    def memory_format(self) -> torch.memory_format:
        """ultralytics finds channels-last wrong on Apple's GPUs, and 3× slower with CUDA on Windows."""
        unsuited = self.device.type == "mps" or (self.device.type == "cuda" and sys.platform == "win32")
        return torch.contiguous_format if unsuited else torch.channels_last

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> DetectionModel:
        settings, clips = self.job.settings, self.job.train
        model: Any = build(settings.network, clips.image, Learner)
        has_heard_calls = settings.init not in ("random", "coco")
        model.knows_bands = has_heard_calls or not clips.image.is_time_only(clips.boxes).all()
        if self.job.init:
            model.load_state_dict(load_checkpoint(self.job.init)[0].state_dict())
        return model.to(memory_format=self.memory_format)

    def samples(self) -> tuple[Any, Callable[..., dict[str, torch.Tensor]]]:
        """A dataset that is indexed as `Order` does it, and what makes a batch of its samples."""
        job, settings = self.job, self.job.settings
        mixup_epochs = job.epochs - settings.mixup_off_epochs
        return Augmented(
            job.train, settings.seed, settings.mixup, mixup_epochs, settings.disturbances
        ), collate

    def images(self, levels: torch.Tensor) -> torch.Tensor:
        return self.paint(levels).clone(memory_format=self.memory_format)

    def get_dataloader(
        self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> DataLoader:
        if mode != "train":  # ultralytics only logs its length: `validate` reads the clips itself
            return DataLoader(Subset(Dataset(), []))
        (clips, make_batch), ranks = self.samples(), max(self.world_size, 1)
        workers = min(self.args.workers, max(cores() // ranks - 1, 0))  # none on a CPU, whose cores all train
        return DataLoader(
            clips,
            batch_size,
            sampler=Order(len(clips), self.job.settings.seed, max(rank, 0), ranks),
            collate_fn=make_batch,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=self.device.type == "cuda",
        )

    def _build_train_pipeline(self) -> None:
        if self.optimizer is not None:  # ultralytics has caught a lack of memory, and would halve the batch
            raise
        super(DetectionTrainer, self)._build_train_pipeline()  # less a check of the cap on detections

    def build_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        groups = super().build_optimizer(*args, **kwargs).param_groups
        return torch.optim.AdamW([{**group, "fused": True} for group in groups], fused=True)

    def preprocess_batch(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        batch = {key: value.to(self.device, non_blocking=value.is_pinned()) for key, value in batch.items()}
        batch["img"] = self.images(batch["img"])
        self.progress.update(len(batch["img"]))
        return batch

    def run_callbacks(self, event: str) -> None:
        """In place of all of ultralytics' integrations, whatever the user's settings turn on."""
        if event == "on_train_start":
            self._start()
        elif event == "on_train_epoch_start":
            self.train_loader.sampler.set_epoch(self.epoch)
        elif event == "on_train_batch_start" and self.job.init is None:
            # Forget the made-up first statistics quickly, or a small dataset would end with a dead model.
            for norm in self.norms:
                norm.momentum = 5 / (5 + min(self.ema.updates, SETTLING_STEPS))
        elif event == "on_train_batch_end" and not self.loss.isfinite():
            raise CallboxError(
                f"{self.job.name}: the loss is not a number in epoch {self.epoch + 1}. Lower train.lr"
            )
        elif event == "teardown":
            self.progress.close()
            # They and the loader's workers map files that are about to go, which Windows would refuse.
            self.train_loader = None
            del self.job

    def _start(self) -> None:
        # An average over about the last tenth of the steps. ultralytics' only sets in after thousands.
        self.ema.decay = lambda step: min((1 + step) / (10 + step), 0.9999)
        self.paint = Painter(self.job.train.image).to(self.device)
        self.norms = [module for module in self.model.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        clips = len(self.train_loader.sampler)
        self.progress = tqdm(
            desc=self.job.name,
            initial=self.start_epoch * clips,
            total=self.epochs * clips,
            unit="clip",
            disable=RANK > 0 or None,
        )

    def _parts(self) -> dict[str, Any]:
        """With the counters, all that the next epoch depends on: batches come from the seed and the epoch."""
        model = unwrap_model(self.model)
        return {"model": model, "average": self.ema.ema, "optimizer": self.optimizer, "scaler": self.scaler}

    def resume_training(self, ckpt: Any) -> None:
        """ultralytics' own checkpoints hold only the averaged weights, in half precision."""
        small_range = half_precision(self.device) == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=small_range)
        if state := load_state(self.job.folder):
            for name, part in self._parts().items():
                if state[name]:  # a scaler that was off has no state
                    part.load_state_dict(state[name])
            self.kept, self.history, self.ema.updates = state["kept"], state["history"], state["steps"]
            vars(self.stopper).update(state["stopper"])
            self.start_epoch = len(self.history)
            if RANK <= 0:
                print(f"{self.job.name}: resuming after epoch {self.start_epoch}", flush=True)

    def get_validator(self) -> Any:
        return SimpleNamespace(metrics=SimpleNamespace(keys=[]))

    def validate(self) -> tuple[dict[str, float], float]:
        scores = validate(self.ema.ema, self.job.val, self.device) if self.job.val and RANK <= 0 else {}
        fitness = scores.get("map50_95", 0)
        # Patience only runs from the first fitness above 0: a chance hit in the first epochs must not count.
        fitness = fitness if fitness >= MIN_FITNESS else 0
        return {f"val/{name}": round(score, 5) for name, score in scores.items()}, fitness

    def save_metrics(self, metrics: dict[str, float]) -> None:
        self.history.append(
            {key: float(value) for key, value in metrics.items() if not key.startswith("lr/")}
        )
        if self.job.log:
            self.job.log(self.history, self.ema.ema)

    def save_model(self) -> bool:
        if not self.job.stop_early or self.stopper.best_epoch == self.epoch + 1:
            self.kept = copy.deepcopy(self.ema.ema.state_dict())
        result = {"kept": self.kept, "history": self.history}
        if self.stop:
            save_state(result, self.job.folder, RESULT)
        else:
            state = {name: part.state_dict() for name, part in self._parts().items()}
            counters = {"steps": self.ema.updates, "stopper": vars(self.stopper)}
            save_state(state | counters | result, self.job.folder)
        figures = self.history[-1]
        shown = ", ".join(
            f"{name} {figures[name]:.3f}" for name in ("train/box_loss", "val/map50") if name in figures
        )
        self.progress.write(f"{self.job.name}: epoch {self.epoch + 1}/{self.epochs}, {shown}")
        return False

    def final_eval(self) -> None:
        """The last epoch has been validated already."""

    def _clear_memory(self, threshold: float | None = None) -> None:
        if self.device.type != "cpu":  # where it would only cost a full garbage collection each epoch
            super()._clear_memory(threshold)
