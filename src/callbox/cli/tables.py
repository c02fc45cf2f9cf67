"""The commands that need no model."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from callbox.cli.options import (
    Column,
    Format,
    Overwrite,
    Table,
    Where,
    filters,
    pairs,
    tell,
)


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
        file, out, to, audio=audio, columns=dict(pairs(column)), where=filters(where), overwrite=overwrite
    )
    sys.stdout.buffer.write(text.encode())
    tell(*notes)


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
        columns=dict(pairs(column)),
        where=filters(where),
    )
    tell(*scores.notes)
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
