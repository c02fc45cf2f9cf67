"""The sections of params.yaml that describe the data: `datasets`, `simulate` and `fetch`."""

from typing import Annotated, Literal

from pydantic import Field

from callbox.core.settings import Count, Name, Seed, Settings

Split = Literal["train", "val", "test"]


class Dataset(Settings):
    level: Literal["call", "bout", "background"]
    train_splits: list[Split] = Field(default=["train", "test"], min_length=1)
    where: dict[str, list[str]] = Field(default={})
    columns: dict[str, str] = Field(default={})
    unlisted_silent: bool = False
    channel: Count | None = None
    call_length_s: Annotated[float, Field(ge=0.01, le=10)] | None = None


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
