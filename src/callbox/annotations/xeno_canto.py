"""xeno-canto's annotation JSON: an object whose `annotations` is a list of flat objects.

A reply of its API holds one such object for each recording, as `annotation-set`.
"""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from callbox.annotations.cells import TEXT, concat, is_number, written
from callbox.annotations.columns import XENO_CANTO
from callbox.annotations.names import xc_number
from callbox.annotations.own_columns import renamed
from callbox.annotations.types import Layout, NotATable, Sheet, check_size
from callbox.core.errors import CallboxError

VERSION_KEY, VERSION = "callbox_format_version", 1
ID, XC_NUMBER, SOUND_FILE = (XENO_CANTO[ours] for ours in ("id", "xc_number", "recording"))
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
    if fields.get(VERSION_KEY, str(VERSION)) != str(VERSION):
        raise CallboxError(f"{VERSION_KEY} is not {VERSION}: a newer callbox wrote this file")
    records = _records(fields)
    opening = _object_lines(text)
    if len(opening) - len(records) == (fields is document):  # there are no other objects
        rows = opening[len(opening) - len(records) :]
    else:
        lines = dict(zip(map(id, _objects(document)), opening.tolist(), strict=False))
        rows = np.array([lines[id(record)] for record in records], dtype=np.int64)
    header = tuple({key: None for record in records for key in record} or XENO_CANTO.values())
    check_size(len(records), len(header))
    try:
        "".join(header).encode()
        cells = [pa.array([_text(record.get(key)) for record in records], TEXT) for key in header]
    except UnicodeError:
        raise CallboxError("a \\u escape in the JSON stands for no character") from None
    return Sheet("json", header, cells, rows)


def _records(fields: dict[str, Any]) -> list[dict[str, Any]]:
    if "annotation-set" in fields:
        annotated = fields["annotation-set"]
        sets = annotated if isinstance(annotated, list) else [annotated]
        records = [record for one in sets if one and isinstance(one, dict) for record in _records(one)]
        for record in records:
            record[XC_NUMBER] = record.get(XC_NUMBER) or fields.get("id")
        return records
    key = next((key for key in fields if key.lower() == "annotations"), "recordings")
    listed = fields.get(key)
    if not isinstance(listed, list) or not all(isinstance(record, dict) for record in listed):
        raise NotATable('expected JSON with a list of objects under "annotations"')
    if key != "recordings":
        return listed
    annotated = [recording for recording in listed if "annotation-set" in recording]
    if not annotated:
        raise NotATable('none of its "recordings" has an "annotation-set"')
    return [record for recording in annotated for record in _records(recording)]


def _objects(value: Any, found: list[Any] | None = None) -> list[Any]:
    """Every object, in the order of the text."""
    found = [] if found is None else found
    if isinstance(value, dict):
        found.append(value)
    for child in value.values() if isinstance(value, dict) else value:
        if type(child) in (dict, list):
            _objects(child, found)
    return found


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _object_lines(text: str) -> np.ndarray:
    """The line on which each object opens, in valid JSON."""
    outside_strings = re.sub(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"', "", text).encode()
    others = bytes(set(range(256)) - set(b"{}[]\n"))
    marks = np.frombuffer(outside_strings.translate(None, others), dtype="S1")
    depths = np.cumsum(np.isin(marks, [b"{", b"["]).astype(int) - np.isin(marks, [b"}", b"]"]))
    if depths.max() > MAX_NESTING:
        raise CallboxError(_TOO_DEEP)
    return np.cumsum(marks == b"\n")[marks == b"{"] + 1


def layout(boxes: pd.DataFrame, numbers: np.ndarray) -> Layout:
    def values(column: pd.Series) -> pa.Array:
        if is_number(column):
            return written(column, "null")
        distinct = written(column).dictionary_encode()
        return pa.array(map(json.dumps, distinct.dictionary.to_pylist()), TEXT).take(distinct.indices)

    def given(name: str) -> pd.Series:
        return boxes.get(name, pd.Series("", boxes.index)).astype("str").fillna("")

    in_names = boxes["recording"].map({name: xc_number(name) for name in boxes["recording"].unique()})
    ids, xc_numbers = given(ID), given(XC_NUMBER)
    ids = ids if ids.is_unique and (ids != "").all() else pd.Series(numbers, boxes.index).astype("str")
    table = boxes.drop(columns=[ID, XC_NUMBER, SOUND_FILE], errors="ignore")
    if SOUND_FILE in boxes:
        table["recording"] = given(SOUND_FILE).where(xc_numbers != "", boxes["recording"])
    table.insert(0, XC_NUMBER, xc_numbers.where(xc_numbers != "", in_names).astype("str"))
    parts = [
        part
        for name, column in renamed(table, XENO_CANTO).items()
        for part in (f", {json.dumps(str(name))}: ", values(column))
    ]
    lines = concat(f'\n  {{"{ID}": ', values(ids), *parts, "}")
    return Layout(f'{{"{VERSION_KEY}": {VERSION}, "annotations": [', lines, ",", "\n]}\n")
