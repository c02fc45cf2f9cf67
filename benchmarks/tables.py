"""Time reading and writing annotation tables: one large table, and many small ones.

python benchmarks/tables.py [--rows 1000000] [--tables 10000] [--repeats 3]
"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from callbox.annotations.locating import read_located
from callbox.annotations.output import write_annotations
from callbox.annotations.reading import read_annotations

DURATION_S = 3600.0
BOXES_PER_TABLE = 10


def make_boxes(rows: int, recordings: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    start, low = random.uniform(0, 3500, rows), random.uniform(200, 6000, rows)
    names = np.array([f"site{i % 20}/recording_{i:06}.flac" for i in range(recordings)])
    return pd.DataFrame(
        {
            "recording": names[np.arange(rows) * recordings // rows],
            "start_s": start.round(4),
            "end_s": (start + random.uniform(0.05, 20, rows)).round(4),
            "low_hz": low.round(1),
            "high_hz": (low + random.uniform(200, 6000, rows)).round(1),
            "label": random.choice([f"species{i}" for i in range(200)], rows),
        }
    )


def best_s(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, setup="gc.enable()", number=1, repeat=repeats))


def large_table(folder: Path, rows: int, repeats: int) -> None:
    boxes = make_boxes(rows, max(rows // 500, 1))
    for format, separator in [("csv", ","), ("raven", "\t")]:
        path = folder / f"{format}.txt"
        write_s = best_s(partial(write_annotations, boxes, format, path), 1)
        pandas_s = best_s(partial(pd.read_csv, path, sep=separator), repeats)
        read_s = best_s(partial(read_annotations, path), repeats)
        print(
            f"{format}, {rows:,} rows: write {write_s:.2f} s, read {read_s:.2f} s, "
            f"pandas.read_csv {pandas_s:.2f} s, ratio {read_s / pandas_s:.2f}"
        )


def small_tables(folder: Path, tables: int, repeats: int) -> None:
    boxes = make_boxes(tables * BOXES_PER_TABLE, tables)
    durations_s = dict.fromkeys(boxes["recording"], DURATION_S)
    for format in ["raven", "audacity"]:
        path = folder / f"{format}-{tables}"
        write_s = best_s(partial(write_annotations, boxes, format, path), 1)
        read_s = best_s(partial(read_located, path, durations_s), repeats)
        print(
            f"{format}, {tables:,} tables: write {write_s / tables * 1e3:.2f} ms each, "
            f"read and locate {read_s / tables * 1e3:.2f} ms each"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        large_table(Path(folder), options.rows, options.repeats)
        for tables in (max(options.tables // 10, 1), options.tables):
            small_tables(Path(folder), tables, options.repeats)


if __name__ == "__main__":
    main()
