import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.facs import Estimate, Event, find_events
from aupt.formats.labels import read_labels
from tests.study.cases import summary_of, write_result

TIMES = np.arange(100) / 10
SMILES = (Event(10, 29, (15, 24)), Event(50, 59, (52, 55)))


@pytest.fixture
def study(tmp_path):
    """A smile on the person's right and one on their left. Frames from 90 on are not observed."""
    score, intensity, asymmetry = np.full(100, 0.5), np.full(100, 0.1), np.zeros(100)
    asymmetry[10:30], asymmetry[50:60] = -0.2, 0.1
    # The stored intensities of frames 20 and 21 are equal, so the first of them is the peak.
    intensity[[20, 21, 27, 53]] = 0.8001, 0.8002, 0.5, 0.6
    asymmetry[[20, 27, 53]] = -0.8, -0.5, 0.4
    score[90:] = intensity[90:] = asymmetry[90:] = np.nan
    face = {
        "AU12": Estimate(score, SMILES, intensity, asymmetry=asymmetry),
        "AU25": Estimate(score, SMILES[:1], intensity),
    }
    write_result(tmp_path / "p1", TIMES, [face])
    return tmp_path


def test_it_follows_the_older_columns_of_each_table(study):
    aupt.summarize(study)
    frames, own, events, summary = (
        pd.read_csv(study / f"{name}.csv")
        for name in ("p1.frames", "p1.events", "events", "summary")
    )
    assert list(frames)[-2:] == ["AU25_level", "AU12_asymmetry"]
    np.testing.assert_equal(frames["AU12_asymmetry"][[0, 20, 95]].tolist(), [0, -0.8, np.nan])
    for table in (own, events):
        assert list(table)[-2:] == ["truncated", "peak_asymmetry"]
        np.testing.assert_equal(table["peak_asymmetry"].tolist(), [-0.8, np.nan, 0.4])
    assert list(summary)[-2:] == ["mean_abs_asymmetry", "reviewed_share"]
    np.testing.assert_equal(summary["mean_abs_asymmetry"].tolist(), [0.6, np.nan])


def test_a_corrected_event_has_only_what_was_measured(study):
    (study / "p1.events.csv").write_text(
        "au,start_frame,apex_start_frame,apex_end_frame,end_frame\n"
        "AU12,25,32,35,40\n"  # Its apex was moved out of the model's event.
        "AU12,70,72,75,80\n"  # It was added.
    )
    aupt.summarize(study)
    found = pd.read_csv(study / "events.csv")["peak_asymmetry"].tolist()
    np.testing.assert_equal(found, [-0.5, np.nan])
    assert summary_of(study).loc["AU12", "mean_abs_asymmetry"] == 0.5


@pytest.mark.parametrize("name", ["p1.frames.csv", "p1.events.csv"])
def test_the_tables_are_still_label_files(study, name):
    coding = read_labels(study / name, TIMES)
    assert tuple(find_events(coding.phases("AU12"))) == SMILES
