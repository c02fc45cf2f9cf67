"""Download one published dataset."""

from callbox.core.paths import DOWNLOADS, RECORDINGS
from callbox.datasets.zenodo import fetch_record
from callbox.project.params import Params


def run(params: Params, name: str) -> None:
    fetch_record(params.fetch.server, params.fetch.records[name], DOWNLOADS, RECORDINGS / name)
