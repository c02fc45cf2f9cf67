"""How a simulated person draws boxes. People differ, and the splitter learns to follow their examples."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from callbox.datasets.scenes.canvas import BANDS
from callbox.datasets.scenes.chance import between, from_db
from callbox.datasets.scenes.scene import FRAMES
from callbox.datasets.scenes.singing import Bout
from callbox.spectrograms.zoom import Zoom


@dataclass(frozen=True)
class Habit:
    before: float
    """The room left before a call, as a share of its length."""
    after: float
    margin_bands: float
    echo_db: float
    """A box takes in the echo until that is this far below the call's peak."""
    range_db: float
    """Harmonics further below the peak stay outside the box."""
    faint_db: float
    """So do those that are visible by less than this."""
    scatter: float

    @classmethod
    def draw(cls, rng: Generator) -> Habit:
        looseness = rng.random() ** 2 if rng.random() < 0.9 else between(rng, 1, 3)
        return cls(
            before=between(rng, 0, 0.25) * looseness,
            after=between(rng, 0, 0.35) * looseness,
            margin_bands=between(rng, -0.7, 1) + between(rng, 0, 5) * looseness,
            echo_db=between(rng, 6, 28) if rng.random() < 0.45 else 0,
            range_db=between(rng, 10, 28) if rng.random() < 0.4 else between(rng, 28, 60),
            faint_db=between(rng, 0, 7),
            scatter=between(rng, 0.01, 0.07),
        )

    def boxes(
        self, rng: Generator, bout: Bout, spectra: np.ndarray, echoes: np.ndarray, decay: float, zoom: Zoom
    ) -> np.ndarray:
        """For each visible call its box, and then its true start and end.

        `spectra` hold each call's highest power in each band, and `echoes` fade in `decay` frames.
        """
        visible_db = max(4.5 - 2 * np.log2(zoom.pool), 0)  # averaging smooths the noise
        peak_db, frames = 10 * np.log10(spectra.max(axis=1) + 1e-9), bout.end - bout.start
        edge_db = np.minimum(np.maximum(peak_db - self.range_db, visible_db + self.faint_db), peak_db - 4)
        shown = spectra >= from_db(edge_db)[:, None]
        echo_db = 10 * np.log10(echoes[bout.end.clip(0, FRAMES - 1).astype(int)].max(axis=1) + 1e-9)
        fades_db = echo_db - np.maximum(peak_db - self.echo_db, visible_db + 3)
        tail = np.clip(fades_db * np.log(10) / 10 * decay, 0, frames) * (self.echo_db > 0)

        blur = 0.2 * zoom.fft / zoom.samples * np.clip(peak_db / 40, 0, 1)
        scale, error = np.sqrt(frames * np.median(frames)), rng.normal(0, self.scatter, (4, len(frames)))
        boxes = [
            bout.start - blur - scale * (self.before + error[0]),
            bout.end + blur + tail + scale * (self.after + error[1]),
            shown.argmax(axis=1) - self.margin_bands - 12 * error[2],
            BANDS - shown[:, ::-1].argmax(axis=1) + self.margin_bands + 12 * error[3],
        ]
        is_outside = (bout.start >= FRAMES) | (bout.end <= 0)
        return np.column_stack([*boxes, bout.start, bout.end])[(peak_db > visible_db) | is_outside]


def side_by_side(boxes: np.ndarray) -> np.ndarray:
    """The result of `Habit.boxes` by time, with no margin reaching into the next box."""
    left, right, top, bottom, start, end = boxes[np.argsort(boxes[:, 4])].T
    left[1:] = np.maximum(left[1:], np.minimum(0.3 * end[:-1] + 0.7 * start[1:], start[1:]))
    right[:-1] = np.minimum(right[:-1], np.maximum(left[1:], end[:-1]))
    top = top.clip(0, BANDS - 1)
    return np.column_stack([left, np.maximum(right, left + 0.2), top, bottom.clip(top + 1, BANDS)])
