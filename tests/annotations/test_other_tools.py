"""Tables as spreadsheets, Raven, xeno-canto and detectors write them."""

import csv
import io
import json
import math
from types import SimpleNamespace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callbox.annotations.locating import read_located
from callbox.annotations.reading import read_annotations
from callbox.annotations.writing import format_annotations
from callbox.core.errors import CallboxError

TIMES = ["recording", "start_s", "end_s"]
RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)"
SOUNDS = {
    name: SimpleNamespace(rate_hz=48000, duration_s=length_s)
    for name, length_s in {"x.wav": 60, "y.wav": 30, "z.wav": 60}.items()
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.txt", **options):
        (tmp_path / name).write_text(text.replace("|", "\t"))
        return read_annotations(tmp_path / name, **options)

    return read


def raven(header, *rows):
    return "\n".join([f"{RAVEN}|{header}", *(f"{k}|Spectrogram 1|1|{row}" for k, row in enumerate(rows, 1))])


def values(annotations, columns=TIMES):
    return annotations.boxes[columns].to_numpy().tolist()


def written(annotations, format="raven"):
    text = format_annotations(annotations.boxes, format)
    return list(csv.DictReader(io.StringIO(text), delimiter="\t" if format == "raven" else ","))


def save_book(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 10**7), st.text("ab ,;\"é'", max_size=4)), min_size=1, max_size=4))
def test_a_workbook_gives_the_boxes_of_its_cells(tmp_path_factory, rows):
    boxes = [[7, start / 1000, (start + 1234) / 1000, f"a{label}a"] for start, label in rows]
    path = tmp_path_factory.mktemp("book") / "b.xlsx"
    save_book(path, About=[["Marsh", 2024]], Boxes=[[], ["Title"], ["file", "start", "end", "label"], *boxes])
    annotations = read_annotations(path)
    assert values(annotations, [*TIMES, "label"]) == [["7", *box[1:]] for box in boxes]
    assert annotations.boxes["row"].iloc[0] == 4 and "About" in annotations.notes[0]


def test_sheets_are_named_after_recordings_and_none_is_lost(tmp_path):
    save_book(tmp_path / "all.xlsx", x=[["start", "end"], [1, 2]], y=[[3.5, 4, "owl"]])
    (tmp_path / "~$all.xlsx").write_bytes(b"\0lock")
    assert values(read_located(tmp_path, {"x.wav": 9, "y.wav": 9})) == [["x.wav", 1, 2], ["y.wav", 3.5, 4]]
    save_book(tmp_path / "all.xlsx", x=[["start", "end"], [1, 2]], y=[["von", "bis"], [3, 4]])
    with pytest.raises(CallboxError, match=r"all\.xlsx/y"):
        read_annotations(tmp_path)
    (tmp_path / "all.xlsx").write_bytes((tmp_path / "all.xlsx").read_bytes()[:900])
    with pytest.raises(CallboxError, match=r"all\.xlsx: a workbook that is damaged"):
        read_annotations(tmp_path)


def test_files_that_cannot_be_read_are_named(tmp_path):
    for name in ("x.txt", "y.TextGrid", "README.md", "x.png"):
        (tmp_path / name).touch()
    annotations = read_annotations(tmp_path)
    assert annotations.unread == ("y.TextGrid",) and "y.TextGrid" in annotations.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "path,filename,start,end,label,species\n,x.wav,1,2,,owl",
        "file,start,end,duration,class\nx.wav,1,,1,owl",
        "input,start (ms),start,end,label\nx.wav,,1,2,owl",
        raven("Begin File|File Offset (s)|Annotation|Species", "1|2|x.wav|||owl"),
    ],
)
def test_an_empty_column_hides_no_filled_one(read, text):
    assert values(read(text, where={"label": ["owl"]}), [*TIMES, "label"]) == [["x.wav", 1, 2, "owl"]]


@pytest.mark.parametrize(
    "column", ["Quelle\nx.wav\ny.wav", "clip_id\n1\n2", "n\n20240501_040000\n20240502_040000"]
)
def test_a_column_that_may_name_recordings_must_be_settled(read, column):
    header, first, second = column.split("\n")
    text = f"start,end,{header}\n1,2,{first}\n1,2,{second}"
    with pytest.raises(CallboxError, match=f"recording={header}"):
        read(text)
    assert read(text, columns={"recording": header}).mentioned == (first, second)
    assert read(text, columns={"recording": ""}).mentioned == ("t.txt",)


@pytest.mark.parametrize("key", ["label", "label!"])
def test_a_table_without_labels_is_not_filtered_in_silence(tmp_path, key):
    (tmp_path / "x.csv").write_text("start,end,label\n1,2,owl")
    (tmp_path / "y.csv").write_text("start,end,Vogel\n1,2,owl")
    with pytest.raises(CallboxError, match=r"y\.csv: .*no labels.*Vogel"):
        read_annotations(tmp_path, where={key: ["owl"]})


@pytest.mark.parametrize("label", ["Tawny Owl|0.75", "Tawny Owl;0.75", "Tawny Owl (0.75)"])
def test_detectors_label_tracks(read, label):
    assert values(read(f"1.0|2.0|{label}\n"), ["label", "confidence"]) == [["Tawny Owl", 0.75]]


def test_columns_by_number(read):
    annotations = read("owl;1,5;0,5\nowl;3;1\n", columns={"start_s": "2", "duration_s": "3"})
    assert values(annotations, ["start_s", "end_s", "column 1", "row"]) == [
        [1.5, 2, "owl", 1],
        [3, 4, "owl", 2],
    ]


