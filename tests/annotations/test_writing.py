import csv
import io
import json
import math

import crowsetta
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.annotations.locating import read_located
from callbox.annotations.output import write_annotations
from callbox.annotations.reading import read_annotations
from callbox.annotations.types import FORMATS
from callbox.annotations.writing import format_annotations
from callbox.core.errors import CallboxError

COLUMNS = ["recording", "start_s", "end_s", "low_hz", "high_hz", "label"]


def table(*rows):
    return pd.DataFrame(rows, columns=COLUMNS)


BOXES = table(
    ("s1/a.wav", 1.0, 2.5, 1000.0, 4000.0, "=1+1"),
    ("s2/a.wav", 0.25, 3.0, 0.0, 8000.0, "NA"),
    ("s1/a.wav", 4.0, 5.0, np.nan, np.nan, "001"),
)
LABELS = st.sampled_from(
    ["", "NA", "None", "001", "'", "'=x", "-", "@a", "a;=1", "#1", "Total", "ハト", "Grünfink"]
)
LABELS |= st.text("ab=+-@'\",;\\|é ", max_size=6).map(str.strip)
ROWS = st.builds(
    lambda name, start, length, band, label: (name, start / 1e4, (start + length) / 1e4, *band, label),
    st.sampled_from(["a.wav", "a.flac", "s1/a.wav", "s2/a.wav", "=x.wav", "forêt, 1.2.WAV", "#1.wav"]),
    st.integers(0, 10**8),
    st.integers(1, 10**6),
    st.sampled_from([(np.nan, np.nan), (0.0, 50.0), (1234.5, 8000.0)]),
    LABELS,
)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(rows=st.lists(ROWS, min_size=1, max_size=6), one_file=st.booleans())
def test_boxes_read_back_the_same(tmp_path_factory, format, rows, one_file):
    boxes = table(*rows)
    out = tmp_path_factory.mktemp("out") / ("t.txt" if one_file and format != "audacity" else "tables")
    write_annotations(boxes, format, out)
    back = read_located(out, dict.fromkeys(boxes["recording"], math.inf))
    assert back.format == format
    got, want = (
        b[COLUMNS].sort_values("recording", kind="stable", ignore_index=True) for b in (back.boxes, boxes)
    )
    pd.testing.assert_frame_equal(got, want, rtol=0, atol=1e-8)


@pytest.mark.parametrize("format", ["csv", "raven", "json"])
def test_awkward_labels_and_confidence_read_back(tmp_path, format):
    boxes = BOXES.assign(label=["two\nlines", "a\ttab", '"quoted"'], confidence=[0.5, 1.0, 0.125])
    (path,) = write_annotations(boxes, format, tmp_path / "t.txt")
    pd.testing.assert_frame_equal(read_annotations(path).boxes[list(boxes)], boxes)


def test_our_csv():
    boxes = BOXES.assign(annotation_id=["7", "8", "9"], id="1", table="t", row=2, confidence=np.float32(0.3))
    assert format_annotations(boxes, "csv").splitlines() == [
        "recording,start_s,end_s,low_hz,high_hz,label,confidence,annotation_id",
        "s1/a.wav,1.0,2.5,1000.0,4000.0,'=1+1,0.3,7",
        "s2/a.wav,0.25,3.0,0.0,8000.0,NA,0.3,8",
        "s1/a.wav,4.0,5.0,,,001,0.3,9",
    ]


@pytest.mark.parametrize(("durations_s", "begin_s"), [({"s1/a.wav": 60.0}, "60.25"), (None, "0.25")])
def test_raven_times_run_on_across_files(durations_s, begin_s):
    text = format_annotations(BOXES, "raven", durations_s=durations_s)
    rows = list(csv.DictReader(io.StringIO(text), delimiter="\t"))
    assert [row["Selection"] for row in rows] == ["1", "2", "3"]
    names = ["Begin Time (s)", "File Offset (s)", "Begin File", "recording"]
    assert [rows[1][name] for name in names] == [begin_s, "0.25", "a.wav", "s2/a.wav"]
    assert rows[0]["Annotation"] == "'=1+1" and "Begin Path" not in rows[0]


def test_json_has_xeno_cantos_fields():
    document = json.loads(format_annotations(table(("XC12 - Wren.mp3", 1, 2, None, None, "Wren")), "json"))
    assert document["callbox_format_version"] == 1
    assert document["annotations"] == [
        {
            "annotation_source_id": "1",
            "xc_nr": "12",
            "sound_file": "XC12 - Wren.mp3",
            "start_time": 1,
            "end_time": 2,
            "frequency_low": None,
            "frequency_high": None,
            "scientific_name": "Wren",
        }
    ]


@pytest.mark.parametrize(("format", "theirs"), [("raven", "raven"), ("audacity", "aud-bbox")])
def test_crowsetta_reads_what_we_write(tmp_path, format, theirs):
    boxes = table(("a.wav", 1, 2, 1000, 4000, "wren"), ("a.wav", 3, 4, 0, 900, "great tit"))
    (path,) = write_annotations(boxes, format, tmp_path)
    read = crowsetta.Transcriber(format=theirs).from_file(path).to_bbox()
    assert [[b.onset, b.offset, b.low_freq, b.high_freq, b.label] for b in read] == boxes.iloc[
        :, 1:
    ].to_numpy().tolist()


def test_crowsetta_reads_time_only_labels(tmp_path):
    (path,) = write_annotations(table(("a.wav", 1, 2, None, None, "wren")), "audacity", tmp_path)
    assert crowsetta.Transcriber(format="aud-seq").from_file(path).to_seq().offsets_s.tolist() == [2]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("boxes", [BOXES, table()])
def test_silent_recordings_get_empty_tables(tmp_path, format, boxes):
    recordings = ("q.flac", "q.wav", "recordings.wav", "s1/a.wav", "s2/a.wav")
    paths = write_annotations(boxes, format, tmp_path, recordings=recordings)
    assert len(paths) == 5
    assert tmp_path / "recordings.csv" not in paths
    assert read_located(tmp_path, dict.fromkeys(recordings, 9)).mentioned == recordings


@pytest.mark.parametrize("format", FORMATS)
def test_no_boxes_in_one_file(tmp_path, format):
    (path,) = write_annotations(table(), format, tmp_path / "t.txt")
    assert read_annotations(path).boxes.empty


def test_tables_stay_inside_the_folder_and_apart(tmp_path):
    names = ["../a.wav", "/a.wav", r"C:\..\a.wav", "a.wav", "A.wav", "a.wav~2", ".a.wav", "..", ""]
    paths = write_annotations(table(), "audacity", tmp_path / "out", recordings=names)
    assert len({path.name.lower() for path in paths}) == len(names)
    assert all(path.parent == tmp_path / "out" and not path.name.startswith(".") for path in paths)


def test_refusals_leave_no_file(tmp_path):
    with pytest.raises(CallboxError, match="Give a folder"):
        write_annotations(BOXES, "audacity", tmp_path / "t.txt")
    with pytest.raises(CallboxError, match="Unknown format"):
        write_annotations(BOXES, "xlsx", tmp_path)
    assert not list(tmp_path.iterdir())
