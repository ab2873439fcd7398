"""Reviewed marks, and AUs that a coder adds to the model's."""

import shutil

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.errors import InputError
from aupt.facs import Estimate, Event, true_runs
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.reviewed import write_reviewed
from tests.study.cases import drop_event, summary_of, write_paper_case, write_result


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


def test_the_summary_has_the_reviewed_share_of_the_tracked_time(study):
    mark(study, "0,AU12,11,19.5", "0,AU45,,")
    assert aupt.summarize(study)["reviewed_share"].tolist() == [round(3.5 / 15, 4), 1]


def test_an_added_au_has_a_rate_only_where_it_was_looked_for(study, aupt_cli):
    write_paper_case(study / "p2")
    add_rows(study, "0,AU17,20,22,25,29")
    assert "AU17 is not among the predicted AUs" in aupt_cli("summarize", study).err
    summary = summary_of(study, "video", "au")
    assert summary.loc[("p1", "AU17"), ["events", "mean_duration_s"]].tolist() == [1, 1]
    assert summary.loc[("p1", "AU17"), ["events_per_min", "active_share"]].isna().all()
    assert summary.loc[("p2", "AU17"), "duration_s":"tracked_s"].tolist() == [20, 0]
    assert summary.loc[("p2", "AU17"), "events":].isna().all()
    added = pd.read_csv(study / "events.csv").query("au == 'AU17'")
    assert added[["score", "peak_intensity"]].isna().to_numpy().tolist() == [[True, True]]

    mark(study, "0,AU17,0,10")
    mark(study, "0,AU17,,", name="p2")
    rows = aupt.summarize(study).query("au == 'AU17'")
    assert rows[["events_per_min", "active_share"]].to_numpy().tolist() == [[6, 0.1], [0, 0]]


def test_an_au_is_added_by_a_new_tier_in_elan(study):
    add_rows(study, "0,AU17,20,22,25,29")
    read_corrected(study / "p1").write_elan(elan := study / "p1.eaf", None)
    elan.write_text(elan.read_text().replace('TIER_ID="AU17"', 'TIER_ID="AU 24"'))
    face = read_corrected(study / "p1").faces[0]
    assert (face.added, face.estimates["AU24"].events) == (("AU24",), (Event(20, 29, (22, 25)),))


def test_marks_saved_as_a_workbook_are_not_overlooked(study):
    marks = pd.DataFrame([[0, "AU12", 0, 5]], columns=["face", "au", "start_s", "end_s"])
    marks.to_excel(study / "p1.reviewed.xlsx", index=False)
    with pytest.raises(InputError, match=r"p1\.reviewed\.xlsx: its marks differ"):
        read_corrected(study / "p1")


def test_compare_counts_what_was_reviewed(tmp_path, aupt_cli):
    write_paper_case((model := tmp_path / "model") / "p1")
    coder = shutil.copytree(model, tmp_path / "coder")
    assert "Nothing is marked as reviewed" in aupt_cli("compare", model, coder).err

    drop_event(coder / "p1.events.csv", "AU12", 1)
    mark(coder, "0,AU12,0,4.5")
    smile, blink = (row for _, row in aupt.compare(model, coder).iterrows())
    assert smile[["frames", "reviewed_share_a", "reviewed_share_b"]].tolist() == [45, 0, 0.3]
    assert smile[["f1", "events_a", "events_b"]].tolist() == [0.5, 2, 1]
    assert blink["frames"] == 0
    assert aupt.compare(model, coder, unreviewed=True)["frames"].tolist() == [150, 150]
    run = aupt_cli("compare", coder, shutil.copytree(coder, tmp_path / "second"))
    assert "copied with its marks" in run.err
    assert "reviewed.csv" not in run.err


def test_two_coders_are_compared_on_an_au_that_both_added(tmp_path):
    for name, row, end_s in (("a", "0,17,20,,,29", 10), ("b", "0,17,25,,,34", 6)):
        write_paper_case(tmp_path / name / "p1")
        add_rows(tmp_path / name, row)
        mark(tmp_path / name, f"0,17,0,{end_s}")
    row = aupt.compare(tmp_path / "a", tmp_path / "b").set_index("au").loc["AU17"]
    assert row[["frames", "f1"]].tolist() == [60, 0.5]
