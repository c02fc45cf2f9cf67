"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from callbox import __version__
from callbox.core.errors import CallboxError, needs_extra
from callbox.labels.methods import Method

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Format = Literal["csv", "raven", "audacity", "json"]
Table = Annotated[
    Path, Argument(help="A Raven, Audacity, xeno-canto or CSV table, a workbook, or a folder of them.")
]
Model = Annotated[
    Path, Option(help="A model.onnx (fastest on a CPU) or model.pt (for a GPU; needs the extra `train`).")
]
Channel = Annotated[
    int | None, Option(min=1, help="The channel to use, from 1. Default: a table's own, or a mix.")
]
Examples = Annotated[
    Path | None, Option(help="A table with a few calls of each label, drawn as you want them all.")
]
CallLength = Annotated[
    float | None,
    Option(
        min=0.01,
        max=10,
        metavar="SECONDS",
        help="A call's usual length, for labels without examples. Default: estimated.",
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=VALUE", help="Use only these annotations; COLUMN!=VALUE leaves them out. Repeatable."
    ),
]
Column = Annotated[
    list[str] | None,
    Option(
        metavar="OURS=THEIRS",
        help="Name a column by its header or number, as in start_s=Onset, or start_s=1. Repeatable.",
    ),
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Also replace files that callbox did not write, or that you have edited."),
]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"callbox {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn boxes around bouts of bird song into one box per call, and detect calls."""


@app.command()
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


@app.command()
@needs_extra("callbox add")
def add(
    name: Annotated[str, Argument(help="The dataset's name: letters, digits, - and _.")],
    audio: Annotated[Path, Option(help="The folder of recordings.")],
    level: Annotated[
        Literal["call", "bout", "background"],
        Option(help="What one box covers. Background recordings hold no birds."),
    ],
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
    call_length: CallLength = None,
    column: Column = None,
    channel: Channel = None,
    train_on_val: Annotated[
        bool, Option("--train-on-val", help="Train on all three splits (not for level call).")
    ] = False,
    replace: Annotated[bool, Option("--replace", help="Replace the dataset of this name.")] = False,
) -> None:
    """Copy a dataset into the project in this folder."""
    from callbox.project.add import add_dataset
    from callbox.project.pipeline import mention_upgrade

    mention_upgrade()
    settings = {
        "level": level,
        "where": _filters(where),
        "columns": dict(_pairs(column)),
        "unlisted_silent": unlisted_silent,
        "channel": channel,
        "call_length_s": call_length,
        "train_splits": train_on_val and ["train", "val", "test"],
    }
    given: dict[str, object] = {key: value for key, value in settings.items() if value}
    add_dataset(name, given, audio, annotations, truth, examples, holdout=holdout, replace=replace)


@app.command()
@needs_extra("callbox remove")
def remove(name: Annotated[str, Argument(help="The dataset's name.")]) -> None:
    """Take a dataset out of the project in this folder."""
    from callbox.project.remove import remove_dataset

    remove_dataset(name)
    print(f"Removed {name}. Your originals stay as they are, and so does the copy in DVC's cache.")


@app.command()
@needs_extra("callbox check")
def check() -> None:
    """Check params.yaml of the project in this folder, and undo an `add` or `remove` that was killed."""
    from callbox.project.changes import one_at_a_time
    from callbox.stages.runner import run_stage

    with one_at_a_time():
        run_stage("check")
    print("params.yaml is in order.")


@app.command()
@needs_extra("callbox upgrade")
def upgrade() -> None:
    """Bring the project in this folder up to the installed callbox, and say what will rerun."""
    from callbox.project.reruns import coming_reruns
    from callbox.project.upgrade import upgrade_project

    changed = ", ".join(map(str, upgrade_project()))
    print(f"Updated {changed}." if changed else f"The project's files are those of callbox {__version__}.")
    stale, following = coming_reruns()
    print(f"`dvc repro` will rerun: {', '.join(stale) or 'nothing'}.")
    if following:
        print(f"If their results change, it will also rerun: {', '.join(following)}.")


