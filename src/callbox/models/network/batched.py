"""A torch network as a `metadata.Network`: on a GPU in half precision, and in batches."""

import threading
from collections import deque
from concurrent.futures import Future
from itertools import compress
from typing import Any, cast

import numpy as np
import torch
from ultralytics.nn.tasks import DetectionModel

from callbox.core.image import Image
from callbox.models.network.model import Inference, half_precision


class Batched:
    def __init__(self, model: DetectionModel, image: Image, device: torch.device):
        # On a CPU each window runs alone in float32, so that a result does not depend on the threads' timing.
        self.device, self.gathers = device, device.type != "cpu"
        self.half = half_precision(device) if self.gathers else None
        self.inference = Inference(model.eval().fuse(verbose=False), image).to(device)
        self.waiting: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        self.turn = threading.Lock()  # the head caches its anchors for the last shape
        head = cast(Any, model.model)[-1]
        decode = head.forward

        def in_float32(features: list[torch.Tensor]) -> torch.Tensor:
            """Half precision cannot tell neighbouring pixels apart in a long window."""
            with torch.autocast(device.type, enabled=False):
                return decode([feature.float() for feature in features])

        head.forward = in_float32

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        own = levels, Future[np.ndarray]()
        self.waiting.append(own)
        with self.turn:
            if not own[1].done():
                arrived = [self.waiting.popleft() for _ in range(len(self.waiting))]
                others = [job for job in arrived if job is not own]
                fit = [self.gathers and job[0].shape == levels.shape for job in others]
                batch = [own, *compress(others, fit)]
                self.waiting.extend(job for job, fits in zip(others, fit, strict=True) if not fits)
                for (_, future), anchors in zip(batch, self._run([job[0] for job in batch]), strict=True):
                    future.set_result(anchors)
        return own[1].result()

    def _run(self, windows: list[np.ndarray]) -> list[np.ndarray]:
        with torch.inference_mode(), torch.autocast(self.device.type, self.half, enabled=bool(self.half)):
            anchors = self.inference(torch.from_numpy(np.concatenate(windows)).to(self.device))
        return np.split(anchors.cpu().numpy(), len(windows))
