"""Reviewed marks, and AUs that a coder adds to the model's."""

import numpy as np
import pytest

from aupt.errors import InputError
from aupt.facs import Estimate, Event, true_runs
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.reviewed import write_reviewed
from tests.study.cases import write_paper_case, write_result


@pytest.fixture
def study(tmp_path):
    write_paper_case(tmp_path / "p1")
    return tmp_path


def mark(folder, *rows, name="p1"):
    (folder / f"{name}.reviewed.csv").write_text("\n".join(["face,au,start_s,end_s", *rows]))


def add_rows(folder, *rows):
    with (folder / "p1.events.csv").open("a") as file:
        file.write("\n".join(rows) + "\n")


def reviewed_runs(folder):
    return {au: true_runs(m) for au, m in read_corrected(folder / "p1").faces[0].reviewed.items()}


@pytest.mark.parametrize(
    ("rows", "smile", "blink"),
    [
        ([], [], []),
        (["0,AU12,,"], [(0, 199)], []),
        ([",12,,3", ",au12,2.5,4", "0,12,0:18,"], [(0, 39), (180, 199)], []),
        (["0,All,,"], [(0, 199)], [(0, 199)]),
        ([",,1,20.9"], [(10, 199)], [(10, 199)]),
    ],
)
def test_marks_written_by_hand(study, rows, smile, blink):
    mark(study, *rows)
    assert reviewed_runs(study) == {"AU12": smile, "AU45": blink}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,AU12,,", "face must be 0"),
        ("0,smile,,", "'smile' is not an Action Unit"),
        ("0,,,", "au is empty"),
        ("0,12,3,2", "end_s must be after"),
        ("0,12,0,1:30:00", "end_s 5400 is past"),
        ("0,12,25,", "start_s 25 is past"),
    ],
)
def test_a_wrong_mark_names_its_row(study, row, cause):
    mark(study, row)
    with pytest.raises(InputError, match=f"p1.reviewed.csv, row 2: {cause}"):
        read_corrected(study / "p1")


def test_marks_survive_their_file_to_the_frame(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "p1.reviewed.csv"
    time_s = np.append(0, rng.uniform(0.004, 0.08, 299).cumsum())
    write_result(tmp_path / "p1", time_s, [{"AU12": Estimate(np.ones(300), (), np.ones(300))}] * 2)
    marks = {key: rng.random(300) < 0.5 for key in [(0, "AU12"), (1, "AU12"), (1, "AU17")]}
    write_reviewed(path, time_s, marks)
    faces = read_corrected(tmp_path / "p1").faces
    read = {(n, au): mask for n, face in faces.items() for au, mask in face.reviewed.items()}
    np.testing.assert_equal(read, marks)
    write_reviewed(path, time_s, {(0, "AU12"): np.zeros(300, bool)})
    assert not path.exists()


def test_an_added_au_is_coded_where_it_is_reviewed_and_in_its_events(study):
    add_rows(study, "0,AU17,20,22,25,29", "0,17,100,,,109")
    mark(study, "0,AU17,0,5", "0,AU9,10,")
    face = read_corrected(study / "p1").faces[0]
    assert face.added == ("AU9", "AU17")
    assert face.estimates["AU17"].events == (Event(20, 29, (22, 25)), Event(100, 109))
    assert true_runs(face.estimates["AU17"].observed) == [(0, 49), (99, 110)]
    assert true_runs(face.estimates["AU9"].observed) == [(100, 139), (190, 199)]
