import csv
import datetime

import numpy as np
import pytest

from aupt.errors import InputError
from aupt.facs import Estimate, Event, Level, find_events
from aupt.formats.labels import read_labels
from aupt.formats.labels.facs_string import UNSCORABLE, FacsCode, parse_facs
from aupt.formats.results.tables import events_table, write_csv
from tests.formats.labelling import TIMES, graded, shown, write, write_xlsx

FRAMES = "au,start_frame,apex_start_frame,apex_end_frame,end_frame,level,status\n"
SECONDS = "au,start_s,apex_start_s,apex_end_s,end_s,level\n"


@pytest.fixture
def read(tmp_path):
    return lambda text, **choice: read_labels(write(tmp_path / "a.csv", text), TIMES, **choice)


@pytest.mark.parametrize(
    "text",
    [
        FRAMES + "AU12,2,4,5,7,C,",
        FRAMES + "12,2.0,4.0,5.0,7.0,3,",
        FRAMES + "12C,2,4,5,7",
        SECONDS + "au 12,0.08,0.16 s,0.2s,0.28,c",
        SECONDS + "AU012,00:00:00.080,00:00:00.160,0:00.2,00:00:00.280,C",
        "\ufeff" + SECONDS.replace(",", ";") + "12;0,08;0,16;0,2;0,28;C\r\n;;;;;\r\n",
        "Smiles, take 2\n\n" + FRAMES.upper().replace(",", "\t") + "\n 12 \t2\t4\t5\t7\tC\t\n",
        "Action Unit,Start (s),Apex start (s),Apex end (s),End (s),Level\r12,.09,.15,.21,.27,C\r",
    ],
)
def test_one_event_however_it_is_written(read, text):
    coding = read(text)
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == ("..<<==>>....", "....CC......")
    assert shown(coding, "AU4") == "." * 12


def test_a_spreadsheet_with_times_and_numbers_as_such(tmp_path):
    start, end = datetime.time(microsecond=80_000), datetime.timedelta(seconds=0.28)
    rows = [["Title"], [], ["AU", "start_s", "end_s", "level"], [12, start, end, "low"]]
    coding = read_labels(write_xlsx(tmp_path / "a.xlsx", rows), TIMES)
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == ("..######....", "..llllll....")


def test_onset_apex_and_offset_as_single_frames(read):
    assert shown(read("AU,Onset Frame,Apex Frame,Offset Frame\n4,1,3,4"), "AU4") == ".<<=>......."


def test_unknown_stretches(read):
    coding = read(FRAMES + "12,0,,,5,,\n12,4,,,7,,Unknown\n,10,,,11,,unknown")
    assert (shown(coding, "AU12"), shown(coding, "AU4")) == ("####????..??", "..........??")


def test_events_in_seconds_may_touch(read):
    coding = read(SECONDS + "12,0,.08,.08,.2\n12,.2,.28,.28,.32")
    assert shown(coding, "AU12") == "<<=>><<=>..."


def test_a_score_gives_each_of_its_aus(read):
    coding = read("facs,start_frame,end_frame\n1+2+L12C,1,3\n0,4,5\n73,6,6")
    assert coding.aus == {"AU1", "AU2", "AU12L"}
    assert shown(coding, "AU1+2") == shown(coding, "AU12") == ".###..?....."
    assert (graded(coding, "AU12"), shown(coding, "AU12R")) == (".CCC........", "......?.....")


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("5d + r12", [FacsCode("AU5", Level.D), FacsCode("AU12R")]),
        ("AU46L+U14A+AD50", [FacsCode("AU46L"), FacsCode("AU14", Level.A), FacsCode("AU50")]),
        ("28B", [FacsCode("AU28", Level.B)]),
        ("B28", [FacsCode("AU28B")]),
        ("AU28B", [FacsCode("AU28B")]),
        ("AU12B", [FacsCode("AU12", Level.B)]),
        ("?", [UNSCORABLE]),
    ],
)
def test_facs_strings(text, codes):
    assert parse_facs(text) == codes


@pytest.mark.parametrize("text", ["", "1+", "1 2", "1,2", "12F", "L12R", "smile", "4 or 7", "1\n2"])
def test_what_is_no_facs_string(text):
    with pytest.raises(ValueError, match="not an Action Unit"):
        parse_facs(text)


