"""What `refine` keeps of a user's table, and what it will not overwrite."""

import numpy as np
import pandas as pd
import pytest
import soundfile

import callbox
from callbox.models.integrity import SEAL_KEY, UNSEALED, check_seal, sealed
from callbox.models.shipped import SPLITTER

HEADER = (
    "Selection|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)|Begin File|File Offset (s)"
)


def calls(*starts_s):
    samples, time_s = (
        np.random.default_rng(len(starts_s)).normal(0, 0.004, 4 * 32000),
        np.arange(6400) / 32000,
    )
    for start_s in starts_s:
        samples[int(start_s * 32000) :][:6400] += (
            0.2 * np.hanning(6400) * np.sin(2 * np.pi * (3000 + 3000 * time_s) * time_s)
        )
    return samples


@pytest.fixture
def refine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    soundfile.write("audio/a.flac", np.column_stack([calls(1, 1.6), calls(1.3)]), 32000)
    rows = [
        f"{HEADER}|Delta Time (s)|Species|Individual|Confidence",
        "1|1|20.8|22|2500|5200|a.flac|0.8|1.2|wren|007|0.5",
        "2|2|20.8|22|2500|5200|a.flac|0.8|1.2|owl|8|1",
    ]
    (tmp_path / "bouts.txt").write_text("\n".join(rows).replace("|", "\t"))
    return lambda out, **options: callbox.refine(
        "bouts.txt", "audio", None, out, call_length_s=0.2, **options
    )


def test_channels_sequence_times_and_own_columns(refine, tmp_path):
    refine("calls.txt")
    table = pd.read_csv("calls.txt", sep="\t", dtype={"Individual": str}).query("review != 'doubtful'")
    assert table["Begin Time (s)"].tolist() == pytest.approx([21, 21.3, 21.6], abs=0.06)
    assert table[["Channel", "Species", "Individual", "source_confidence"]].to_numpy().tolist() == [
        [1, "wren", "007", 0.5],
        [2, "owl", "8", 1],
        [1, "wren", "007", 0.5],
    ]
    assert set(table["Begin Path"]) == {str(tmp_path / "audio/a.flac")} and "Delta Time (s)" not in table


def test_corrected_calls_serve_as_examples_and_keep_their_columns(refine, tmp_path):
    refine(None).boxes[:1].assign(Individual="9", review="").to_csv("examples.csv", index=False)
    boxes = refine(None, examples="examples.csv").boxes.query("review != 'doubtful'")
    assert boxes["Individual"].tolist() == ["9", "8", "007"]


def test_corrections_and_recordings_are_safe(refine, tmp_path):
    refine("calls.csv")
    (tmp_path / "calls.csv").write_text("mine")
    with pytest.raises(callbox.CallboxError, match="--overwrite"):
        refine("calls.csv")
    with pytest.raises(callbox.CallboxError, match="recording"):
        refine("audio/a.flac", overwrite=True)
    assert (tmp_path / "calls.csv").read_text() == "mine" and soundfile.info("audio/a.flac").duration == 4
    refine("calls.csv", overwrite=True)
    assert callbox.read_annotations("calls.csv").format == "csv"


def test_a_cut_recording_is_named(refine, tmp_path):
    content = (tmp_path / "audio/a.flac").read_bytes()
    (tmp_path / "audio/a.flac").write_bytes(content[: len(content) * 3 // 4])
    assert any("a.flac: it is cut after" in note for note in refine(None).notes)


def test_damaged_weights_are_refused(refine, tmp_path):
    content = bytearray(SPLITTER.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8192] = bytes(8192)
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(callbox.CallboxError, match="not a callbox model"):
        callbox.refine("bouts.txt", "audio", "model.onnx")
    whole = sealed(f"weights {SEAL_KEY} {UNSEALED}".encode())
    check_seal(whole, tmp_path)
    with pytest.raises(callbox.CallboxError, match="checksum"):
        check_seal(b"W" + whole[1:], tmp_path)
