"""Combinations such as AU6+12 that follow their parts, and those with a detector of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.facs import Coding, Estimate, Event, Segment, combine, true_runs
from aupt.formats.results.corrections import read_corrected
from aupt.model.storage import STARTER, load_model
from tests.study.cases import drop_event, edit_elan, summary_of, write_result


def random_estimate(rng):
    starts = np.arange(rng.integers(12), 580, 12)
    points = starts[:, None] + np.sort(rng.integers(0, 12, (len(starts), 4)))
    events = tuple(Event(a, d, (b, c)) for a, b, c, d in points.tolist())
    score = np.where(rng.random(600) < 0.05, np.nan, rng.random(600))
    return Estimate(score, events, rng.random(600))


@pytest.mark.parametrize("target", ["AU1+2", "AU1+2+4"])
def test_a_combination_is_active_where_all_of_its_parts_are(target):
    rng = np.random.default_rng(0)
    parts = {f"AU{n}": random_estimate(rng) for n in target[2:].split("+")}
    found, phases = combine(target, parts), np.array([own.phases for own in parts.values()])
    assert (found.observed == (phases >= 0).all(0)).all()
    assert ((found.phases > 0) == (phases > 0).all(0)).all()
    assert all(e.start <= e.apex[0] <= e.apex[1] <= e.end for e in found.events)

    # Where the parts share an apex, its phases are those that labels give a combination.
    spans = [(au, *span) for au, own in parts.items() for e in own.events for span in e.spans()]
    labelled = Coding(600, tuple(Segment(*span) for span in spans)).phases(target)
    shared = [e for e in found.events if (labelled[e.frames] == 2).any()]
    assert shared
    for event in shared:
        assert [(p, b + 1 - a) for p, a, b in event.spans()] == list(
            zip(*np.unique(labelled[event.frames], return_counts=True), strict=True)
        )


@pytest.fixture
def scores(tmp_path):
    """Two smiles, of which the first is a Duchenne smile."""
    frame = np.arange(200)
    table = {
        "frame": frame + 1,
        "timestamp": frame / 25,
        "AU04_r": 0,
        "AU06_r": np.interp(frame, [30, 40, 50, 60], [0, 3, 3, 0]),
        "AU12_r": np.interp(frame % 100, [20, 30, 60, 75], [0, 3, 3, 0]),
    }
    pd.DataFrame(table).to_csv(tmp_path / "p1.csv", index=False)
    return tmp_path / "p1.csv"


@pytest.fixture
def study(scores, aupt_cli):
    assert aupt_cli("segment", scores, "--aus", "12+6", "-o", scores.parent / "out").status == 0
    return scores.parent / "out"


def test_segment_reports_a_combination_with_its_parts(scores):
    events = aupt.segment(scores, aus="6 + 12").events
    assert events["au"].tolist() == ["AU12", "AU6", "AU6+12", "AU12"]
    assert events.loc[2, "apex_start_frame":"apex_end_frame"].tolist() == [40, 50]
    with pytest.raises(aupt.InputError, match="it has no AU1, only AU4, AU6, AU12"):
        aupt.segment(scores, aus=["1+4"])
    with pytest.raises(aupt.UsageError, match="'smile' is not an Action Unit"):
        aupt.segment(scores, aus="6+smile")


def test_a_combination_follows_corrections_and_marks_of_its_parts(study, aupt_cli):
    drop_event(study / "p1.events.csv", "AU6")
    with (study / "p1.events.csv").open("a") as file:
        file.write("0,AU6,110,125,135,140\n")
    (study / "p1.reviewed.csv").write_text("au,start_s,end_s\n6,0,6\n12,4,")
    assert "not used" not in aupt_cli("summarize", study).err
    event = pd.read_csv(study / "events.csv").set_index("au").loc["AU6+12"]
    assert event["apex_start_frame":"end_frame"].tolist() == [130, 135, 140]
    assert true_runs(read_corrected(study / "p1").faces[0].reviewed["AU6+12"]) == [(100, 149)]


def test_a_combination_cannot_be_corrected_by_itself(study, aupt_cli):
    drop_event(study / "p1.events.csv", "AU6+12")
    assert "rows of AU6+12 are not used" in aupt_cli("summarize", study).err
    assert summary_of(study).loc["AU6+12", "events"] == 1
    (study / "p1.reviewed.csv").write_text("au,start_s,end_s\n6+12,,")
    assert "where all of its parts are" in aupt_cli("summarize", study).err


def test_elan_has_tiers_for_the_parts(study):
    read_corrected(study / "p1").write_elan(elan := study / "p1.eaf", None)
    assert "6+12" not in elan.read_text()
    edit_elan(elan, "AU6", remove=(0, 8000), add=[(0, 4000, "unknown")])
    row = aupt.summarize(study).set_index("au").loc["AU6+12"]
    assert row[["events", "tracked_s"]].tolist() == [0, 4]
    assert "AU6+12" in aupt.compare(study / "p1.events.csv", elan)["au"].tolist()


def test_a_trained_combination_has_a_tier_of_its_own(tmp_path):
    face = {
        au: Estimate(np.full(30, score), (Event(2, 9, (4, 5)),), np.ones(30))
        for au, score in {"AU1": 0.7, "AU1+2": 0.9, "AU2": 0.8}.items()
    }
    write_result(tmp_path / "p1", np.arange(30) / 10, [face])
    read_corrected(tmp_path / "p1").write_elan(elan := tmp_path / "p1.eaf", None)
    edit_elan(elan, "AU1+2 (as one)", remove=(0, 3000))
    assert aupt.summarize(tmp_path)["events"].tolist() == [1, 0, 1]
    assert aupt.compare(tmp_path / "p1.events.csv", elan)["f1"].tolist() == [1, 0, 1]


def test_a_detector_for_a_combination_is_used_instead_of_its_parts():
    model = load_model(STARTER)
    chosen = model.select("6+12,4+7")
    assert chosen.aus == ("AU4", "AU4+7", "AU6", "AU6+12", "AU7", "AU12")
    assert chosen.select("all").aus == chosen.aus
    assert [au for au in chosen.aus if au in chosen.unchecked] == ["AU4+7", "AU7"]
    trained = replace(model, detectors=(*model.detectors, replace(model.detectors[0], au="AU6+12")))
    assert (trained.select("6+12").aus, trained.select("6+12").combinations) == (("AU6+12",), ())
    with pytest.raises(aupt.UsageError, match="the model has no AU23;"):
        model.select("12+23")


def test_predict_reports_a_combination(tmp_path):
    aupt.predict_files(aupt.DEMO_CLIP, tmp_path, aus="12+25", elan=True)
    frames = pd.read_csv(tmp_path / "demo.frames.csv")
    assert frames["AU12+25_active"].any()
    assert frames["AU12+25_active"].equals(frames["AU12_active"] * frames["AU25_active"])
    assert read_corrected(tmp_path / "demo").faces[0].combined == ("AU12+25",)
