"""The command that opens the review page."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from callbox.cli.options import Channel, Column, Where, filters, pairs, tell
from callbox.core.errors import CallboxError


def review(
    table: Annotated[
        Path,
        Argument(help="Bouts, refined calls or detections, in any format. In a project, a dataset's name."),
    ],
    audio: Annotated[Path | None, Option(help="The folder of recordings, or the one recording.")] = None,
    bouts: Annotated[Path | None, Option(help="The annotations that a refined table came from.")] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="The reviewed table. Default: NAME.reviewed.csv or .txt beside TABLE."),
    ] = None,
    model: Annotated[Path | None, Option(help="The splitter to teach. Default: the shipped one.")] = None,
    where: Where = None,
    column: Column = None,
    channel: Channel = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the page's address.")] = False,
) -> None:
    """See, hear and correct calls in the browser.

    Your corrections teach the splitter.
    """
    from callbox.commands.review.opening import open_dataset, open_table, show
    from callbox.commands.review.overview import progress
    from callbox.commands.review.views import Filter

    if audio is not None:
        opened = open_table(
            table,
            audio,
            bouts=bouts,
            out=out,
            model=model,
            channel=channel,
            columns=dict(pairs(column)),
            where=filters(where),
        )
    elif table.is_file() or len(table.parts) != 1 or any([bouts, out, model, where, column, channel]):
        raise CallboxError("Give --audio, the folder of recordings. A project's dataset takes no options")
    else:
        opened = open_dataset(table.name)

    def announce(address: str) -> None:
        print(address, flush=True)
        tell(f"Open that address to review. Edits are saved to {session.tables.out}. Ctrl-C stops.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with opened as teacher:
        session = teacher.session
        tell(*session.tables.notes, *session.notices)
        show(teacher, port, announce)
    done = progress(session.boxes, Filter())
    saved = f" in {session.tables.out}" if session.tables.out.exists() else ""
    tell(f"{done['boxes'] - done['boxes_left']:,} of {done['boxes']:,} boxes are reviewed{saved}.")
