import io
import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import PIL.Image
import pytest
import soundfile
from reviews import served, write_calls

from callbox.core.geometry import hz_to_mel, mel_to_hz


@pytest.fixture(scope="module")
def ask(tmp_path_factory, review_audio):
    with served(write_calls(tmp_path_factory.mktemp("served")), "--audio", review_audio) as (_, address):
        url = urlsplit(address)
        assert url.hostname == "127.0.0.1"

        def ask(path, body=None, **headers):
            connection = HTTPConnection(url.netloc)
            path = path if path.startswith("/") else url.path + path
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

        yield ask


def test_only_the_page_itself_is_answered(ask):
    assert ask("")[0] == ask("look", "{}")[0] == ask("", Host="localhost:9000")[0] == 200
    for refused in (
        ask("/"),
        ask("/wrong/look", "{}"),
        ask("", Host="elsewhere.invalid"),
        ask("look", "{}", Origin="http://elsewhere.invalid"),
        ask("look", "{}", Origin="null"),
    ):
        assert refused[0] == 403


def test_no_request_can_name_a_file(ask):
    for path in ("calls.csv", "a.wav", "..%2Fserver.py", "../server.py"):
        assert ask(path)[0] == 404


def test_a_bad_request_is_told_why(ask):
    assert ask("look", "nonsense")[0] == ask("picture?view=1&start_s=nan&end_s=1")[0] == 400
    assert ask("undo", '{"step": 99}') == (409, b"That step is too long ago to be undone")


def test_picture_and_sound_have_the_call_where_its_box_is(ask):
    view = json.loads(ask("look", "{}")[1])["view"]["id"]
    part = f"?view={view}&start_s=10.8&end_s=11.2"
    picture = np.asarray(PIL.Image.open(io.BytesIO(ask(f"picture{part}&width=400")[1])))
    rows, columns = np.nonzero(picture < 130)
    assert np.percentile(columns, [1, 99]) == pytest.approx([200, 320], abs=15)
    hz = mel_to_hz((1 - np.percentile(rows, [99, 1]) / len(picture)) * hz_to_mel(np.array(16000)))
    assert hz == pytest.approx([2835, 3705], abs=150)
    sound, rate = soundfile.read(io.BytesIO(ask(f"sound{part}")[1]))
    assert np.flatnonzero(np.abs(sound) > 0.7)[[0, -1]] / rate == pytest.approx([0.2, 0.32], abs=0.015)
