"""Download one published dataset, and mend it."""

from callbox.core.paths import DOWNLOADS, RECORDINGS
from callbox.datasets.mending import mend_dataset
from callbox.datasets.zenodo import fetch_record
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    folder = RECORDINGS / name
    table = fetch_record(params.fetch.server, params.fetch.records[name], DOWNLOADS, folder)
    print("\n  ".join([f"{name}: fetched.", *mend_dataset(folder, table)]))