@app.command()
def convert(
    file: Table,
    to: Annotated[
        Format | None,
        Option(
            "--to", "--format", help="Default: by the output's suffix, else the input's. Without -o, csv."
        ),
    ] = None,
    out: Annotated[
        str | None,
        Option(
            "--out", "-o", help="A file, or a folder for a table per recording. Default: standard output."
        ),
    ] = None,
    where: Where = None,
    column: Column = None,
    audio: Annotated[
        Path | None, Option(help="The folder of recordings, for their real names, paths and lengths.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write annotations in another format."""
    from callbox.commands import conversion

    text, notes = conversion.convert(
        file, out, to, audio=audio, columns=dict(_pairs(column)), where=_filters(where), overwrite=overwrite
    )
    sys.stdout.buffer.write(text.encode())
    _tell(*notes)


@app.command()
def refine(
    annotations: Table,
    audio: Annotated[Path, Option(help="The folder of recordings, or the one recording.")],
    out: Annotated[str, Option("--out", "-o", help="A file, or a folder for a table per recording.")],
    examples: Examples = None,
    call_length: CallLength = None,
    model: Annotated[
        Path | None, Option(help="A splitter or a detector, as .onnx or .pt. Default: the shipped splitter.")
    ] = None,
    method: Annotated[
        Method | None, Option(help="Default: guided for a splitter, and consensus for a detector.")
    ] = None,
    conf: Annotated[float, Option(min=0.001, max=1, help="The lowest confidence of a call.")] = 0.05,
    call_cover: Annotated[
        bool, Option("--call-cover", help="With a detector, use the looser rule for call-sized boxes.")
    ] = False,
    where: Where = None,
    column: Column = None,
    channel: Channel = None,
    format: Annotated[
        Format | None, Option(help="Default: by the output's suffix, else the input's.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Replace bout boxes by one box per call. It needs no model, and a few examples help."""
    from callbox.commands import refinement
    from callbox.labels.guided import describe_lengths
    from callbox.labels.rule import Rule

    result = refinement.refine(
        annotations,
        audio,
        model,
        out,
        examples=examples,
        call_length_s=call_length,
        method=method or "auto",
        rule=Rule(conf=conf, call_cover=call_cover),
        channel=channel,
        columns=dict(_pairs(column)),
        where=_filters(where),
        format=format,
        overwrite=overwrite,
    )
    doubtful = (result.boxes["review"] != "").sum() if "review" in result.boxes else 0
    review = f", and {doubtful:,} doubtful boxes for review" if doubtful else ""
    _tell(
        *result.notes,
        *([] if result.call_lengths is None else describe_lengths(result.call_lengths)),
        f"Wrote {len(result.boxes) - doubtful:,} calls to {out}{review}.",
        f"{len(result.unreplaced):,} annotations were not replaced: see {refinement.unreplaced_path(out)}",
    )


@app.command()
def detect(
    audio: Annotated[list[Path], Argument(help="Recordings, or folders of them.")],
    model: Model,
    out: Annotated[Path, Option("--out", "-o", help="The folder to write to. Run again to resume.")],
    format: Annotated[Format, Option(help="Raven and Audacity get a table per recording.")] = "csv",
    conf: Annotated[
        float | None, Option(help="The lowest confidence. Default: the model's threshold.")
    ] = None,
    phrase_gap: Annotated[
        float, Option(help="Join calls in one band that are at most this many seconds apart.")
    ] = 0,
    channel: Channel = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the calls in recordings. The exit status is 1 if any recording could not be read whole.

    With CALLBOX_RAY set to a Ray cluster's address, the work is done there.
    """
    from callbox.commands import detection

    result = detection.detect(
        audio,
        model,
        out,
        format=format,
        conf=conf,
        phrase_gap_s=phrase_gap,
        channel=channel,
        return_boxes=False,
        overwrite=overwrite,
    )
    listed = result.recordings
    counts, said = listed["status"].value_counts(), listed[listed["problem"] != ""]
    openings = {"failed": "Skipped", "partial": "Partly read", "done": "Note on"}
    others = "".join(f", {counts[status]:,} {status}" for status in ("partial", "failed") if status in counts)
    _tell(
        *(
            f"{openings[status]} {problem}"
            for status, problem in zip(said["status"], said["problem"], strict=True)
        ),
        f"{counts.get('done', 0):,} of {len(listed):,} recordings done{others}. "
        f"Wrote {listed['detections'].sum():,} calls to {out}",
    )
    if others:
        raise typer.Exit(1)


@app.command()
def score(
    detections: Annotated[Path, Argument(help="Any tool's detections: a table, or a folder of them.")],
    annotations: Table,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    skip_unlisted: Annotated[
        bool, Option("--skip-unlisted", help="Leave out recordings that no annotation table mentions.")
    ] = False,
    where: Where = None,
    column: Column = None,
) -> None:
    """Score detections against annotations.

    --column and --where apply to each side that they fit. For one side alone, start them with `detections:`
    or `annotations:`.
    """
    from callbox.commands import scoring
    from callbox.scores import matching

    scores = scoring.score(
        detections,
        annotations,
        skip_unlisted=skip_unlisted,
        columns=dict(_pairs(column)),
        where=_filters(where),
    )
    _tell(*scores.notes)
    if as_json:
        print(json.dumps({key: value for key, value in scores.items() if key != "notes"}, indent=2))
        return
    print(f"{scores.detections:,} detections, {scores.annotations:,} annotations")
    headings = {
        "f1": "best F1",
        "precision": "precision",
        "recall": "recall",
        "threshold": "threshold",
        "f1_all": "F1 of all",
    }
    print("IoU " + "".join(f"{heading:>11}" for heading in headings.values()))
    for name, iou in matching.IOUS.items():
        print(f"{iou:.2f}" + "".join(f"{scores[f'{key}_{name}']:11.3f}" for key in headings))


@app.command()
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


@app.command(hidden=True)
@needs_extra("callbox stage")
def stage(words: list[str]) -> None:
    """Run one stage of dvc.yaml."""
    from callbox.stages.runner import run_stage

    run_stage(*words)


def _pairs(options: list[str] | None) -> list[tuple[str, str]]:
    if bad := [option for option in options or [] if "=" not in option]:
        raise CallboxError(f"{bad[0]!r} is not of the form NAME=VALUE")
    return [
        (key.strip(), value.strip()) for key, _, value in (option.partition("=") for option in options or [])
    ]


def _filters(options: list[str] | None) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for column, value in _pairs(options):
        filters.setdefault(column, []).append(value)
    return filters


def _tell(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def main() -> None:
    try:
        app(prog_name="callbox")
    except CallboxError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
