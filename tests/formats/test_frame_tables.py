import numpy as np
import pytest

from aupt.errors import InputError
from aupt.facs import Estimate, Event
from aupt.formats.labels import read_labels
from aupt.formats.results.tables import frames_table, write_csv
from tests.formats.labelling import TIMES, graded, shown, write


@pytest.fixture
def read(tmp_path):
    return lambda text, n=6: read_labels(write(tmp_path / "a.csv", text), TIMES[:n])


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


@pytest.mark.parametrize(
    ("header", "when"),
    [
        ("frame,AU12", [range(6)]),
        ("Frame,12", [range(1, 7)]),
        ("frame_from_1,au 012", [range(1, 7)]),
        ("time_s,AU12_active", [TIMES[:6]]),
        ("frame,timestamp,AU12", [range(1, 7), TIMES[:6]]),
    ],
)
def test_frames_however_they_are_numbered(read, header, when):
    coding = read(table(header, *when, "011000"))
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == (".##...", "......")
    assert shown(coding, "AU4") == "??????"


def test_a_table_that_may_count_from_1_is_refused(read):
    with pytest.raises(InputError, match="frame_from_1"):
        read("frame,AU12\n1,0\n2,1")
    assert shown(read("frame_from_1,AU12\n1,0\n2,1"), "AU12") == ".#????"
    assert shown(read("frame,AU12\n0,\n1,0\n2,1"), "AU12") == "?.#???"


def test_levels_phases_and_unknown_cells(read):
    phases = ["neutral", "Onset", "apex high", "offset", "?", "0"]
    coding = read(table("frame,AU4,AU12,note", range(6), [0, 1, 5, 9, "", "b"], phases, "abcdef"))
    assert (shown(coding, "AU4"), graded(coding, "AU4")) == (".##??#", ".AE..B")
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == (".<=>?.", "..h...")


def test_a_score_per_frame_leaves_other_frames_unknown(read):
    coding = read("frame,FACS\n0,0\n3,6+12D\n4,12D")
    assert (shown(coding, "AU6"), graded(coding, "AU12")) == (".??#.?", "...DD.")
    assert shown(coding, "AU4") == ".??..?"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("frame,AU12\n0,0.42", "row 2: AU12 is '0.42'"),
        ("frame,AU12\n0,-1", "row 2: AU12 is '-1'"),
        ("frame,AU12\n0,0\n0,1", "row 3: this is the same frame as in row 2"),
        ("frame,AU12\n0,0\n6,1", "row 3: frame 6 is outside"),
        ("frame,AU12\n0,0\n,1", "row 3: frame must be given"),
        ("frame,AU12,12\n0,0,1", "are both AU12"),
        ("frame,AU12\n0,\n2,1", "write 0 where"),
        ("frame,time_s,AU12\n0,0,0\n1,0.2,1", "row 3: .* clear one of the two"),
        ("frame,AU12_active,AU12_phase\n0,0,apex", "row 2: .* disagree"),
        (table("frame,AU12", range(99), "0" * 99), r"and 90 more rows"),
    ],
)
def test_what_is_wrong_is_named(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_predicted_frames_are_labels(tmp_path):
    tracked = np.arange(12) != 10
    score, levels = np.where(tracked, 0.5, np.nan), np.eye(3)[np.ones(12, int)]
    estimates = {"AU12": Estimate(score, (Event(2, 7, (4, 5)),), score, levels)}
    write_csv(frames_table(0, TIMES, tracked, np.ones((12, 6)), estimates), tmp_path / "a.csv")
    coding = read_labels(tmp_path / "a.csv", TIMES)
    assert (shown(coding, "AU12"), graded(coding, "AU12")) == ("..<<==>>..?.", "..mmmmmm....")


@pytest.mark.parametrize("heading", ["AU1+2", "1+2", "AU1+2_active"])
def test_a_combinations_column_is_not_the_au_with_its_digits(read, heading):
    coding = read(table(f"frame,{heading},AU12", range(6), "110000", "000011"))
    assert shown(coding, "AU12") == "....##"
