import datetime
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest

import aupt
from aupt.facs import Estimate, Event, find_events
from aupt.formats.labels import read_labels
from aupt.formats.results.corrections import read_corrected
from aupt.study.summary import summarise
from tests.study.cases import drop_event, edit_elan, summary_of, write_paper_case, write_result


@pytest.fixture
def study(tmp_path):
    write_paper_case(tmp_path / "p1")
    read_corrected(tmp_path / "p1").write_elan(tmp_path / "p1.eaf", tmp_path / "a b" / "p1.mp4")
    return tmp_path


def test_summary_is_the_one_worked_out_on_paper(study, aupt_cli):
    assert aupt_cli("summarize", study).status == 0
    summary = summary_of(study).drop(columns=["video", "face", "unchecked"])
    assert summary.loc["AU12"].to_dict() == pytest.approx(
        {
            "duration_s": 20,
            "tracked_s": 15,
            "tracked_share": 0.75,
            "events": 4,
            "truncated_events": 2,
            "events_per_min": 16,
            "active_share": (1 + 2 + 1.4 + 1) / 15,
            "mean_onset_s": (0.5 + 0.2) / 2,
            "mean_apex_s": (1 + 0.4) / 2,
            "mean_offset_s": (0.5 + 0.8) / 2,
            "mean_duration_s": (2 + 1.4) / 2,
            "mean_peak_intensity": (0.9 + 0.5 + 0.8 + 0.2) / 4,
            "mean_onset_speed_per_s": ((0.25 - 0.05) / 0.6 + (0.4 - 0.05) / 0.3) / 2,
            "mean_abs_asymmetry": np.nan,
            "reviewed_share": 0,
        },
        abs=1e-4,
        nan_ok=True,
    )
    assert summary.loc["AU45", "events":"active_share"].tolist() == [0, 0, 0, 0]
    assert summary.loc["AU45", "mean_onset_s":"mean_abs_asymmetry"].isna().all()
    own, combined = (pd.read_csv(study / name) for name in ("p1.events.csv", "events.csv"))
    pd.testing.assert_frame_equal(combined.drop(columns="video"), own)


@pytest.mark.parametrize("fps", [10, 25, 120])
def test_the_onset_speed_is_the_slope_at_any_frame_rate_and_resting_level(fps):
    time_s = np.arange(4 * fps) / fps
    intensity = np.interp(time_s, [1, 1.2, 2, 2.2, 2.4, 3], [0.1, 0.5, 0.5, 0.9, 0.5, 0.1])
    smile = Event(fps + 1, 3 * fps - 1, (round(1.2 * fps), round(2.4 * fps)))
    estimate = Estimate(intensity, (smile,), intensity)
    (summary,) = summarise(time_s, estimate, time_s < 0, [np.arange(len(time_s))])
    assert summary.mean_onset_speed_per_s == pytest.approx(2)


def test_an_event_deleted_in_elan_leaves_both_tables(study, aupt_cli):
    edit_elan(study / "p1.eaf", "AU12", remove=(2000, 4000))
    assert "p1.eaf" in aupt_cli("summarize", study).err
    row = summary_of(study).loc["AU12"]
    assert row[["events", "events_per_min", "mean_duration_s"]].tolist() == [3, 12, 1.4]
    assert row["active_share"] == pytest.approx(3.4 / 15, abs=1e-4)
    assert pd.read_csv(study / "events.csv")["start_frame"].tolist() == [0, 50, 130]


def test_an_added_event_is_measured_from_the_frames(study, aupt_cli):
    # The apex was dragged, which leaves a gap after the onset.
    added = [(10000, 10200, "onset"), (10300, 10600, "apex B"), (10600, 11000, "offset")]
    edit_elan(study / "p1.eaf", "AU45", add=[*added, (19500, 20000, "")])
    assert aupt_cli("summarize", study).status == 0
    events = pd.read_csv(study / "events.csv").query("au == 'AU45'")
    assert events.iloc[0]["start_frame":"end_frame"].tolist() == [100, 103, 105, 109]
    assert events.iloc[0][["peak_intensity", "peak_level"]].tolist() == [0.3, "B"]
    assert events["truncated"].tolist() == [0, 1]
    assert np.isnan(events.iloc[1]["apex_start_frame"])
    assert summary_of(study).loc["AU45", "mean_onset_speed_per_s"] == 0.5


