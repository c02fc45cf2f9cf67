"""The guard, and what an output's name means."""

from pathlib import Path

import pandas as pd
import pytest

import callbox
from callbox.annotations.output import Output
from callbox.commands.conversion import convert

BOXES = pd.DataFrame({"recording": ["a.wav", "b.wav"], "start_s": 1.0, "end_s": 2.0, "label": "owl"})


@pytest.mark.parametrize("out", ["calls.csv", "calls"])
def test_only_our_unedited_files_are_replaced(tmp_path, out):
    callbox.write_annotations(BOXES, "csv", tmp_path / out)
    first, *_, last = callbox.write_annotations(BOXES.assign(label="wren"), "csv", tmp_path / out) * 2
    last.write_text(edited := last.read_text().replace("wren", "mine"))
    before = first.read_text()
    with pytest.raises(callbox.CallboxError, match=f"(?s)--overwrite.*{last.name}"):
        callbox.write_annotations(BOXES, "csv", tmp_path / out)
    assert (first.read_text(), last.read_text()) == (before, edited)
    callbox.write_annotations(BOXES, "csv", tmp_path / out, overwrite=True)
    assert "owl" in last.read_text()


@pytest.mark.parametrize(
    "out", ["a.FLAC", "labels/a.txt", "linked.txt", "sound.csv", "a.FLAC/calls.csv", "b.xlsx"]
)
def test_inputs_and_recordings_are_never_replaced(tmp_path, out):
    (tmp_path / "labels").mkdir()
    for name in ("a.FLAC", "labels/a.txt"):
        (tmp_path / name).write_text("1\t2\tmine\n")
    (tmp_path / "linked.txt").hardlink_to(tmp_path / "labels/a.txt")
    (tmp_path / "sound.csv").symlink_to("a.FLAC")
    with pytest.raises(callbox.CallboxError):
        Output(tmp_path / out, [tmp_path / "labels"], overwrite=True)


@pytest.mark.parametrize(
    ("out", "asked", "format"),
    [
        ("x.csv", None, "csv"),
        ("x.JSON", None, "json"),
        ("x.txt", None, "audacity"),
        ("x.selections.txt", None, "raven"),
        ("x.csv", "raven", "raven"),
        ("x.csv/", None, "audacity"),
        ("x_0.25", None, "audacity"),
    ],
)
def test_the_format_follows_the_option_then_the_suffix_then_the_input(tmp_path, out, asked, format):
    (tmp_path / "a.txt").write_text("1\t2\tmine\n")
    convert(tmp_path / "a.txt", f"{tmp_path}/{out}", asked, audio=None, columns={}, where={}, overwrite=False)
    assert callbox.read_annotations(tmp_path / out).format == format
    assert (tmp_path / out).is_dir() == out.endswith(("/", "25"))


def test_outputs_that_differ_after_a_point_share_no_file(tmp_path):
    beside = [Output(tmp_path / name).beside(".unreplaced.csv").name for name in ("c_0.25", "c_0.5", "c.csv")]
    assert beside == ["c_0.25.unreplaced.csv", "c_0.5.unreplaced.csv", "c.unreplaced.csv"]


def test_an_interrupted_folder_is_not_read_as_whole(tmp_path, monkeypatch):
    out, real = tmp_path / "all/calls", Path.replace

    def interrupted(path, target):
        if target.parent == out and list(out.glob("*.csv")):
            raise KeyboardInterrupt
        return real(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        callbox.write_annotations(BOXES, "csv", out)
    for folder in (out, out.parent):
        with pytest.raises(callbox.CallboxError, match="interrupted"):
            callbox.read_annotations(folder)
    callbox.write_annotations(BOXES, "csv", out)
    assert len(callbox.read_annotations(out).boxes) == 2
