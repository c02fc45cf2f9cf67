"""The time and memory of the guided method, as whole processes, beside consensus as 0.2.0 ran it."""

import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from site_scores import audio, table
from speed import process

RELEASED = "2f661db"  # 0.2.0
REPEATS = 3


def speed(teacher: Path, work: Path) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASED, "src"], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as source:
        source.extractall(work, filter="data")

    def measure(name, bouts, folder, *options, released=False, repeats=REPEATS):
        runs = []
        for _ in range(repeats):
            out = Path(tempfile.mkdtemp(dir=work), "calls.csv")
            command = ["-m", "callbox", "refine", bouts, "--audio", folder, "-o", out, *options]
            runs.append(process(*command, cwd=work / "src" if released else work)[:2])
        print("{:50} {:6.2f} s {:6.0f} MB".format(name, *np.median(runs, axis=0)), flush=True)

    for site in ("nips4b", "hermits"):
        inputs = table(site, "bouts"), audio(site)
        measure(
            f"{site}, consensus of 0.2.0", *inputs, "--model", teacher, "--method=consensus", released=True
        )
        measure(f"{site}, guided with examples", *inputs, "--examples", table(site, "examples"))
        measure(f"{site}, guided without", *inputs)

    sound, rate = soundfile.read(
        max(audio("hermits").iterdir(), key=lambda path: path.stat().st_size), dtype="int16"
    )
    for minutes in (6, 60, 600):
        with soundfile.SoundFile(work / "long.flac", "w", rate, 1) as file:
            for _ in range(minutes):
                file.write(np.resize(sound, 60 * rate))
        pd.DataFrame([{"recording": "long.flac", "start_s": 0, "end_s": 60 * minutes}]).to_csv(
            work / "long.csv"
        )
        measure(
            f"one bout of {minutes} minutes, guided without", work / "long.csv", work / "long.flac", repeats=1
        )