def test_a_leftover_phase_is_not_counted_as_an_event(study, aupt_cli):
    edit_elan(study / "p1.eaf", "AU12", remove=(2000, 3500))
    run = aupt_cli("summarize", study)
    assert run.status == 1
    assert "offset of AU12 at 3.50 s has no apex" in run.err


def test_edits_in_both_files_must_agree(study, aupt_cli):
    drop_event(study / "p1.events.csv", "AU12", 1)
    assert aupt_cli("summarize", study).status == 0
    assert summary_of(study).loc["AU12", "events"] == 3
    edit_elan(study / "p1.eaf", "AU12", remove=(2000, 4000))
    assert aupt_cli("summarize", study).status == 0
    edit_elan(study / "p1.eaf", "AU12", remove=(5000, 7000))
    run = aupt_cli("summarize", study)
    assert run.status == 1
    assert "disagree" in run.err


def test_saving_without_a_change_is_no_edit(study, aupt_cli):
    table = study / "p1.events.csv"
    pd.read_csv(table).to_csv(table, sep=";", decimal=",", index=False, lineterminator="\r\n")
    edit_elan(study / "p1.eaf", "AU12", remove=(2000, 4000))
    assert aupt_cli("summarize", study).status == 0
    assert summary_of(study).loc["AU12", "events"] == 3


def test_a_stretch_marked_unknown_is_not_tracked_time(study, aupt_cli):
    edit_elan(study / "p1.eaf", "AU45", add=[(0, 5000, "unknown")])
    aupt_cli("summarize", study)
    assert summary_of(study)["tracked_s"].tolist() == [15, 10]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("0,AU122", "'AU122' is not an"), ("0,6+12", "AU6+12 is not among"), ("1,AU12", "face must")],
)
def test_a_row_that_would_be_lost_is_an_error(study, aupt_cli, row, cause):
    with (study / "p1.events.csv").open("a") as file:
        file.write(f"{row},70,,,80\n")
    run = aupt_cli("summarize", study)
    assert run.status == 1
    assert f"row 6: {cause}" in run.err


@pytest.mark.parametrize("name", ["summary.csv", "events.csv"])
def test_an_edited_study_table_is_kept(study, aupt_cli, name):
    aupt_cli("summarize", study)
    (study / name).write_text("mine")
    run = aupt_cli("summarize", study)
    assert (run.status, (study / name).read_text()) == (1, "mine")
    assert "has been edited" in run.err


def test_intervals_split_a_video_by_condition(study, aupt_cli):
    write_paper_case(study / "p2")
    intervals = study / "intervals.csv"
    rows = ["P1.mp4;0;3;talk", "p1;3;0:10;=rest", "p1;12,5;20;Talk"]
    intervals.write_text("\n".join(["Video;Start (s);End (s);Condition", *rows]))
    run = aupt_cli("summarize", study, "--intervals", intervals)
    assert run.status == 0
    assert "lacks p2" in run.err
    smiles = summary_of(study, "au").loc["AU12"].fillna({"condition": ""}).set_index("condition")
    assert smiles.index.tolist() == ["talk", "'=rest", ""]
    assert smiles["events"].tolist() == [3, 1, 4]
    assert smiles["tracked_s"].tolist() == [5.5, 7, 15]
    assert smiles.loc["'=rest", "active_share"] == pytest.approx(2.4 / 7, abs=1e-4)
    assert pd.read_csv(study / "events.csv")["condition"][2] == "'=rest"

    intervals.write_text("video,start_s,end_s,condition\np1,0,3,a\np2,4,3,a\np3,0,1,a")
    errors = aupt_cli("summarize", study, "--intervals", intervals).err
    assert "row 3: end_s must be after" in errors
    assert "row 4: no video here is named 'p3'" in errors


