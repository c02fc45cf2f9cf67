"""Download one published dataset."""

from callbox.layout import DOWNLOADS, RECORDINGS
from callbox.params import Params
from callbox.zenodo import fetch_record


def run(params: Params, name: str) -> None:
    fetch_record(params.fetch.server, params.fetch.records[name], DOWNLOADS, RECORDINGS / name)
