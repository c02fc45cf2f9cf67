"""A detector's false calls without birds, and how many of its calls outlast a change of level.

python benchmarks/steadiness.py MODEL ...
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from field import FIELD

import callbox
from callbox.core.geometry import EDGES
from callbox.scores.matching import Overlaps

SITES = FIELD.parent / "sites"
REAL = [FIELD / "bouts", FIELD / "donana", SITES / "piha", SITES / "costa_rica"]

Change = Callable[[np.ndarray, int], np.ndarray]


def step(decibels: float) -> Change:
    """In the middle of the recording."""
    return lambda sound, _: sound * np.where(np.arange(len(sound)) < len(sound) / 2, 1, 10 ** (decibels / 20))


def near_silent_tail(sound: np.ndarray, rate_hz: int) -> np.ndarray:
    """As long as the recording, with only the last bit of 16 astir."""
    return np.append(sound, np.random.default_rng(0).integers(-1, 2, len(sound)) / 2**15)


CHANGES: dict[str, Change] = {
    "20 dB up": step(20),
    "20 dB down": step(-20),
    "near-silent tail": near_silent_tail,
}


def write(change: Change, folder: Path) -> Path:
    folder.mkdir()
    for number, path in enumerate(sorted(path for site in REAL for path in (site / "audio").iterdir())):
        sound, rate_hz = soundfile.read(path, always_2d=True)
        soundfile.write(folder / f"{number}.wav", change(sound[:, 0], rate_hz), rate_hz, "FLOAT")
    return folder


def same(before: pd.DataFrame, after: pd.DataFrame) -> int:
    """The calls that match one to one, at IoU 0.5."""
    one, other = (table["recording"].str[:-4].astype(int).to_numpy() for table in (before, after))
    return int(Overlaps(before[EDGES].to_numpy(), one, after[EDGES].to_numpy(), other).matched(0.5).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", metavar="MODEL", nargs="+", type=Path)
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as scratch:
        plain = write(lambda sound, _: sound, Path(scratch, "plain"))
        changed = {name: write(change, Path(scratch, name)) for name, change in CHANGES.items()}
        for model in models:
            false = callbox.detect(SITES / "no_birds" / "audio", model)
            hours = false.recordings["duration_s"].sum() / 3600
            print(
                f"{model}\n  without birds: {len(false.boxes)} calls, {len(false.boxes) / hours:.0f} an hour"
            )
            before = callbox.detect(plain, model).boxes
            for name, folder in changed.items():
                after = callbox.detect(folder, model).boxes
                kept = same(before, after)
                print(
                    f"  {name}: {kept / len(before):.1%} of {len(before):,} stay, {len(after) - kept} are new"
                )


if __name__ == "__main__":
    main()
