import math

import pytest

from callbox.annotations.locating import align, locate, read_located
from callbox.annotations.reading import read_annotations
from callbox.core.errors import CallboxError

TRACK = "1.0\t2.0\twren\n"


def naming(*names):
    return "file,start,end\n" + "".join(f"{name},1,2\n" for name in names)


def folder(path, tables):
    for name, text in tables.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text.encode())
    return path


def located(path, tables, recordings):
    return read_located(folder(path, tables), dict.fromkeys(recordings, math.inf))


@pytest.mark.parametrize(
    ("table", "text", "recordings"),
    [
        ("a.txt", TRACK, ["site/a.FLAC", "b.wav"]),
        ("a.Table.1.selections.txt", TRACK, ["a.wav"]),
        ("a.BirdNET.selection.table.txt", TRACK, ["a.wav"]),
        ("a.wav.txt", TRACK, ["a.wav", "a.flac"]),
        ("a.1.txt", TRACK, ["a.1.wav", "a.wav"]),
        ("a_labels.txt", TRACK, ["a_labels.wav", "a.wav"]),
        ("a.txt", TRACK, ["a.wav", "A.wav", "site/a.wav"]),
        ("labels/a.txt", TRACK, ["audio/a.wav"]),
        ("s1/labels/a.txt", TRACK, ["s1/audio/a.wav", "s2/audio/a.wav"]),
        ("XC12.txt", TRACK, ["XC12 - Wren.mp3", "XC123 - Wren.mp3"]),
        ("t.csv", naming("A.WAV"), ["a.flac"]),
        ("t.csv", naming("fore\u0302t.wav"), ["forêt.wav"]),
        ("t.csv", naming(r"D:\s2\s1\a.wav"), ["s1/a.wav", "s2/a.wav"]),
        ("t.csv", naming("/old/disk/a.wav"), ["s1/a.wav"]),
        ("t.csv", naming("s1/may/a.wav"), ["a.wav"]),
        ("s2/t.csv", naming("a.wav"), ["s2/a.wav", "s1/a.wav", "a.wav"]),
        ("s/a.csv", naming("s/a.wav"), ["s/a.wav", "s/s/a.wav"]),
        ("t.csv", "folder,in file,offset,duration\n./s2/,a.wav,1,1", ["s2/a.wav", "s1/a.wav"]),
        ("t.json", '[{"xc_nr": 12, "sound_file": "x.wav", "start": 1, "end": 2}]', ["wren_XC12.flac"]),
    ],
)
def test_a_table_finds_its_recording(tmp_path, table, text, recordings):
    annotations = located(tmp_path, {table: text}, recordings)
    assert annotations.boxes["recording"].tolist() == list(annotations.mentioned) == recordings[:1]


@pytest.mark.parametrize(
    ("tables", "recordings", "message"),
    [
        ({"a.txt": TRACK}, ["s1/a.wav", "s2/a.wav"], "any of 2"),
        ({"a.txt": TRACK}, ["a.wav", "a.flac"], "any of 2"),
        ({"a.1.txt": TRACK}, ["a.wav"], "no recording"),
        ({"quiet.txt": ""}, ["a.wav"], "no recording"),
        ({"XC1_part1.txt": TRACK}, ["XC1_part2.wav"], "no recording"),
        ({"s2/a.txt": TRACK}, ["s1/a.wav", "s2/b.wav"], "another folder"),
        ({"t.csv": naming("2020/s1/a.wav")}, ["2021/s1/a.wav"], "another folder"),
        ({"s1/a.txt": TRACK, "s2/a.txt": TRACK}, ["s1/a.wav"], "s2/a.txt: .*different folders"),
        ({"s1/t.csv": naming("a.wav"), "s2/t.csv": naming("a.wav")}, ["s1/a.wav"], "s2/t.csv, row 2"),
        ({"t.csv": naming("s1/a.wav", "s2/a.wav")}, ["a.wav"], "different folders"),
    ],
)
def test_recordings_never_mix(tmp_path, tables, recordings, message):
    with pytest.raises(CallboxError, match=message):
        located(tmp_path, tables, recordings)


def test_one_name_in_the_tables_of_two_folders(tmp_path):
    annotations = read_annotations(
        folder(tmp_path, {"s1/t.csv": naming("a.wav"), "s2/t.csv": naming("a.wav")})
    )
    assert annotations.mentioned == ("s1/a.wav", "s2/a.wav")
    assert locate(annotations, {"s1/a.flac": 9, "s2/a.flac": 9}).mentioned == ("s1/a.flac", "s2/a.flac")
    assert locate(annotations, {"a.flac": 9}).mentioned == ("a.flac",)


def test_a_single_table_goes_by_the_folder_that_it_is_in(tmp_path):
    path = folder(tmp_path, {"s2/a.txt": TRACK}) / "s2/a.txt"
    assert read_located(path, {"s1/a.wav": 9, "s2/a.wav": 9}).mentioned == ("s2/a.wav",)


def test_many_recordings_of_one_name(tmp_path):
    recordings = [f"site{i}/a.wav" for i in range(10_000)]
    annotations = located(tmp_path, {"t.csv": naming(*recordings)}, recordings)
    assert annotations.boxes["recording"].tolist() == recordings


def test_empty_tables_are_silence_for_their_own_recording_only(tmp_path):
    tables = {"a.txt": "", "b.csv": naming(), "detections.csv": naming()}
    annotations = located(tmp_path, tables, ["a.wav", "b.wav", "c.wav"])
    assert annotations.boxes.empty
    assert annotations.mentioned == ("a.wav", "b.wav")


def test_rounding_past_the_end_is_trimmed_and_counted(tmp_path):
    annotations = read_located(folder(tmp_path, {"a.txt": "4.0\t4.4\ta\n4.3\t4.4\tb\n"}), {"a.wav": 4.3})
    assert annotations.boxes["end_s"].tolist() == [4.3]
    assert [note[:13] for note in annotations.notes[-2:]] == ["Boxes trimmed", "Boxes left ou"]


def test_problems_of_reading_and_locating_come_together(tmp_path):
    tables = {"t.csv": "file,start,end\na.wav,3,2\nb.wav,1,2\na.wav,1,9\n", "u.json": "{"}
    with pytest.raises(
        CallboxError, match=r"(?s)row 2: .*before.*row 3: .*no recording.*row 4: .*past.*u\.json"
    ):
        read_located(folder(tmp_path, tables), {"a.wav": 5})


def test_align_names_shared_recordings_alike(tmp_path):
    found = read_annotations(
        folder(tmp_path / "found", {"t.csv": naming("s1/a.flac", "s1/b.flac", "c.flac")})
    )
    given = read_annotations(folder(tmp_path / "given", {"s1/a.txt": TRACK, "s2/a.txt": TRACK, "b.txt": ""}))
    for a, b in (align(found, given), align(given, found)[::-1]):
        assert a.mentioned == found.mentioned
        assert b.mentioned == ("s1/a.flac", "s1/b.flac", "s2/a.txt")
        assert b.boxes["recording"].tolist() == ["s1/a.flac", "s2/a.txt"]


def test_align_refuses_to_guess(tmp_path):
    found = read_annotations(folder(tmp_path / "found", {"t.csv": naming("s1/a.flac", "s2/a.flac")}))
    with pytest.raises(CallboxError, match="any of 2"):
        align(found, read_annotations(folder(tmp_path / "given", {"a.txt": TRACK})))
