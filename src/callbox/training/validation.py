"""Scores on the validation clips, after each epoch."""

import numpy as np
import torch
from torch.utils.data import DataLoader
from ultralytics.nn.tasks import DetectionModel

from callbox.core.bands import banded
from callbox.core.geometry import in_mel, stacked
from callbox.inference.detector import decode
from callbox.models.network.model import Inference
from callbox.scores.matching import Overlaps
from callbox.training.batches import Clips, collate

LOWEST_CONFIDENCE = 0.01
MAP_IOUS = np.linspace(0.5, 0.95, 10)


@torch.no_grad()
def validate(model: DetectionModel, clips: Clips, device: torch.device) -> dict[str, float]:
    """Mean average precision as the image shows the boxes, and the best F1 at IoU 0.5."""
    inference = Inference(model, clips.image).to(device).eval()
    batches = (
        inference(batch["img"].to(device)).cpu().numpy()
        for batch in DataLoader(clips, 16, collate_fn=collate)
    )
    anchors = (one for batch in batches for one in batch)
    found = [
        decode(a, n, clips.image, LOWEST_CONFIDENCE) for a, n in zip(anchors, clips.frames.count, strict=True)
    ]
    detections, clip = stacked(found, 5)
    true = banded(clips.boxes, clips.image.low_hz, clips.image.high_hz)
    overlaps = Overlaps(in_mel(detections[:, :4]), clip, in_mel(true), clips.box_clip)
    curves = [overlaps.curve(detections[:, 4], iou) for iou in MAP_IOUS]
    return {
        "map50": curves[0].average_precision,
        "map50_95": float(np.mean([curve.average_precision for curve in curves])),
        "f1": float(curves[0].f1.max()),
    }
