"""Options that several commands take, and how they are read."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from callbox.core.errors import CallboxError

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


def pairs(options: list[str] | None) -> list[tuple[str, str]]:
    if bad := [option for option in options or [] if "=" not in option]:
        raise CallboxError(f"{bad[0]!r} is not of the form NAME=VALUE")
    return [
        (key.strip(), value.strip()) for key, _, value in (option.partition("=") for option in options or [])
    ]


def filters(options: list[str] | None) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for column, value in pairs(options):
        values.setdefault(column, []).append(value)
    return values


def tell(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)