def test_bins_are_a_table_of_their_own_that_stays_up_to_date(study, aupt_cli):
    aupt_cli("summarize", study)
    whole, path = (study / "summary.csv").read_bytes(), study / "summary.binned.csv"
    smiles = aupt.summarize(study, bin=6).query("au == 'AU12'")
    assert (study / "summary.csv").read_bytes() == whole
    assert smiles["bin_start_s"].tolist() == [0, 6, 12, 18]
    assert smiles["duration_s"].tolist() == [6, 6, 6, 2]
    assert smiles["tracked_s"].tolist() == [6, 6, 2, 1]
    assert smiles["events"].tolist() == [3, 0, 1, 0]
    assert smiles["active_share"].tolist() == pytest.approx([4 / 6, 0.4 / 6, 0.5, 0], abs=1e-4)

    drop_event(study / "p1.events.csv", "AU12")
    (study / "i.csv").write_text("video,start_s,end_s,condition\np1,0,3,a\np1,3,9,b")
    aupt_cli("summarize", study, "--intervals", study / "i.csv")
    smiles = pd.read_csv(path).query("au == 'AU12'")[["condition", "bin_start_s", "events"]]
    assert smiles.to_numpy().tolist() == [["a", 0, 1], ["b", 0, 1], ["b", 6, 0]]
    path.unlink()
    assert (aupt_cli("summarize", study).status, path.exists()) == (0, False)
    assert set(aupt.summarize(study, False, bin=0.1)["duration_s"]) == {0.1}
    assert [aupt_cli("summarize", study, "--bin", s).status for s in (0, "nan")] == [2, 2]


@pytest.mark.parametrize(
    ("cells", "moments"),
    [
        ({"start_frame": 18}, [18, 25, 34, 39]),
        ({"start_s": 1.83}, [18, 25, 34, 39]),
        ({"apex_end_frame": 30, "end_s": 4.5}, [20, 25, 30, 45]),
        # To the end of the next event, which is as much one of the model's moments.
        ({"end_s": 6.3}, [20, 25, 34, 63]),
        ({"start_s": 8, "apex_start_s": 8.1, "apex_end_s": 8.2, "end_s": 9}, [80, 81, 82, 90]),
        ({"start_frame": 18, "start_s": 1.5}, None),
    ],
)
def test_of_a_frame_and_its_seconds_the_changed_one_counts(study, aupt_cli, cells, moments):
    events = pd.read_csv(study / "p1.events.csv").drop(2)
    events.loc[1, list(cells)] = list(cells.values())
    events.to_csv(study / "p1.events.csv", index=False)
    run = aupt_cli("summarize", study)
    if moments:
        event = pd.read_csv(study / "events.csv").loc[1]
        assert event["start_frame":"end_frame"].tolist() == moments
    else:
        assert "row 3: start_frame 18 is at 1.800 s, but start_s is 1.5; clear one" in run.err


def test_an_interval_far_past_its_video_is_an_error(study, aupt_cli):
    book = openpyxl.Workbook()
    book.active.append(["video", "start_s", "end_s", "condition"])
    book.active.append(["p1", 0, datetime.time(1, 30), "rest"])  # What typing 1:30 gives.
    book.save(intervals := study / "intervals.xlsx")
    run = aupt_cli("summarize", study, "--intervals", intervals)
    assert run.status == 1
    assert "intervals.xlsx: 'rest' ends at 5400 s, far past the end of p1 at 19.9 s" in run.err
    assert not (study / "summary.csv").exists()


@pytest.mark.parametrize("fps", [23.976, 30, 240, None])
def test_events_survive_elan_to_the_frame(tmp_path, fps):
    rng = np.random.default_rng(0)
    time_s = np.arange(900) / fps if fps else np.append(0, rng.uniform(0.01, 0.08, 899).cumsum())
    faces = []
    for _ in range(2):
        starts = np.arange(0, 900, 12)
        points = starts[:, None] + np.sort(rng.integers(0, 11, (len(starts), 4)))
        events = tuple(Event(a, d, (b, c)) for a, b, c, d in points.tolist())
        faces.append({"AU12": Estimate(np.ones(900), events, np.ones(900), rng.random((900, 3)))})
    written = write_result(tmp_path / "dyad", time_s, faces)
    read_corrected(tmp_path / "dyad").write_elan(tmp_path / "dyad.eaf", None)
    for number, face in enumerate(faces):
        coding = read_labels(tmp_path / "dyad.eaf", time_s, number)
        assert tuple(find_events(coding.phases("AU12"))) == face["AU12"].events
    edit_elan(tmp_path / "dyad.eaf", "AU12 (face 0)", remove=(0, 1000 * time_s[12] - 1))
    read = read_corrected(tmp_path / "dyad").events()
    pd.testing.assert_frame_equal(read, written.events[1:].reset_index(drop=True))