def test_every_problem_is_named_with_its_row(read):
    rows = ["12,0,,,9", "12,2,,,3", "12,5,,,6", "4,5,3,4,6", "4,8,,,12", "x,1,,,2", "2,1,2,,3"]
    with pytest.raises(InputError) as error:
        read(FRAMES + "\n".join([*rows, "5,1,,,2,F", "6B,1,,,2,C", "7,1,,,2,,done", "9,1"]))
    found = {int(p.split("row ")[1].split(":")[0]): p for p in error.value.args}
    expected = ["overlaps that of row 2", "overlaps that of row 2", "out of order", "past the"]
    expected += ["not an Action Unit", "or neither", "not a level", "disagree", "status", "its end"]
    assert sorted(found) == list(range(3, 13))
    for row, words in enumerate(expected, 3):
        assert words in found[row]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("au,start_frame,end_frame,start_s,end_s\n12,1,5,0.2,0.2", "clear one of the two"),
        ("au,start,end\n12,1,5", "no header row with au, start_frame"),
        ("au,start_frame,apex,end_frame\n12,1,3,5", "has no unit"),
        ("au;start_frame;end_frame\n12;1;1.005", "thousands"),
        ("au,start_s,end_s\n12,0,08,0,28", "more cells"),
        ("au,start_s,end_s,END S\n12,0,0.2,0.3", "more than one column"),
        ("", "no header row"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_faces_and_videos_are_chosen(read):
    text = "video,face,au,start_frame,end_frame\n'-a,0,12,0,1\n'-a,1,12,1,2\nday\\B.mp4,0,12,5,5"
    assert shown(read(text, video="-a", face="left"), "AU12") == "##.........."
    assert shown(read(text, video="-a", face=1), "AU12") == ".##........."
    assert read(text, video="-a", face="right") == read(text, video="-a", face=1)
    assert shown(read(text, video="day/b"), "AU12") == ".....#......"
    assert read(text, video="day/b", face=1).segments == read(text, video="b").segments == ()
    with pytest.raises(InputError, match="faces 0 and 1; say which"):
        read(text, video="-a")
    with pytest.raises(InputError, match="2 videos; say which"):
        read(text)


def test_predicted_events_are_labels_also_after_a_spreadsheet(tmp_path):
    time_s, events = np.arange(3000) / 29.97, (Event(3, 9, (5, 5)), Event(10, 2999, (10, 1200)))
    estimate = Estimate(np.ones(3000), events, np.ones(3000), np.eye(3)[np.full(3000, 2)])
    table = events_table(0, time_s, dict.fromkeys(("AU1", "AU1+2", "AU28B"), estimate))
    write_csv(table, tmp_path / "plain.csv")
    table.to_csv(tmp_path / "de.csv", sep=";", decimal=",", encoding="utf-8-sig", index=False)
    table.to_csv(tmp_path / "short.csv", float_format="%.2f", quoting=csv.QUOTE_ALL, index=False)
    table.to_excel(tmp_path / "book.xlsx", index=False)
    for path in tmp_path.iterdir():
        coding = read_labels(path, time_s)
        for au in ("AU1", "AU1+2", "AU28B"):
            assert tuple(find_events(coding.phases(au))) == events
            assert coding.levels(au)[5] == Level.HIGH


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    (tmp_path / "latin.csv").write_bytes("José".encode("cp1252"))
    write(tmp_path / "text.xlsx", FRAMES)
    write(tmp_path / "large.csv", FRAMES * 3)
    monkeypatch.setattr("aupt.formats.files.MAX_BYTES", 2 * len(FRAMES))
    causes = {"latin.csv": "UTF-8", "text.xlsx": "readable", "no.csv": "no such"}
    for name, words in (causes | {"large.csv": "larger than"}).items():
        with pytest.raises(InputError, match=f"{name}: .*{words}"):
            read_labels(tmp_path / name, TIMES)


def test_missing_values_as_r_writes_them(read):
    header = "au,start_frame,apex_start_frame,apex_end_frame,end_frame,start_s,level,status"
    assert shown(read(f"{header}\nAU12,1,NA,NA,3,NaN,NA,NA"), "AU12") == ".###........"
