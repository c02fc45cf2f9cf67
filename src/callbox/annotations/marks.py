"""Reading each row's review mark: from a column `review` or, in Audacity's format, after the label."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from callbox.annotations.cells import mask
from callbox.annotations.columns import position_of
from callbox.annotations.rows import Batch
from callbox.annotations.types import ACCEPTED, DOUBTFUL, REJECTED, REVIEW

STATES = ("", DOUBTFUL, ACCEPTED, REJECTED)
_MEANT = r"(?:accept|reject|doubt)\pL*"
_SUFFIX = rf"(?i)^(?P<label>.*?)\s*\(\s*(?P<mark>{_MEANT})\s*\)$"


def read_marks(batch: Batch) -> tuple[pd.Series, np.ndarray] | None:
    """The state of each row, and whether its table is one of ours. None if no table is.

    A mark after a label is taken off it. In a table that is not ours, `review` is the user's own column.
    """
    if batch.format == "audacity":
        parts = pc.extract_regex(batch.labels, _SUFFIX)
        if parts.null_count == len(parts):
            return None
        label, cells = parts.flatten()
        batch.labels, cells = pc.coalesce(label, batch.labels), pc.fill_null(cells, "")
    elif (position := position_of(batch.header, REVIEW)) is not None:
        cells = batch.cells(position)
    else:
        return None
    distinct = cells.dictionary_encode()
    words, row = pc.utf8_lower(distinct.dictionary), mask(distinct.indices)
    meant = mask(pc.match_substring_regex(words, f"^{_MEANT}$"))[row] & batch.keep
    is_ours = np.bincount(batch.table, meant, len(batch.tables)) > 0
    if "annotation_id" in batch.header or {"recording", "start_s", "end_s"} <= set(batch.header):
        is_ours[:] = True
    if not is_ours.any():
        return None
    ours, state = is_ours[batch.table], words.take(row).to_pandas()
    batch.reject(
        ours & ~state.isin(STATES).to_numpy(),
        lambda i: (
            f"{REVIEW} is {cells[i].as_py()[:60]!r}, and must be empty, {DOUBTFUL}, {ACCEPTED} or {REJECTED}"
        ),
    )
    return state.where(ours, ""), ours
