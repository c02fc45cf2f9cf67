"""Boxes whose frequencies say nothing."""

import numpy as np

USUAL_RATES_HZ = (
    *(8_000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 64_000, 88_200, 96_000),
    *(176_400, 192_000, 250_000, 256_000, 300_000, 384_000, 500_000),
)


def banded(boxes: np.ndarray, low_hz: float = 50, high_hz: float = 15_000) -> np.ndarray:
    """The boxes, with NaN for each band that spans all from `low_hz` to `high_hz` or to half a sample rate.

    Raven gives that band to a selection on the waveform, and classifiers to all their detections.
    """
    to_top = (boxes[:, 3] >= high_hz) | np.isin(np.ceil(boxes[:, 3]), np.ceil(np.divide(USUAL_RATES_HZ, 2)))
    boxes = boxes.copy()
    boxes[(boxes[:, 2] <= low_hz) & to_top, 2:4] = np.nan
    return boxes
