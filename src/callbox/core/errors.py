"""The one error that users see without a traceback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

MAX_LISTED = 200


class CallboxError(ValueError):
    """Something that the user can put right. The message names the file, row or key."""


def raise_problems(heading: str, problems: Sequence[str], total: int | None = None) -> None:
    """Raise all of `problems` at once, if there are any. `total` counts those left unformatted too."""
    total = len(problems) if total is None else total
    if not total:
        return
    lines = list(problems[:MAX_LISTED])
    if total > len(lines):
        lines.append(f"... and {total - len(lines):,} more")
    raise CallboxError("\n  ".join([f"{heading}:", *lines]))


def newer_format(path: object, found: object, known: int) -> CallboxError:
    return CallboxError(f"{path} has format {found}, and this callbox reads {known}: upgrade callbox")


@contextmanager
def needs_extra(what: str, extra: str = "train") -> Iterator[None]:
    """Turn a library that is not installed into advice on how to install it. It also decorates functions."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").startswith("callbox"):
            raise
        raise CallboxError(
            f"{what} needs callbox's extra `{extra}` ({error}). With the repository in callbox/, "
            f'run: pip install "./callbox[{extra}]"'  # Windows' cmd knows no single quotes
        ) from None
