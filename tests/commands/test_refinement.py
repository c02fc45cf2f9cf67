import numpy as np
import pandas as pd
import pytest
import soundfile
from projects import run

import callbox
from callbox.audio.recording import Recording
from callbox.core.geometry import EDGES

HEADER = "recording,start_s,end_s,low_hz,high_hz,label"


def test_refine_replaces_bouts_by_calls_inside_them(sites, model, tmp_path):
    marsh = sites / "marsh"
    run(
        "callbox",
        "refine",
        marsh / "annotations",
        "--audio",
        marsh / "audio",
        "--model",
        model,
        "-o",
        tmp_path / "calls",
        "--conf=0.25",
        "--method=published",
    )
    written = callbox.read_annotations(tmp_path / "calls", doubtful=True)
    result = callbox.refine(marsh / "annotations", marsh / "audio", model, rule=callbox.Rule(conf=0.25))
    assert written.format == "raven" and written.boxes[EDGES].to_numpy() == pytest.approx(
        result.boxes[EDGES].to_numpy()
    )

    bouts = callbox.read_annotations(marsh / "annotations").boxes.rename(columns={"id": "annotation_id"})
    pairs = result.boxes.merge(bouts, on=["recording", "annotation_id", "label"], suffixes=("", "_bout"))
    assert len(pairs) == len(result.boxes) > len(bouts)
    assert pairs.eval(
        "start_s >= start_s_bout & end_s <= end_s_bout & low_hz >= low_hz_bout & high_hz <= high_hz_bout"
    ).all()
    unreplaced = pd.read_csv(tmp_path / "calls.unreplaced.csv")
    assert len(pairs.drop_duplicates(["recording", "annotation_id"])) == len(bouts)
    assert (pairs["review"] == "doubtful").sum() == len(unreplaced)


def test_refine_finds_the_calls_that_one_long_box_hides(sites, model, tmp_path):
    names = sorted(path.name for path in (sites / "ridge/audio").iterdir())
    (tmp_path / "bouts.csv").write_text("file,start,end\n" + "".join(f"{name},0,9\n" for name in names))
    rule = callbox.Rule(conf=0.25)
    callbox.refine(tmp_path / "bouts.csv", sites / "ridge/audio", model, tmp_path / "calls.csv", rule=rule)
    assert callbox.score(tmp_path / "calls.csv", sites / "ridge/annotations")["f1_iou50"] > 0.4


def test_refine_reads_only_the_minutes_it_needs(sites, model, tmp_path, monkeypatch):
    first = min((sites / "ridge/audio").iterdir())
    part, rate = soundfile.read(first)
    (tmp_path / "audio").mkdir()
    soundfile.write(
        tmp_path / "audio/long.wav", np.concatenate([np.zeros(rate * 417), part, np.zeros(rate * 200)]), rate
    )
    (tmp_path / "audio/unrelated.wav").write_bytes(b"broken")
    (tmp_path / "long.txt").write_text("417\t426\tsong\n430\t440\tquiet\n")
    decoded, real = [], Recording.stream
    monkeypatch.setattr(
        Recording, "stream", lambda *arguments: (decoded.append(len(x)) or x for x in real(*arguments))
    )

    result = callbox.refine(
        tmp_path / "long.txt", tmp_path / "audio", model, tmp_path / "out.txt", method="published"
    )
    assert sum(decoded) / 32000 < 135
    assert result.boxes.loc[0, ["start_s", "end_s", "review"]].tolist() == [430, 440, "doubtful"]
    assert set(result.boxes["label"][1:]) == {"song"} and result.boxes["start_s"][1:].between(417, 426).all()
    assert result.unreplaced[["label", "reason"]].to_numpy().tolist() == [["quiet", "no_teacher_box"]]
    assert callbox.read_annotations(tmp_path / "out.txt").format == "audacity"


def test_a_detector_refines_by_consensus_unless_a_rule_says_otherwise(sites, model):
    inputs = sites / "marsh/annotations", sites / "marsh/audio", model
    assert callbox.refine(*inputs).boxes.equals(callbox.refine(*inputs, method="consensus").boxes)
    assert not callbox.refine(*inputs, rule=callbox.Rule()).boxes.equals(callbox.refine(*inputs).boxes)
    for options, message in [
        ({"method": "guided"}, "is a detector"),
        ({"call_length_s": 1}, "for the method guided"),
    ]:
        with pytest.raises(callbox.CallboxError, match=message):
            callbox.refine(*inputs, **options)


def test_refine_takes_an_empty_table(sites, model, tmp_path):
    (tmp_path / "in.csv").write_text(HEADER + "\n")
    callbox.refine(
        tmp_path / "in.csv", sites / "marsh/audio", model, tmp_path / "out.csv", method="published"
    )
    assert (tmp_path / "out.csv").read_text() == HEADER + ",confidence,annotation_id,review\n"


@pytest.mark.parametrize("out", ["labels/a.txt", "labels", ".", "link.txt"])
def test_no_command_overwrites_its_input(tmp_path, model, out):
    table = tmp_path / "labels" / "a.txt"
    table.parent.mkdir()
    table.write_text("1\t2\tmine\n")
    (tmp_path / "link.txt").symlink_to(table)
    assert "overwrite" in run(
        "callbox", "refine", table, "--audio", ".", "--model", model, "-o", out, cwd=tmp_path, ok=False
    )
    assert "overwrite" in run(
        "callbox", "convert", table, "--to", "audacity", "-o", out, cwd=tmp_path, ok=False
    )
    assert table.read_text() == "1\t2\tmine\n"


def test_convert_prints_csv_and_counts_what_it_leaves_out(tmp_path):
    (tmp_path / "t.csv").write_text("Datei;Von;Bis;Art\na.wav;1,5;2;Möwe\na.wav;3;4;Wind\n", "cp1252")
    columns = [f"--column={pair}" for pair in ("recording=Datei", "start_s=Von", "end_s=Bis", "label=Art")]
    lines = run("callbox", "convert", tmp_path / "t.csv", *columns, "--where", "Art!=Wind").splitlines()
    assert lines[:2] == [HEADER, "a.wav,1.5,2.0,,,Möwe"] and lines[2].endswith(": 1.")
