"""params.yaml, checked as a whole before anything runs."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError
from ruamel.yaml import YAML, YAMLError

from callbox.core.errors import CallboxError, newer_format, raise_problems
from callbox.core.image import Image
from callbox.core.paths import PARAMS
from callbox.core.settings import Count, PositiveShare, Seed, Settings
from callbox.datasets.splits import Splits
from callbox.labels.published import Rule
from callbox.models.schedule import Pretrain, Train

FORMAT = 1
# Names become folders, stage names and words of a shell command.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
NAME_RULE = "a name is text made of letters, digits, - and _"
RESERVED = {"calls", "human", "ceiling", "release", "init"}

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Split = Literal["train", "val", "test"]


class Dataset(Settings):
    level: Literal["call", "bout", "background"]
    train_splits: list[Split] = Field(default=["train", "test"], min_length=1)
    where: dict[str, list[str]] = Field(default={})
    columns: dict[str, str] = Field(default={})
    unlisted_silent: bool = False
    channel: Count | None = None


class SimulatedSite(Settings):
    labels: Literal["call", "bout"]
    recordings: Count
    seconds: Annotated[float, Field(ge=1, le=600)]
    species: Annotated[int, Field(ge=1, le=1000)]
    noises: Annotated[int, Field(ge=0, le=6)] = 2


class Simulate(Settings):
    seed: Seed = 0
    sites: dict[Name, SimulatedSite] = Field(default={})


class Fetch(Settings):
    server: Annotated[str, Field(pattern=r"^https?://")] = "https://zenodo.org"
    records: dict[Name, Annotated[int, Field(ge=1)]] = Field(default={})


class Round(Settings):
    teacher: Name
    rule: Rule = Field(default_factory=Rule)
    epochs: Count | None = None
    keep_epochs: bool | None = None
    fraction: PositiveShare = 1


class Release(Settings):
    labels: Name = "round2"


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

    def training_sets(self, *levels: str) -> list[str]:
        """The datasets of these levels, less the hold-out."""
        return [name for name, data in self.datasets.items() if data.level in levels and name != self.holdout]

    def rule_for(self, name: str) -> Rule:
        return self.rule.model_copy(update=self.rounds[name].rule.model_dump(exclude_unset=True))

    def train_for(self, name: str) -> Train:
        """A round may override some of the `train` section."""
        own = (
            self.rounds[name].model_dump(include=set(Train.model_fields), exclude_none=True)
            if name in self.rounds
            else {}
        )
        return self.train.model_copy(update=own)

    @property
    def scored(self) -> list[str]:
        return ["calls", *self.baselines, *self.rounds]


def read_yaml(path: Path) -> Any:
    """With its comments, so that it can be written back."""
    if not path.is_file():
        raise CallboxError(
            f"There is no {path}. Change to a project's folder, or make one with `callbox init`"
        )
    try:
        return YAML().load(path)
    except YAMLError as error:
        raise CallboxError(f"{path} is not valid YAML: {error}") from None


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
    if not params.training_sets("call"):
        beside = f" beside the holdout ({params.holdout}), which cannot also train" if params.holdout else ""
        problems.append(
            f"datasets: none has level call{beside}. Add one with `callbox add NAME --level call ...`"
        )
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
    usable = [name for name in params.scored if name != "ceiling"]
    if params.release.labels not in usable:
        problems.append(f"release.labels: {params.release.labels} is none of {', '.join(usable)}")
    for name, round_ in params.rounds.items():
        if round_.teacher not in usable:
            problems.append(f"rounds.{name}.teacher: {round_.teacher} is none of {', '.join(usable)}")
        chain = [name]
        while chain[-1] in params.rounds and chain[-1] not in chain[:-1]:
            chain.append(params.rounds[chain[-1]].teacher)
        if chain[-1] == name:
            problems.append(
                f"rounds.{name}.teacher: the teachers go round in a circle ({' <- '.join(chain)})"
            )
    return problems
