"""The commands that find calls with a model."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from callbox.cli.options import (
    CallLength,
    Channel,
    Column,
    Examples,
    Format,
    Model,
    Overwrite,
    Table,
    Where,
    filters,
    pairs,
    tell,
)
from callbox.labels.methods import Method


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
        columns=dict(pairs(column)),
        where=filters(where),
        format=format,
        overwrite=overwrite,
    )
    doubtful = (result.boxes["review"] == "doubtful").sum()
    review = f", and {doubtful:,} doubtful boxes for review" if doubtful else ""
    tell(
        *result.notes,
        *([] if result.call_lengths is None else describe_lengths(result.call_lengths)),
        f"Wrote {len(result.boxes) - doubtful:,} calls to {out}{review}.",
        f"{len(result.unreplaced):,} annotations were not replaced: see {refinement.unreplaced_path(out)}",
    )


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
    tell(
        *(
            f"{openings[status]} {problem}"
            for status, problem in zip(said["status"], said["problem"], strict=True)
        ),
        f"{counts.get('done', 0):,} of {len(listed):,} recordings done{others}. "
        f"Wrote {listed['detections'].sum():,} calls to {out}",
    )
    if others:
        raise typer.Exit(1)
