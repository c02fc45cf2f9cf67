"""Read one dataset's annotations and check its audio."""

from callbox.core.parquet import write_table
from callbox.core.paths import EXAMPLES_FILE, RECORDINGS, TABLES, TRUTH
from callbox.datasets.ingest import ingest
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    folder = RECORDINGS / name
    parts = [
        folder / part if (folder / part).exists() else None for part in ("annotations", "truth", "examples")
    ]
    data = ingest(params.datasets[name], folder / "audio", *parts)
    print(f"{name}: " + "\n  ".join(data.notes))
    write_table(data.recordings, TABLES / name / "recordings.parquet")
    write_table(data.annotations, TABLES / name / "annotations.parquet")
    if len(data.examples):
        write_table(data.examples, TABLES / name / EXAMPLES_FILE)
    # Apart from the tables, so that dvc.yaml shows which stages can see true call boxes.
    write_table(data.truth, TRUTH / f"{name}.parquet")
