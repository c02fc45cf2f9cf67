import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from callbox.core.errors import CallboxError
from callbox.core.parquet import read_table


def test_a_table_of_a_later_format_is_refused(tmp_path):
    pq.write_table(
        pa.table({"a": [1]}).replace_schema_metadata({"callbox_format": "2"}), tmp_path / "t.parquet"
    )
    with pytest.raises(CallboxError, match="format 2"):
        read_table(tmp_path / "t.parquet")
