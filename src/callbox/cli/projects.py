"""The commands that work on a project."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from callbox import __version__
from callbox.cli.options import (
    CallLength,
    Channel,
    Column,
    Examples,
    Where,
    filters,
    pairs,
)
from callbox.core.errors import CallboxError, needs_extra


@needs_extra("callbox init")
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder, which is made if need be.")],
    preset: Annotated[
        Literal["demo", "published", "empty"],
        Option(help="Simulated sites, the published datasets and network, or no data yet."),
    ] = "empty",
) -> None:
    """Make a DVC project."""
    from callbox.project.create import create_project

    create_project(folder, preset)
    then = "`callbox add` your datasets and run `dvc repro`" if preset == "empty" else "run `dvc repro`"
    print(f"Made a project in {folder}. Change to that folder, then {then}.")


@needs_extra("callbox add")
def add(
    name: Annotated[str, Argument(help="The dataset's name: letters, digits, - and _.")],
    audio: Annotated[Path | None, Option(help="The folder of recordings.")] = None,
    level: Annotated[
        Literal["call", "bout", "background"] | None,
        Option(help="What one box covers. Background recordings hold no birds."),
    ] = None,
    annotations: Annotated[Path | None, Option(help="A table, or a folder of them.")] = None,
    holdout: Annotated[
        bool, Option("--holdout", help="Score the models on this site, which they never see.")
    ] = False,
    where: Where = None,
    unlisted_silent: Annotated[
        bool, Option("--unlisted-silent", help="Recordings that no table mentions hold no birds.")
    ] = False,
    truth: Annotated[
        Path | None, Option(help="True call boxes inside the bouts, to score the labels.")
    ] = None,
    examples: Examples = None,
    reviewed: Annotated[
        Path | None, Option(help="A table of corrected calls. For a dataset that is there, give it alone.")
    ] = None,
    call_length: CallLength = None,
    column: Column = None,
    channel: Channel = None,
    train_on_val: Annotated[
        bool, Option("--train-on-val", help="Train on all three splits (not for level call).")
    ] = False,
    replace: Annotated[bool, Option("--replace", help="Replace the dataset of this name.")] = False,
) -> None:
    """Copy a dataset into the project in this folder. It needs --audio and --level."""
    from callbox.project.add import add_corrections, add_dataset
    from callbox.project.pipeline import mention_upgrade

    mention_upgrade()
    settings = {
        "level": level,
        "where": filters(where),
        "columns": dict(pairs(column)),
        "unlisted_silent": unlisted_silent,
        "channel": channel,
        "call_length_s": call_length,
        "train_splits": train_on_val and ["train", "val", "test"],
    }
    given: dict[str, object] = {key: value for key, value in settings.items() if value}
    if audio and level:
        add_dataset(
            name,
            given,
            audio,
            annotations,
            truth,
            examples,
            holdout=holdout,
            replace=replace,
            reviewed=reviewed,
        )
    elif reviewed and not any([given, audio, annotations, truth, examples, holdout]):
        add_corrections(name, reviewed, replace=replace)
    else:
        raise CallboxError(
            "Give --audio and --level or, for a dataset that is there already, --reviewed alone"
        )


@needs_extra("callbox remove")
def remove(name: Annotated[str, Argument(help="The dataset's name.")]) -> None:
    """Take a dataset out of the project in this folder."""
    from callbox.project.remove import remove_dataset

    remove_dataset(name)
    print(f"Removed {name}. Your originals stay as they are, and so does the copy in DVC's cache.")


@needs_extra("callbox check")
def check() -> None:
    """Check the params.yaml of the project in this folder.

    It also undoes an `add` or `remove` that was killed.
    """
    from callbox.project.changes import one_at_a_time
    from callbox.stages.runner import run_stage

    with one_at_a_time():
        run_stage("check")
    print("params.yaml is in order.")


@needs_extra("callbox upgrade")
def upgrade() -> None:
    """Bring the project in this folder up to date.

    It says what the installed callbox will rerun.
    """
    from callbox.project.reruns import coming_reruns
    from callbox.project.upgrade import upgrade_project

    changed = ", ".join(map(str, upgrade_project()))
    print(f"Updated {changed}." if changed else f"The project's files are those of callbox {__version__}.")
    stale, following = coming_reruns()
    print(f"`dvc repro` will rerun: {', '.join(stale) or 'nothing'}.")
    if following:
        print(f"If their results change, it will also rerun: {', '.join(following)}.")


@needs_extra("callbox compare")
def compare(
    revisions: Annotated[
        list[str],
        Argument(metavar="REV", help="Experiments, commits or `workspace`. The first is the baseline."),
    ],
    model: Annotated[
        list[str] | None,
        Option(
            help="The model to compare. Default: the last round. Give two to compare them within the runs."
        ),
    ] = None,
    metric: Annotated[
        Literal["f1_at_val_threshold", "f1_iou25", "f1_iou50", "f1_iou75"], Option(help="The score.")
    ] = "f1_at_val_threshold",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Tell real differences in F1 from noise."""
    from callbox.commands import comparison
    from callbox.project.pipeline import mention_upgrade

    mention_upgrade()
    rows = comparison.compare(revisions, models=model or [], metric=metric)
    print(
        json.dumps(rows, indent=2, default=dict)
        if as_json
        else "\n".join(comparison.describe(row) for row in rows)
    )


@needs_extra("callbox stage")
def stage(words: list[str]) -> None:
    """Run one stage of dvc.yaml."""
    from callbox.stages.runner import run_stage

    run_stage(*words)
