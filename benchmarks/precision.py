"""Training and detection on a GPU in each precision that some card would get. Needs the demo's outputs.

python benchmarks/precision.py [--project DIR]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import torch

from callbox.datasets.labelset import LabelSet
from callbox.inference.detector import Detector
from callbox.models.network.batched import Batched
from callbox.models.network.devices import usable_devices
from callbox.models.schedule import Train
from callbox.scores.evaluation import choose_threshold
from callbox.training.batches import Clips
from callbox.training.trainer import Job, fit

PRECISIONS = {"float32": None, "bfloat16": torch.bfloat16, "float16": torch.float16}
CHOOSERS = ["training.loss", "training.trainer", "models.network.batched"]
MODEL = "round1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--project", type=Path, default=Path(__file__).resolve().parents[1])
    project = parser.parse_args().project
    labels, spectrograms = LabelSet.read(project / "data/labels" / MODEL), project / "data/spectrograms"

    def f1(detector: Detector) -> str:
        return f"{choose_threshold(detector, labels, spectrograms).val_f1_iou50:.3f}"

    on_cpu = Detector.open(project / "models" / MODEL / "model.onnx")
    print(f"Validation F1 of the stored model under ONNX Runtime: {f1(on_cpu)}")
    image = on_cpu.metadata.spectrogram
    clips = Clips(labels.used_for("train"), labels.boxes, spectrograms, image, labels.masks)
    for name, half in PRECISIONS.items():
        with ExitStack() as stack:
            for module in CHOOSERS:
                stack.enter_context(patch(f"callbox.{module}.half_precision", return_value=half))
            state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stored = Detector.open(project / "models" / MODEL / "model.pt")
            started = time.perf_counter()
            model, _ = fit(Job(name, Train(init="random"), clips, None, None, Train().epochs, state))
            seconds = time.perf_counter() - started
            trained = Detector(Batched(model, image, usable_devices()[0]), on_cpu.metadata)
            print(f"{name}: the stored model {f1(stored)}, one trained so {f1(trained)}, in {seconds:.0f} s")


if __name__ == "__main__":
    main()
