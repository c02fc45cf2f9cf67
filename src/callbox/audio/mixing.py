"""Mixing channels so that none cancels or drowns another."""

from itertools import combinations_with_replacement

import numpy as np

# Each block is judged by a glimpse of 64 samples in every 1,024.
FRAME, GLIMPSE, MIN_FRAMES = 1024, 64, 4
NOISE_SHARE = 0.1
UNEVEN = 2.5  # the ratio of two channels' noise power from which they are evened out
DEAD_POWER = 8 * 2.0**-30  # of the steps between samples: the last bit of 16, and dither
# Correlations from which a polarity counts: of the loud frames, and of a whole block.
SURE_LOUD, SURE_WHOLE = 0.4, 0.15
FADE = 256


def as_float(values: np.ndarray) -> np.ndarray:
    return values * np.float32(2**-15) if values.dtype == np.int16 else values


class Mixer:
    """A weighted sum, block by block. Ordinary channels have weight 1.

    A channel that opposes the others is turned over. Channels with unlike noise are brought to one noise
    level: loudness does not tell a hissing channel beside a good one from a good one beside a faint one.
    """

    def __init__(self, channels: int):
        self.gains, self.signs = np.ones(channels), np.ones(channels)
        self.noise = np.full(channels, np.nan)  # of each living channel, in the last block
        self.weights: np.ndarray | None = None

    def mix(self, block: np.ndarray) -> np.ndarray:
        frames, channels = len(block) // FRAME, block.shape[1]
        scale = 2.0**-15 if block.dtype == np.int16 else 1.0
        values = block.astype(np.float32, copy=False)
        if frames >= MIN_FRAMES:
            glimpses = values[: frames * FRAME].reshape(frames, -1)[:, : (GLIMPSE + 1) * channels]
            # Differences, in which wind and hum count for little.
            steps = (glimpses[:, channels:] - glimpses[:, :-channels]).reshape(frames, GLIMPSE, channels)
            products = np.empty((frames, channels, channels))
            for a, b in combinations_with_replacement(range(channels), 2):
                products[:, a, b] = products[:, b, a] = np.vecdot(steps[..., a], steps[..., b])
            products *= scale**2 / GLIMPSE
            self._even_out(products.diagonal(axis1=1, axis2=2))
            self._align(products * np.outer(self.gains, self.gains))
        before, self.weights = self.weights, (self.gains * self.signs * scale).astype(np.float32)
        mono = values @ self.weights
        if before is not None and (before != self.weights).any():
            fade = np.linspace(1, 0, min(FADE, len(mono)), dtype=np.float32)
            mono[:FADE] += fade * (values[:FADE] @ (before - self.weights))
        return mono

    def _even_out(self, power: np.ndarray) -> None:
        ordered = np.sort(power, axis=0)
        alive = ordered[-1] > DEAD_POWER
        noise = np.where(alive, np.maximum(ordered[int(NOISE_SHARE * len(power))], DEAD_POWER), np.nan)
        change, self.noise = np.abs(np.log(noise / self.noise)), noise
        if not alive.any():
            return
        # The steadiest channel keeps its gain, so that the mix keeps its level when another starts to fail.
        steady = np.nanargmax(noise) if np.isnan(change).all() else np.nanargmin(change)
        wanted = np.sqrt(noise[steady] / noise) * self.gains[steady]
        uneven = np.abs(np.log(wanted / self.gains)) > np.log(UNEVEN) / 2
        self.gains[uneven] = wanted[uneven]

    def _align(self, products: np.ndarray) -> None:
        """Turn each channel so that it adds to those before it, in the loud frames if they tell."""
        for channel in range(1, len(self.signs)):
            signs = self.signs[:channel]
            common = products[:, channel, :channel] @ signs
            power = (products[:, channel, channel] + products[:, :channel, :channel] @ signs @ signs) / 2
            loud = power > 2 * np.sort(power)[len(power) // 2]
            in_loud = common[loud].sum() - loud.sum() * common[~loud].mean()
            if abs(in_loud) > SURE_LOUD * power[loud].sum():
                self.signs[channel] = np.sign(in_loud)
            elif abs(common.sum()) > SURE_WHOLE * power.sum():
                self.signs[channel] = np.sign(common.sum())
