"""params.yaml, checked as a whole before anything runs.

No stage depends on this file, so nothing here may decide a result. Defaults belong to the sections' own
modules, on which a stage depends if it lists the section, and what follows from the params to `roles`.
"""

from typing import Any, Literal

from pydantic import Field, ValidationError

from callbox.core.errors import CallboxError, newer_format, raise_problems
from callbox.core.image import Image
from callbox.core.paths import PARAMS
from callbox.core.settings import NAME_RULE, Name, Settings
from callbox.datasets.settings import Dataset, Fetch, Simulate
from callbox.datasets.splits import Splits
from callbox.labels.rule import Rule
from callbox.models.schedule import Pretrain, SplitterSchedule, Train
from callbox.project.roles import rule_for, scored_models, teacher_file, training_sets
from callbox.project.rounds import Release, Round
from callbox.project.yaml_files import read_yaml

FORMAT = 1
RESERVED = {"calls", "human", "ceiling", "release", "init", "splitter"}


class Params(Settings):
    format: Literal[1]
    datasets: dict[Name, Dataset]
    holdout: Name | None
    simulate: Simulate
    fetch: Fetch
    spectrogram: Image
    splits: Splits
    rule: Rule
    baselines: list[Literal["human", "ceiling"]]
    rounds: dict[Name, Round] = Field(min_length=1)
    release: Release
    train: Train
    pretrain: Pretrain
    splitter: SplitterSchedule = Field(default_factory=SplitterSchedule)


def parse_params(values: Any) -> Params:
    """Check each key for itself."""
    if isinstance(values, dict) and isinstance(version := values.get("format"), int) and version > FORMAT:
        raise newer_format(PARAMS, version, FORMAT)
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors()]
    raise CallboxError("\n  ".join([f"{PARAMS} needs a correction:", *problems]))


def load_params() -> Params:
    """Read the project's params, and check that the recipe can run on them."""
    params = parse_params(read_yaml(PARAMS))
    raise_problems(f"{PARAMS} needs a correction", [*_data_problems(params), *_recipe_problems(params)])
    return params


def _describe(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]") or "the file"
    if problem["type"] == "extra_forbidden":
        return f"{key}: there is no such parameter"
    if "[key]" in problem["loc"]:
        return f"{key}: {NAME_RULE}"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" + ("" if isinstance(problem["input"], dict) else f", not {problem['input']!r}")


def _data_problems(params: Params) -> list[str]:
    problems = []
    if params.holdout is not None:
        held = params.datasets.get(params.holdout)
        if held is None:
            problems.append(f"holdout: there is no dataset {params.holdout}")
        elif held.level != "call":
            problems.append(
                f"holdout: scores need call labels, and datasets.{params.holdout}.level is {held.level}"
            )
    if not training_sets(params, "call", "bout"):
        beside = f" beside the holdout ({params.holdout}), which cannot also train" if params.holdout else ""
        problems.append(f"datasets: none has level call or bout{beside}. Add one with `callbox add`")
    for name, dataset in params.datasets.items():
        if dataset.level == "call" and "val" in dataset.train_splits:
            problems.append(
                f"datasets.{name}.train_splits: val validates in a call-labelled dataset, and cannot train"
            )
    if params.simulate.sites and params.train.init == "simulated":
        problems.append(
            "train.init: with simulate.sites, simulated pretraining would know the answers. Use random"
        )
    return problems


def _recipe_problems(params: Params) -> list[str]:
    problems = [
        f"rounds.{name}: this name belongs to another model" for name in params.rounds if name in RESERVED
    ]
    # Not ceiling, which has seen the true calls, nor release, which has seen the hold-out.
    usable = [name for name in scored_models(params) if name != "ceiling"]
    if params.release.labels not in usable:
        problems.append(f"release.labels: {params.release.labels} is none of {', '.join(usable)}")
    for name, round_ in params.rounds.items():
        if problem := _teacher_problem(params, name, usable):
            problems.append(f"rounds.{name}.teacher: {round_.teacher} {problem}")
        chain = [name]
        while chain[-1] in params.rounds and chain[-1] not in chain[:-1]:
            chain.append(params.rounds[chain[-1]].teacher)
        if chain[-1] == name:
            problems.append(
                f"rounds.{name}.teacher: the teachers go round in a circle ({' <- '.join(chain)})"
            )
    return problems


def _teacher_problem(params: Params, name: str, usable: list[str]) -> str | None:
    teacher, method = params.rounds[name].teacher, rule_for(params, name).method
    if path := teacher_file(params, name):
        # DVC knows a teacher as models/TEACHER, which must not lead out of that folder.
        if ".." in path.parts or path.drive:
            return "leaves the project. Copy the model into it, where DVC can share it too"
        return None
    if teacher in usable or (teacher, method) == ("calls", "guided"):
        return None
    if teacher == "calls":
        return (
            "needs a dataset of level call beside the holdout, and there is none. Add one, give the path of "
            "a detector, or set rule.method to guided"
        )
    return f"is none of {', '.join(usable)}, nor the path of an .onnx or .pt file"
