"""Read one dataset's annotations and check its audio."""

from callbox.core.parquet import write_table
from callbox.core.paths import RECORDINGS, TABLES, TRUTH
from callbox.datasets.ingest import ingest
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    folder = RECORDINGS / name
    tables, truth = folder / "annotations", folder / "truth"
    data = ingest(
        params.datasets[name],
        folder / "audio",
        tables if tables.exists() else None,
        truth if truth.exists() else None,
    )
    print(f"{name}: " + "\n  ".join(data.notes))
    write_table(data.recordings, TABLES / name / "recordings.parquet")
    write_table(data.annotations, TABLES / name / "annotations.parquet")
    # Apart from the tables, so that dvc.yaml shows which stages can see true call boxes.
    write_table(data.truth, TRUTH / f"{name}.parquet")
