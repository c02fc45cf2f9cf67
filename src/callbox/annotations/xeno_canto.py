"""xeno-canto's annotation JSON: an object whose `annotations` is a list of flat objects."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from callbox.annotations.cells import TEXT, concat, is_number, written
from callbox.annotations.columns import XENO_CANTO
from callbox.annotations.names import xc_number
from callbox.annotations.types import Layout, NotATable, Sheet, check_size
from callbox.core.errors import CallboxError

VERSION_KEY, VERSION = "callbox_format_version", 1
MAX_NESTING = 64
_TOO_DEEP = f"JSON nested deeper than the limit of {MAX_NESTING} levels"


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text))


def parse(text: str) -> Sheet:
    try:
        document = json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise CallboxError(f"broken JSON in row {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise CallboxError(_TOO_DEEP) from None
    fields = document if isinstance(document, dict) else {"annotations": document}
    key = next((key for key in fields if key.lower() == "annotations"), "")
    records = fields.get(key)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise NotATable('expected JSON with a list of objects under "annotations"')
    if fields.get(VERSION_KEY, str(VERSION)) != str(VERSION):
        raise CallboxError(f"{VERSION_KEY} is not {VERSION}: a newer callbox wrote this file")

    earlier = [fields[name] for name in list(fields)[: list(fields).index(key)]]
    skip = sum(isinstance(child, dict) for value in earlier for child in _children(value))
    rows = _object_lines(text, depth=3 if fields is document else 2)[skip : skip + len(records)]
    header = tuple({key: None for record in records for key in record} or XENO_CANTO.values())
    check_size(len(records), len(header))
    try:
        "".join(header).encode()
        cells = [pa.array([_text(record.get(key)) for record in records], TEXT) for key in header]
    except UnicodeError:
        raise CallboxError("a \\u escape in the JSON stands for no character") from None
    return Sheet("json", header, cells, rows)


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _object_lines(text: str, depth: int) -> np.ndarray:
    """The line on which each object at `depth` opens, in valid JSON."""
    outside_strings = re.sub(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"', "", text).encode()
    others = bytes(set(range(256)) - set(b"{}[]\n"))
    marks = np.frombuffer(outside_strings.translate(None, others), dtype="S1")
    depths = np.cumsum(np.isin(marks, [b"{", b"["]).astype(int) - np.isin(marks, [b"}", b"]"]))
    if depths.max() > MAX_NESTING:
        raise CallboxError(_TOO_DEEP)
    return np.cumsum(marks == b"\n")[(marks == b"{") & (depths == depth)] + 1


def layout(boxes: pd.DataFrame, numbers: np.ndarray) -> Layout:
    def values(column: pd.Series) -> pa.Array:
        if is_number(column):
            return written(column, "null")
        distinct = written(column).dictionary_encode()
        return pa.array(map(json.dumps, distinct.dictionary.to_pylist()), TEXT).take(distinct.indices)

    xc_numbers = {name: xc_number(name) for name in boxes["recording"].unique()}
    table = boxes.copy(deep=False)
    table.insert(0, XENO_CANTO["xc_number"], boxes["recording"].map(xc_numbers), allow_duplicates=True)
    parts = [
        part
        for name, column in table.rename(columns=XENO_CANTO).items()
        for part in (f", {json.dumps(str(name))}: ", values(column))
    ]
    lines = concat(f'\n  {{"{XENO_CANTO["id"]}": "', written(pd.Series(numbers)), '"', *parts, "}")
    return Layout(f'{{"{VERSION_KEY}": {VERSION}, "annotations": [', lines, ",", "\n]}\n")
