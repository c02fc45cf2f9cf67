"""Reading `score`'s two sides with one set of options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from callbox.annotations.reading import Tables, filter_values
from callbox.annotations.review import NO_CALLS
from callbox.annotations.types import REJECTED, Annotations, Report
from callbox.core.errors import CallboxError

SIDES = ("detections", "annotations")


def read_sides(
    detections: Path, annotations: Path, columns: Mapping[str, str], where: Mapping[str, Sequence[str]]
) -> tuple[Annotations, Annotations]:
    """An option that names no side applies to each that it fits, and must fit one.

    The annotations keep their doubtful boxes.
    """
    sides = {
        side: Tables(Report(), path, _of(side, columns), _of(side, where))
        for side, path in zip(SIDES, (detections, annotations), strict=True)
    }
    for key, theirs in columns.items():
        meant = [sides[side] for side in SIDES if _of(side, {key: theirs})]
        if theirs and not any(t.has_header(theirs) for t in meant) and all(t.has_rows() for t in meant):
            raise CallboxError(f"--column {key}={theirs}: no table has a column {theirs!r}")

    def fits(side: str, key: str) -> bool:
        return sides[side].has_value(key.removesuffix("!"), filter_values(where[key]))

    def applies(side: str, key: str) -> bool:
        if key.startswith(tuple(f"{name}:" for name in SIDES)) or fits(side, key):
            return True
        # A value that the annotations lack is a slip, which reading them reports.
        is_theirs = not key.endswith("!") and (key == "label" or sides[side].has_header(key))
        return side == "annotations" and (is_theirs or not fits("detections", key))

    read = []
    for side, tables in sides.items():
        filters = _of(side, {key: where[key] for key in where if applies(side, key)})
        one = tables.annotations(filters, [REJECTED] if side == "annotations" else NO_CALLS)
        tables.report.raise_problems()
        unused = [
            f"--where {key}= matches no row here, and is not applied."
            for key in where
            if not applies(side, key)
        ]
        read.append(replace(one, notes=one.notes + unused))
    return read[0], read[1]


def _of[Value](side: str, options: Mapping[str, Value]) -> dict[str, Value]:
    others = tuple(f"{name}:" for name in SIDES if name != side)
    return {
        key.removeprefix(f"{side}:"): value for key, value in options.items() if not key.startswith(others)
    }
