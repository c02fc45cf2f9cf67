import json
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.annotations import delimited, reading
from callbox.annotations.locating import read_located
from callbox.annotations.reading import read_annotations, table_files
from callbox.core.errors import CallboxError

HEADER = "Filename,Start Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Species\n"
TABLE = HEADER + "forêt.wav,1.25,2.5,1200.5,4500,Mésange bleue\nb.wav,61.125,63.75,800,12000,Grünfink\n"
BOXES = [
    ["forêt.wav", 1.25, 2.5, 1200.5, 4500, "Mésange bleue"],
    ["b.wav", 61.125, 63.75, 800, 12000, "Grünfink"],
]
TRACK = "1.250000\t2.500000\tMésange\n\\\t1200.500000\t4500.000000\n"
RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
JSON = """{"scope": [{"note": "[{"}],
"annotations": [
  {"xc_nr": 12, "start_time": "1.5", "end_time": 2, "scientific_name": "001"},

  {"sound_file": "a.wav",
   "start_time": 3, "end_time": 4, "extra": {"a": [1]}}
]}"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_annotations(folder / name, **options)

    return read


def count(annotations, words):
    return sum(
        int(note.split()[-1].strip(".").replace(",", "")) for note in annotations.notes if words in note
    )


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";").replace("\t", ";"))


def test_real_files_give_the_expected_values(shared):
    for want in pd.read_csv(shared / "formats/expected.csv").itertuples():
        annotations = read_annotations(shared / "formats" / want.file)
        boxes = annotations.boxes
        assert (len(boxes), boxes["recording"].nunique()) == (want.boxes, want.recordings), want.file
        assert (boxes["end_s"] - boxes["start_s"]).sum() == pytest.approx(want.total_s, abs=1e-3), want.file
        assert max(boxes["end_s"], default=0) == pytest.approx(want.last_end_s, abs=1e-3), want.file
        assert boxes["high_hz"].max() == pytest.approx(want.top_hz, abs=0.5, nan_ok=True), want.file
        assert count(annotations, "Points") == want.points_left_out, want.file
        assert count(annotations, "swapped") == want.low_high_swapped, want.file


@pytest.mark.parametrize(
    ("table", "where", "boxes"),
    [
        ("calls/annotations", {}, 216),
        ("songs/annotations", {}, 122),
        ("bouts/annotations.csv", {}, 13),
        ("bouts/truth", {}, 193),
        ("donana/annotations.csv", {}, 39),
        ("nips4bplus/annotations.csv", {"taxon": ["bird"]}, 3897),
    ],
)
def test_field_tables_find_their_audio(shared, table, where, boxes):
    path = shared / "field" / table
    durations_s = {file.name: math.inf for file in (path.parent / "audio").iterdir()}
    assert len(read_located(path, durations_s, where=where).boxes) == boxes


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("utf-8-sig"),
        TABLE.encode("utf-16"),
        TABLE.encode("cp1252"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        TABLE.replace(HEADER, HEADER.upper()),
        TABLE.replace("\n", "\n\n,,,,,\n"),
        TABLE.replace("fink", "fink,,"),
        TABLE.replace("Species", "Species,Notes"),
        TABLE.replace("61.125,63.75", "1:01.125,0:01:03.75"),
        TABLE.replace("1200.5", '"1,200.5"').replace("2.5,", "2.5 s,"),
        TABLE.replace("b.wav", HEADER + "# second day\nb.wav") + "Total,62.375,66.25,,,\n",
        "Marsh survey, 2024\n\n" + TABLE,
        "sep=;\n" + decimal_commas(TABLE),
    ],
)
def test_the_same_boxes_however_the_table_was_saved(read, content):
    assert read(content).boxes.iloc[:, :6].to_numpy().tolist() == BOXES


@pytest.mark.parametrize(
    "content",
    [
        TRACK,
        "Marsh, 2024\n\n" + TRACK,
        decimal_commas(TRACK),
        TRACK.replace(".", ","),
        TRACK.replace("\t", ","),
    ],
)
def test_the_same_labels_however_the_track_was_saved(read, content):
    annotations = read(content, "a.txt")
    assert annotations.format == "audacity"
    assert annotations.boxes.iloc[:, :6].to_numpy().tolist() == [
        ["a.txt", 1.25, 2.5, 1200.5, 4500, "Mésange"]
    ]


def test_audacity_frequency_lines_are_not_paired_blindly(read):
    boxes = read("1\t2\ta\n3\t4\t\n\\\t-1\t900\n5\t6\tc\n\\\t-1\t-1\n", "a.txt").boxes
    np.testing.assert_array_equal(boxes[["low_hz", "high_hz"]], [[np.nan] * 2, [0, 900], [np.nan] * 2])
    assert (boxes["row"].tolist(), boxes["id"].tolist()) == ([1, 2, 4], ["1", "2", "3"])


def test_raven_views_and_stray_quotation_marks(read):
    rows = '7\tWaveform 1\t1\t2\t\t\t"tsip\n7\tSpectrogram 1\t1\t2\t5\t900\t"tsip\n'
    rows += '8\tWaveform 1\t3\t4\t5\t900\t5"\n'
    annotations = read(RAVEN + rows, "a.txt")
    assert annotations.boxes[["id", "row", "label"]].to_numpy().tolist() == [
        ["7", 3, '"tsip'],
        ["8", 4, '5"'],
    ]
    assert (annotations.format, count(annotations, "view")) == ("raven", 1)


def test_json_rows_are_lines(read):
    boxes = read(JSON, "a.json").boxes
    assert boxes[["recording", "row", "label"]].to_numpy().tolist() == [["XC12", 3, "001"], ["a.wav", 5, ""]]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("onset,offset,low_khz,high_khz\n1.5,2,1,4", {}),
        ("OFFSET,DURATION,fmin,fmax\n1.5,0.5,1000,4000", {}),
        ("start [ms],endMs,lowFreqHz,High Freq (kHz)\n1500,2000,1000,4", {}),
        (
            "Von,Dauer,unten,oben\n1.5,0.5,1,4",
            {"start_s": "von", "duration_s": "Dauer", "low_khz": "unten", "high_khz": "oben"},
        ),
    ],
)
def test_column_names_and_units(read, content, columns):
    assert read(content, columns=columns).boxes.iloc[0, 1:5].tolist() == [1.5, 2, 1000, 4000]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("start (samples),end (samples)\n1,2", {}, "unknown unit"),
        ("start,end,low,high\n1,2,1.5,8", {}, "unknown unit.*low_khz"),
        ("start,end,bottom.freq,top.freq\n1,2,1500,8000", {}, "over 1 MHz"),
        ("start,end,low\n1,2,100", {}, "no column for high_hz"),
        ("start,end,end\n1,2,3", {}, "two different columns"),
        ('start,end,low,high\n1.5,2.5,800,"4,500"', {}, "row 2.*thousands"),
        ("start;end;low;high\n1,5;2,5;800;4.500", {}, "row 2.*thousands"),
        ("start,end\n1,5,2,5", {}, "row 2: 4 cells"),
        ('start,end,label\n1,2,"a\n3,4,b', {}, "row 2.*quotation"),
        ("start,end\n-3,2", {}, "row 2.*before the recording"),
        ("from\tto\tlabel\n1.0\t2.0\ta", {}, "--column start_s"),
        ("1.0\t2.0\t500\t900\ta", {}, "row 1.*header"),
        (b"PK\3\4\0\0\x81\x8d", {}, "not text"),
        ('{"annotations": [}', {}, "broken JSON in row 1"),
        ('{"annotations": [], "callbox_format_version": 2}', {}, "newer"),
        ('[{"start": 1, "end": 2, "label": "\\ud800"}]', {}, "no character"),
        pytest.param("[" * 100_000, {}, "limit of 64", id="deep"),
        ('{"annotations": [], "a": ' + "[" * 70 + "]" * 70 + "}", {}, "limit of 64"),
        pytest.param("start,end" + ",x" * 1000 + "\n", {}, "1,000 columns", id="wide"),
        (TABLE, {"columns": {"begin": "x"}}, "none of our columns"),
        (TABLE, {"columns": {"label": "Art"}}, "no table has a column 'Art'"),
        (TABLE, {"where": {"taxon": ["bird"]}}, "no column 'taxon'"),
        (TABLE, {"where": {"label!": ["Grunfink"]}}, "matches no row"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(CallboxError, match=message):
        read(content, **options)


def test_a_table_over_the_size_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 10)
    with pytest.raises(CallboxError, match="limit"):
        read(TABLE)


def test_all_problems_come_at_once_with_the_editors_rows(read):
    with pytest.raises(CallboxError) as error:
        read('Title\nstart,end,label\n1,2,"two\nlines"\n\n5,4,a\nx,4,a\n')
    assert str(error.value).splitlines()[1:] == [
        "  t.csv, row 6: end '4' is before start '5'",
        "  t.csv, row 7: start 'x' is not a number",
    ]


@pytest.mark.parametrize("where", [{"species": ["Gru\u0308nfink"]}, {"label!": ["Mésange bleue"]}])
def test_filtered_recordings_stay_mentioned(read, where):
    annotations = read(TABLE + "quiet.wav,,,,,\n", where=where)
    assert annotations.boxes[["recording", "id"]].to_numpy().tolist() == [["b.wav", "2"]]
    assert annotations.mentioned == ("b.wav", "forêt.wav", "quiet.wav")
    assert count(annotations, "left out by --where") >= 1


def test_a_folder_with_other_files_in_it(tmp_path):
    files = {
        "site/a.TXT": TRACK,
        "site/quiet.txt": "",
        "b.csv": "start,end\n1,2\n",
        "README.txt": "Recorded in May.",
        "notes.txt": "",
        "site/a.wav": "RIFF",
        "site/._a.txt": "\0",
        ".hidden/c.txt": "x",
        "recordings.csv": "recording,status,duration_s,detections,problem\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    annotations = read_annotations(tmp_path)
    assert len(table_files(tmp_path)) == 5
    assert annotations.mentioned == ("b.csv", "site/a.TXT", "site/quiet.txt")
    assert annotations.boxes["table"].tolist() == ["b.csv", "site/a.TXT"]
    assert (annotations.format, count(annotations, "not tables")) == ("audacity", 2)
    (tmp_path / "c.txt").write_text("1.0 2.0 wren")
    with pytest.raises(CallboxError, match=r"c\.txt"):
        read_annotations(tmp_path)


def test_no_tables_is_an_error(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(CallboxError, match="no "):
            read_annotations(path)


def test_importing_needs_no_torch():
    code = "import sys, callbox.annotations.reading; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


PIECES = [
    *',;\t\n\r"\\:-.#{}[] \0',
    "1",
    "0",
    "1e999",
    "nan",
    "é",
    "1,234",
    "end",
    "'=",
    "null",
    "\n\n",
    "Total",
]


@st.composite
def damaged(draw):
    raven = (
        RAVEN.replace("Annotation", "Begin File\tFile Offset (s)")
        + "1\tView 1\t11\t12\t5\t900\ta.wav\t1\n" * 2
    )
    marked = "start,end,review\n1,2,doubtful\n3,4,\n", "1\t2\towl (doubtful)\n"
    text = draw(st.sampled_from([TABLE, decimal_commas(TABLE), TRACK, JSON, raven, *marked]))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(PIECES)) + text[at + draw(st.integers(0, 8)) :]
    return text


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["annotations", "start", "end", "xc_nr", ""]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=500)
@given(damaged() | damaged().map(str.encode) | st.binary() | JSON_VALUES.map(json.dumps))
def test_any_input_gives_sound_boxes_or_a_clear_error(read, content):
    try:
        annotations = read(content, "fuzz.txt")
    except CallboxError as error:
        assert "fuzz.txt" in str(error)
    else:
        boxes = annotations.boxes
        assert ((boxes["start_s"] >= 0) & (boxes["start_s"] < boxes["end_s"])).all()
        no_band = boxes["low_hz"].isna() & boxes["high_hz"].isna()
        assert (no_band | ((boxes["low_hz"] >= 0) & (boxes["low_hz"] < boxes["high_hz"]))).all()
        assert set(boxes["recording"]) <= set(annotations.mentioned)


@settings(max_examples=300)
@given(damaged().filter(lambda text: '"' not in text))
def test_the_fast_parser_agrees_with_the_general_one(read, content):
    outcomes = []
    for threshold in (0, math.inf):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "_ARROW_BYTES", threshold)
            try:
                annotations = read(content)
                outcomes.append((annotations.boxes.to_csv(), annotations.mentioned, annotations.notes))
            except CallboxError as error:
                outcomes.append(re.findall(r"row \d+", str(error)))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(
    ("label", "encoding"), [("画眉", "utf-8"), ("Ñandú", "utf-8"), ("Ñandú", "cp1252"), ("ÅÄÖ", "cp1252")]
)
def test_a_tiny_table_with_an_unusual_label(read, label, encoding):
    assert read(f"1\t2\t{label}\n".encode(encoding)).boxes["label"].tolist() == [label]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_large_table(read, encoding):
    text = "Été 2024\n" + HEADER + (TABLE.removeprefix(HEADER) + "\n") * 2000
    boxes = read(text.replace("\n", "\r\n").encode(encoding), where={"High Freq (Hz)": ["4500"]}).boxes
    assert boxes.iloc[:, :6].to_numpy().tolist() == BOXES[:1] * 2000
    assert boxes["row"].tolist() == list(range(3, 6003, 3))