def test_a_low_edge_alone_is_kept(read):
    assert values(read("1|2|a\n\\|2000|-1\n"), ["low_hz", "high_hz"]) == [[2000, 16000]]


@pytest.mark.parametrize("format", ["raven", "csv"])
def test_own_columns_and_channels_travel(read, format):
    own = {
        "Species": "owl",
        "Individual": "007",
        "Gain": "-3.50",
        "Confidence": "sure",
        "Notes": "=far, faint",
    }
    annotations = read(raven("|".join(own), "1|2|" + "|".join(own.values())).replace("|1|1|", "|2|1|"))
    (row,) = written(annotations, format)
    assert {name: row[name] for name in own} == own | {"Notes": "'=far, faint"}
    back = read(format_annotations(annotations.boxes, format), "back.txt")
    assert values(back, [*own, "channel", "label"]) == [[*own.values(), 2, "owl"]]
    assert "Begin Path" not in row and "Begin File" not in row


def test_an_own_column_never_takes_the_place_of_ours(read):
    annotations = read("start,von,bis\n04:00,1,2", columns={"start_s": "von", "end_s": "bis"})
    back = read(format_annotations(annotations.boxes, "raven"))
    assert values(back, ["start_s", "source_start"]) == [[1, "04:00"]]


def test_an_unused_file_offset_moves_nothing_when_read_back(read):
    annotations = read(raven("File Offset (s)", "11|12|1"))
    assert values(read(format_annotations(annotations.boxes, "csv"))) == [["t.txt", 11, 12]]


@pytest.mark.parametrize(
    ("header", "first", "second", "sounds"),
    [
        ("Begin File|File Offset (s)", "x.wav|1", "z.wav|2.5", None),
        ("Begin File|Beg File Samp (samples)", "x.wav|48001", "z.wav|120001", None),
        ("Begin File|Beg File Samp (samples)", "x.wav|48001", "z.wav|120001", SOUNDS),
        ("Begin File", "x.wav", "z.wav", SOUNDS | {"z.wav": SOUNDS["y.wav"]}),
    ],
)
def test_a_sequence_is_read_and_written_in_its_own_times(read, header, first, second, sounds):
    annotations = read(raven(header, f"1|2|{first}", f"92.5|93|{second}"), sounds=sounds)
    assert values(annotations) == [["x.wav", 1, 2], ["z.wav", 2.5, 3]]
    row = written(annotations)[1]
    assert [row[name] for name in ("Begin Time (s)", "File Offset (s)")] == ["92.5", "2.5"]


@pytest.mark.parametrize(
    ("text", "sounds"),
    [
        (raven("Begin File", "1|2|x.wav", "92.5|93|z.wav"), None),
        (raven("Begin File", "1|2|x.wav", "92.5|93|z.wav"), SOUNDS),  # with y.wav between them or without
        (raven("Begin File|Beg File Samp (samples)", "92.5|93|z.wav|120001"), None),
        (raven("Begin File|File Offset (s)", "1|2|x.wav|1", "50|51|x.wav|3"), None),
    ],
)
def test_a_sequence_that_cannot_be_placed_is_refused(read, text, sounds):
    with pytest.raises(CallboxError, match="File Offset"):
        read(text, sounds=sounds)


@pytest.mark.parametrize(
    ("rows", "want"),
    [
        (["1.3|2|x.wav|1"], [1.3, 2]),
        (["0.7|2|x.wav|1"], [0.7, 2]),
        (["5.5|6|x.wav|5", "1|2|x.wav|1"], [5.5, 6]),
        (["61.3|62|y.wav|1", "63|64|y.wav|3", "65|66|y.wav|5"], [1.3, 2]),
    ],
)
def test_an_edited_begin_time_moves_the_start_alone(read, rows, want):
    assert values(read(raven("Begin File|File Offset (s)", *rows)))[0][1:] == want


def test_a_selection_across_two_files_is_split(read):
    header, across = "Begin File|End File|File Offset (s)", "59|61.5|x.wav|y.wav|59"
    want = [["x.wav", 59, 60], ["y.wav", 0, 1.5]]
    assert values(read(raven(header, across), sounds=SOUNDS)) == want
    assert values(read(raven(header, across, "65|66|y.wav|y.wav|5")))[:2] == want


def test_xc_nr_is_the_key_and_survives_writing(read, tmp_path):
    row = {
        "sound_file": "rec.wav",
        "start_time": 1,
        "end_time": 2,
        "scientific_name": "Strix",
        "sound_type": "song",
    }
    reply = [
        {
            "id": "11",
            "sono": {},
            "annotation-set": {"annotations": [row, row | {"scientific_name": "abiotic"}]},
        },
        {"id": "12", "annotation-set": {"annotations": [row | {"xc_nr": 12}]}},
        {"id": "13"},
    ]
    read(json.dumps({"recordings": reply}), "t.json")
    annotations = read_located(tmp_path, dict.fromkeys(["XC11 - Owl.mp3", "XC12.mp3", "rec.wav"], math.inf))
    assert annotations.boxes["recording"].tolist() == ["XC11 - Owl.mp3", "XC12.mp3"]
    by_csv = read(format_annotations(annotations.boxes, "csv"), "t.csv")
    back = json.loads(format_annotations(by_csv.boxes, "json"))["annotations"]
    assert [[one[key] for key in ("xc_nr", "sound_file", "sound_type")] for one in back] == [
        ["11", "rec.wav", "song"],
        ["12", "rec.wav", "song"],
    ]
    with pytest.raises(CallboxError, match="another xc_nr"):
        read_located(tmp_path / "t.json", {"rec.wav": 9})
