"""ultralytics' detection loss, in mixed precision and blind to masked regions."""

from typing import Any

import torch
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.tal import make_anchors

from callbox.models.network.model import frame_width, half_precision

MIN_HEIGHT = 0.05  # of the image


class Learner(DetectionModel):
    criterion: Any = None
    knows_bands = True
    """If not, its bands would be arbitrary, so it learns the whole band from labels without frequencies."""

    def loss(self, batch: dict[str, torch.Tensor], preds: Any = None) -> Any:
        with mixed_precision(batch["img"].device):
            preds = self.predict(batch["img"])
        self.criterion = self.criterion or self.init_criterion()
        batch = with_own_bands(self.criterion, preds, batch) if self.knows_bands else batch
        widened = batch["masks"] * batch["masks"].new_tensor([frame_width(self)] * 2 + [1, 1])
        return detection_loss(self.criterion, preds, {**batch, "masks": widened})


def mixed_precision(device: torch.device) -> torch.autocast:
    """A network runs in half precision where that is faster. The loss and the weights stay in float32."""
    half = half_precision(device)
    return torch.autocast(device.type, half, enabled=half is not None)


def detection_loss(criterion: Any, preds: dict[str, Any], batch: dict[str, torch.Tensor]) -> Any:
    """The loss of each kind, and the same by name for the log."""
    masked = masked_anchors(batch, *make_anchors(preds["feats"], criterion.stride))

    def score_loss(scores: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """In a masked region nothing counts as background. A call that reaches into it still teaches."""
        loss = torch.nn.functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
        return loss.masked_fill(masked[..., None] & (targets == 0), 0)

    criterion.bce = score_loss
    return criterion({**preds, "boxes": preds["boxes"].float(), "scores": preds["scores"].float()}, batch)


@torch.no_grad()
def with_own_bands(
    criterion: Any, preds: dict[str, Any], batch: dict[str, torch.Tensor]
) -> dict[str, torch.Tensor]:
    """Give each box that spans all bands the band of the network's own best box at its time.

    A label without frequencies thus teaches when a call is, and leaves its top and bottom as they were.
    """
    rows = (batch["bboxes"][:, 3] >= 1).nonzero()[:, 0]
    if not len(rows):
        return batch
    cells, stride = make_anchors(preds["feats"], criterion.stride)
    size = cells.new_tensor(preds["feats"][0].shape[:1:-1]) * criterion.stride[0]
    found = criterion.bbox_decode(cells, preds["boxes"].float().mT.contiguous()) * stride / size.repeat(2)
    clip, boxes = batch["batch_idx"][rows].long(), batch["bboxes"].clone()
    left, top, right, bottom = found[clip].clamp(0, 1).unbind(2)
    centre, width = boxes[rows, :1], boxes[rows, 2:3]
    common = (right.minimum(centre + width / 2) - left.maximum(centre - width / 2)).clamp(min=0)
    fit = (common / (right - left + width - common).clamp(min=1e-6)) ** 2
    best = (fit * preds["scores"][clip, 0].float().sigmoid()).argmax(dim=1, keepdim=True)
    top, bottom = top.gather(1, best)[:, 0], bottom.gather(1, best)[:, 0]
    boxes[rows, 1], boxes[rows, 3] = (top + bottom) / 2, (bottom - top).clamp(min=MIN_HEIGHT)
    return {**batch, "bboxes": boxes}


def masked_anchors(batch: dict[str, torch.Tensor], cells: torch.Tensor, stride: torch.Tensor) -> torch.Tensor:
    """For each clip and anchor, whether the anchor's cell touches a mask. A thin mask thus counts too."""
    masks = batch["masks"][:, None]
    first, last = (cells - 0.5) * stride, (cells + 0.5) * stride
    touches = ((masks[..., ::2] < last) & (masks[..., 1::2] > first)).all(dim=2)
    counts = torch.zeros(len(batch["img"]), len(cells), device=cells.device)
    if not len(masks):  # on Apple's GPUs, index_add with an empty index gives uninitialised memory
        return counts > 0
    return counts.index_add(0, batch["mask_clip"], touches.float()) > 0
