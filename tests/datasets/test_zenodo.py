import random

import pytest
import requests
from servers import zenodo, zipped

from callbox.core.errors import CallboxError
from callbox.datasets import download
from callbox.datasets.zenodo import fetch_record

SOUND = random.Random(0).randbytes(600_000)


RECORD = {1: {"annotations.csv": b"table", "soundscape_data.zip": zipped({"a.flac": SOUND})}}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT_S", 0)


@pytest.fixture
def fetch(tmp_path):
    return lambda server, record=1: fetch_record(
        server.url, record, tmp_path / "downloads", tmp_path / "data"
    )


def test_a_download_retries_and_resumes(fetch, tmp_path):
    with zenodo(RECORD, [429, 503, "cut", 500, "cut", "whole"]) as server:
        fetch(server)
    starts = [first for _, first in server.served]
    assert starts[:2] == [0, 0] and starts[2] > 200_000 and starts[3] == 0
    assert (tmp_path / "data/audio/a.flac").read_bytes() == SOUND
    assert (tmp_path / "data/annotations/annotations.csv").read_bytes() == b"table"
    assert not list((tmp_path / "downloads").iterdir())


def test_the_next_run_goes_on_where_a_failed_one_stopped(fetch, tmp_path):
    with zenodo(RECORD, ["cut"] + [502] * 5) as server:
        with pytest.raises(CallboxError, match="HTTP 502"):
            fetch(server)
        fetch(server)
    assert server.served[-1][1] > 200_000 and (tmp_path / "data/audio/a.flac").read_bytes() == SOUND


def test_callbox_names_itself_and_explains_a_refusal(fetch, tmp_path):
    with zenodo(RECORD, ["cut", 403]) as server:
        assert requests.get(f"{server.url}/api/records/1").status_code == 403
        with pytest.raises(CallboxError, match="HTTP 403: the server refuses this client or network"):
            fetch(server)
        fetch(server)
    assert server.served[-1][1] > 200_000 and (tmp_path / "data/audio/a.flac").read_bytes() == SOUND


def test_a_wrong_checksum_or_record_is_an_error(fetch, tmp_path):
    with zenodo(RECORD | {2: {}}, ["flip"]) as server:
        for record, message in [(1, "checksum"), (2, "lists no annotations.csv"), (3, "HTTP 404")]:
            with pytest.raises(CallboxError, match=message):
                fetch(server, record)
        assert not (tmp_path / "data").exists()
        fetch(server)
    assert (tmp_path / "data/audio/a.flac").read_bytes() == SOUND


@pytest.mark.parametrize("name", ["../../out.flac", "..\\out.flac", "/out.flac", "C:/out.flac"])
def test_an_archive_unpacks_only_inside_its_folder(fetch, tmp_path, name):
    files = {"annotations.csv": b"", "soundscape_data.zip": zipped({"a.flac": b"", name: b""})}
    with zenodo({1: files}) as server, pytest.raises(CallboxError, match="outside its folder"):
        fetch(server)
    assert not list(tmp_path.rglob("*.flac"))


def test_an_archive_past_the_limit_is_refused(fetch, monkeypatch):
    monkeypatch.setattr("callbox.datasets.zenodo.MAX_UNPACKED_BYTES", 1000)
    with zenodo(RECORD) as server, pytest.raises(CallboxError, match="unpacks to more than"):
        fetch(server)
