"""The commands that need no model."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from callbox.cli.options import (
    Channel,
    Column,
    Format,
    Overwrite,
    Table,
    Where,
    filters,
    pairs,
    tell,
)

Source = Annotated[
    Path, Argument(help="A table, a workbook, a folder of them, or a project's label set, such as round1.")
]


def convert(
    file: Source,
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
    doubtful: Annotated[bool, Option("--doubtful", help="Of a label set, also the doubtful boxes.")] = False,
    rejected: Annotated[bool, Option("--rejected", help="Of a label set, also the rejected boxes.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write annotations in another format."""
    from callbox.commands import conversion

    text, notes = conversion.convert(
        file,
        out,
        to,
        audio=audio,
        columns=dict(pairs(column)),
        where=filters(where),
        overwrite=overwrite,
        doubtful=doubtful,
        rejected=rejected,
    )
    sys.stdout.buffer.write(text.encode())
    tell(*notes)


def export(
    source: Source,
    to: Annotated[
        Literal["yolo", "coco", "clips"], Option(help="Images with boxes, or a sound file for each call.")
    ],
    out: Annotated[Path, Option("--out", "-o", help="The folder to write to.")],
    audio: Annotated[Path | None, Option(help="For a table: the folder of recordings, or the one.")] = None,
    doubtful: Annotated[bool, Option("--doubtful", help="Also export the doubtful boxes.")] = False,
    rejected: Annotated[bool, Option("--rejected", help="Also export the rejected boxes.")] = False,
    by_label: Annotated[bool, Option("--by-label", help="In images, give each label a class.")] = False,
    pad: Annotated[float, Option(metavar="SECONDS", help="For clips: sound to add at each end.")] = 0,
    where: Where = None,
    column: Column = None,
    channel: Channel = None,
    overwrite: Overwrite = False,
) -> None:
    """Write calls as YOLO or COCO images, or as sound files."""
    from callbox.commands import exporting

    result = exporting.export(
        source,
        to,
        out,
        audio,
        doubtful=doubtful,
        rejected=rejected,
        by_label=by_label,
        pad_s=pad,
        channel=channel,
        columns=dict(pairs(column)),
        where=filters(where),
        overwrite=overwrite,
    )
    what = "sound files" if to == "clips" else f"images with {result.boxes:,} boxes"
    tell(*result.notes, f"Wrote {result.files:,} {what} to {out}.")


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
