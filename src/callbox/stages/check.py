"""Loading the params has checked them. This adds what only the disk can tell."""

from pathlib import Path

from callbox.core.errors import CallboxError, raise_problems
from callbox.core.paths import DIGESTS, INIT, MODELS, NAMED_INITS, PARAMS, RECORDINGS, SPLITTER
from callbox.labels.teachers import open_teacher
from callbox.models.loading import has_gpu
from callbox.project.params import Params
from callbox.project.roles import rule_for, scored_models, teacher_file


def run(params: Params) -> None:
    made = {*params.simulate.sites, *params.fetch.records}
    problems = [
        f"datasets.{name}: there is no {RECORDINGS / name}. Use `dvc pull` or `callbox add`"
        for name in params.datasets
        if name not in made and not (RECORDINGS / name).is_dir()
    ]
    raise_problems(
        f"{PARAMS} needs a correction", problems + _init_problems(params) + _teacher_problems(params)
    )
    has_gpu()  # which names a card that torch cannot drive, before the hours that lead up to training


def _init_problems(params: Params) -> list[str]:
    init, network = params.train.init, params.train.network
    if init == "coco" and network != "yolo11s":
        return ["train.init: COCO weights need train.network yolo11s"]
    if init in NAMED_INITS:
        return []
    if not Path(init).is_file():
        return [f"train.init: {init} is not {', '.join(NAMED_INITS)} or a checkpoint file"]
    # Where the file is a dependency, each run would change it and so call for another.
    if DIGESTS.exists() and _is_overwritten(Path(init), params):
        return [f"train.init: the pipeline overwrites {init}. Copy it out of {MODELS}/, and name the copy"]
    from callbox.models.network.transfer import transfer

    try:
        transfer(Path(init), network, params.spectrogram)
    except CallboxError as error:
        return [f"train.init: {error}"]
    return []


def _teacher_problems(params: Params) -> list[str]:
    problems = []
    for name in params.rounds:
        if not (path := teacher_file(params, name)):
            continue
        try:
            if _is_overwritten(path, params):
                raise CallboxError(
                    f"the pipeline overwrites {path}. Copy it out of {MODELS}/, and name the copy"
                )
            open_teacher(path, rule_for(params, name).method)
        except CallboxError as error:
            problems.append(f"rounds.{name}.teacher: {error}")
    return problems


def _is_overwritten(path: Path, params: Params) -> bool:
    folders = [INIT, SPLITTER, *(MODELS / name for name in ["calls", *scored_models(params), "release"])]
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)