def test_the_elan_document_links_its_video(study):
    link = ElementTree.parse(study / "p1.eaf").find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert link["RELATIVE_MEDIA_URL"] == "./a b/p1.mp4"
    assert link["MEDIA_URL"].startswith("file:///")
    assert link["MIME_TYPE"] == "video/mp4"


def test_a_combination_of_aus_keeps_its_own_events(tmp_path, aupt_cli):
    ones = np.ones(30)
    events = {
        "AU1": (Event(2, 9, (4, 5)), Event(12, 19, (14, 15))),
        "AU1+2": (Event(3, 8, (4, 4)),),
    }
    face = {au: Estimate(ones, own, ones) for au, own in events.items()}
    write_result(tmp_path / "p1", np.arange(30) / 10, [face])
    aupt_cli("summarize", tmp_path)
    assert summary_of(tmp_path)["events"].to_dict() == {"AU1": 2, "AU1+2": 1}


def test_the_commands_on_tables_load_no_torch():
    jobs = "aupt.api.study, aupt.api.segment, aupt.cli.tables"
    code = f"import sys, {jobs}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_correction_saved_as_a_workbook_is_not_overlooked(study, aupt_cli):
    events = pd.read_csv(study / "p1.events.csv")
    events.to_excel(study / "p1.events.xlsx", index=False)
    assert aupt_cli("summarize", study).status == 0
    events[1:].to_excel(study / "p1.events.xlsx", index=False)
    run = aupt_cli("summarize", study)
    assert (run.status, "p1.events.xlsx: its events differ" in run.err) == (1, True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_combination_is_not_read_back_as_the_au_with_its_digits(tmp_path, order):
    values = {"AU1+2": 0.25, "AU12": 0.75, "AU4+5": 0.125, "AU45": 0.5}
    face = {
        au: Estimate(np.full(9, value), (Event(2, 6, (4, 4)),), np.full(9, value / 2))
        for au, value in list(values.items())[::order]
    }
    write_result(tmp_path / "p1", np.arange(9) / 10, [face])
    events = read_corrected(tmp_path / "p1").events().set_index("au")
    assert events["score"].to_dict() == values
    assert (2 * events["peak_intensity"]).to_dict() == pytest.approx(values, abs=0.002)


def test_a_folder_keeps_its_conditions_until_they_are_replaced_or_dropped(study, aupt_cli):
    def summarize(*options):
        run = aupt_cli("summarize", study, *options)
        return run, pd.read_csv(study / "summary.csv").query("au == 'AU12'")

    header, intervals = "video,start_s,end_s,condition", study / "i.csv"
    intervals.write_text(f"{header}\np1,0,3,talk\np1,3,20,rest\np1,NA,NA,NA")
    summarize("--intervals", intervals)
    drop_event(study / "p1.events.csv", "AU12")
    intervals.write_text(f"{header}\np1,3,0,wrong")
    assert summarize("--intervals", intervals)[0].status == 1
    run, smiles = summarize()
    assert "i.csv has changed" in run.err
    assert smiles[["condition", "events"]].to_numpy().tolist() == [["talk", 1], ["rest", 2]]

    intervals.write_text(f"{header}\np1,0,20,all")
    assert summarize("--intervals", intervals, "--no-intervals")[0].status == 2
    assert summarize("--intervals", intervals)[1]["condition"].tolist() == ["all"]
    assert "condition" not in summarize("--no-intervals")[1]
    run, smiles = summarize()
    assert "condition" not in smiles
    assert "conditions" not in run.err


def test_conditions_that_format_1_did_not_keep_go_with_a_note(study, aupt_cli):
    (study / "i.csv").write_text("video,start_s,end_s,condition\np1,0,3,talk")
    aupt_cli("summarize", study, "--intervals", study / "i.csv")
    ledger = study / ".aupt/summary.csv.ledger"
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"about": {}}))
    assert "summary.csv had conditions" in aupt_cli("summarize", study).err
