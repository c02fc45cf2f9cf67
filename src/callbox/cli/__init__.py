"""The command line. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer
from typer import Option

from callbox import __version__
from callbox.cli import calls, projects, review, sample, tables
from callbox.core.errors import CallboxError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.command()(calls.refine)
app.command()(review.review)
app.command()(calls.detect)
app.command()(tables.score)
app.command()(tables.convert)
app.command()(tables.export)
app.command()(sample.sample)
app.command()(projects.init)
app.command()(projects.add)
app.command()(projects.remove)
app.command()(projects.check)
app.command()(projects.upgrade)
app.command()(projects.compare)
app.command(hidden=True)(projects.stage)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"callbox {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn boxes around bouts of bird song into one box per call, and detect calls."""


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch's compiler, which would list its uncollected objects as leaks
        gc.freeze()


def main() -> None:
    # Imports make many objects and no garbage. Looking through them costs 0.2 s, at the start and the end.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows writes to a pipe in a code page that lacks letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="callbox")
    except CallboxError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
