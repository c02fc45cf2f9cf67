"""The command that writes files to try callbox on."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def sample(folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write simulated files to try callbox on.

    They are recordings with their bouts, examples and true calls.
    """
    from callbox.commands.sample import write_sample

    write_sample(folder)
    print(f"Wrote {folder}. In it, try: callbox refine bouts.txt --audio audio -o calls.txt")
