"""A fetched dataset is mended until `ingest` takes it."""

import numpy as np
import pytest
import soundfile

from callbox.core.errors import CallboxError
from callbox.datasets.ingest import ingest
from callbox.datasets.mending import mend_dataset
from callbox.datasets.settings import Dataset

HEADER = "Filename,Start Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Species eBird Code"
GOOD = [f"a.flac,{k / 20},{k / 20 + 0.5},1000,3000,iiwi" for k in range(150)]


@pytest.fixture
def mend(tmp_path):
    for name in ("audio/sub", "annotations"):
        (tmp_path / name).mkdir(parents=True)
    soundfile.write(tmp_path / "audio/sub/a.flac", np.random.default_rng(0).normal(0, 0.1, 80_000), 8000)

    def mend(*rows):
        table = tmp_path / "annotations/annotations.csv"
        table.write_text("\n".join(rows))
        return mend_dataset(tmp_path, table)

    return mend


def test_a_sound_table_stays_as_published(mend, tmp_path):
    assert mend(HEADER, *GOOD) == [] and not (tmp_path / "set_aside").exists()
    assert (tmp_path / "annotations/annotations.csv").read_text() == "\n".join([HEADER, *GOOD])


def test_every_fault_is_mended_and_counted(mend, tmp_path):
    (tmp_path / "audio/dead.flac").write_bytes(b"fLaC" + bytes(500))
    bad = [
        "a.flac,9.5,14.2,0,2000,????",
        "a.flac,10.0,10.4,1000,2000,iiwi",
        "a.flac,3.0,2.0,1000,2000,iiwi",
        "a.flac,,2.0,1000,2000,iiwi",
        "a.flac,2.0,2.0,1000,2000,iiwi",
        "gone.flac,1.0,2.0,1000,2000,iiwi",
        "dead.flac,1.0,2.0,1000,2000,iiwi",
    ]
    assert mend(HEADER, *bad, *GOOD) == [
        "Points (selections of zero length) left out: 1.",
        "Recordings set aside that cannot be read (dead.flac): 1.",
        "Rows left out that are no box (4, 5): 2.",
        "Boxes left out whose recording is missing: 2.",
        "Boxes left out that start after the end of their audio: 1.",
        "Boxes trimmed to the end of their audio: 1.",
    ]
    boxes = ingest(Dataset(level="call"), tmp_path / "audio", tmp_path / "annotations", None).annotations
    assert boxes.iloc[0].tolist() == ["sub/a.flac", 9.5, 10, 0, 2000, "????", "1"]
    assert boxes["start_s"][1:].tolist() == [k / 20 for k in range(150)] and boxes["id"][1] == "8"
    assert (tmp_path / "set_aside/annotations.csv").read_text() == "\n".join([HEADER, *bad, *GOOD])
    assert (tmp_path / "set_aside/dead.flac").exists()


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([HEADER, *GOOD, *["b.flac,1,2,1000,2000,iiwi"] * 10], "10 of 160 rows"),
        ([HEADER.replace("End Time (s)", "Stopp"), *GOOD], "no header with a start and an end time"),
    ],
)
def test_a_table_that_does_not_fit_its_audio_is_refused(mend, tmp_path, rows, said):
    with pytest.raises(CallboxError, match=said):
        mend(*rows)
    assert (tmp_path / "annotations/annotations.csv").read_text() == "\n".join(rows)
