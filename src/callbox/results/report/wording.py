"""Numbers and lists as the report's sentences give them. Names and commands stand in backticks."""

from collections.abc import Sequence


def counted(count: int, one: str, several: str = "") -> str:
    """Such as "1 clip" or "1,200 boxes". `several` is the plural, unless that just adds an s."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(words: Sequence[str], joint: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def named(names: Sequence[str], joint: str = "and") -> str:
    """A list of models, each marked as a name: `calls` is also a word."""
    return listed([f"`{name}`" for name in names], joint)


def signed(value: float) -> str:
    return f"{value:+.3f}".replace("-", "−")
