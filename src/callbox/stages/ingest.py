"""Read one dataset's annotations and check its audio."""

from callbox.core.parquet import write_table
from callbox.core.paths import (
    DECISIONS_FILE,
    DOUBTS_FILE,
    EXAMPLES_FILE,
    RECORDINGS,
    TABLES,
    TRUTH,
)
from callbox.datasets.ingest import dataset_parts, ingest
from callbox.datasets.tables import present_corrections
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    data = ingest(params.datasets[name], *dataset_parts(RECORDINGS / name), present_corrections(name))
    print(f"{name}: " + "\n  ".join(data.notes))
    write_table(data.recordings, TABLES / name / "recordings.parquet")
    write_table(data.annotations, TABLES / name / "annotations.parquet")
    for file, table in {
        EXAMPLES_FILE: data.examples,
        DOUBTS_FILE: data.doubts,
        DECISIONS_FILE: data.decisions,
    }.items():
        if len(table):
            write_table(table, TABLES / name / file)
        else:
            (TABLES / name / file).unlink(missing_ok=True)
    # Apart from the tables, so that dvc.yaml shows which stages can see true call boxes.
    write_table(data.truth, TRUTH / f"{name}.parquet")
