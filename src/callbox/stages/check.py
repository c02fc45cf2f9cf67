"""The first stage. Loading the params has checked them; this adds what only the disk can tell."""

from pathlib import Path

from callbox.core.errors import raise_problems
from callbox.core.paths import PARAMS, RECORDINGS
from callbox.project.params import Params


def run(params: Params) -> None:
    made = {*params.simulate.sites, *params.fetch.records}
    problems = [
        f"datasets.{name}: there is no {RECORDINGS / name}. Use `dvc pull` or `callbox add`"
        for name in params.datasets
        if name not in made and not (RECORDINGS / name).is_dir()
    ]
    if params.train.init not in {"random", "simulated", "coco"} and not Path(params.train.init).is_file():
        problems.append(
            f"train.init: {params.train.init} is not random, simulated, coco or a checkpoint file"
        )
    if params.train.init == "coco" and params.train.network != "yolo11s":
        problems.append("train.init: COCO weights need train.network yolo11s")
    raise_problems(f"{PARAMS} needs a correction", problems)
