"""The pipeline's Parquet tables, each stamped with the version of its format."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from callbox.core.errors import newer_format
from callbox.core.files import replacing

FORMAT = 1
STAMP = b"callbox_format"


def write_table(table: pd.DataFrame, path: Path) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    with replacing(path) as partial:
        pq.write_table(arrow.replace_schema_metadata({STAMP: str(FORMAT)}), partial, compression="zstd")


def read_table(path: Path, columns: list[str] | None = None) -> pd.DataFrame:
    with pq.ParquetFile(path) as file:
        stamp = (file.schema_arrow.metadata or {}).get(STAMP, b"none").decode()
        if stamp != str(FORMAT):
            raise newer_format(path, stamp, FORMAT)
        # Group by group, or Arrow would hold the decoder's buffers for all rows at once.
        groups = [file.read_row_group(k, columns) for k in range(file.num_row_groups)]
    table = pa.concat_tables(groups).to_pandas()
    del groups
    pa.default_memory_pool().release_unused()
    return table


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """For the metrics, which people and Git read. They hold numbers and checked names, no user's text."""
    with replacing(path) as partial:
        table.round(4).to_csv(partial, index=False, lineterminator="\n")
