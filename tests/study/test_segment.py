import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from aupt.formats.scores.signals import AUSignal
from aupt.model.events import EventRules
from aupt.model.segmentation import segment
from tests.study.cases import summary_of

SMILE = np.r_[np.zeros(20), np.arange(1, 10) / 10, np.ones(20), np.arange(4, 0, -1) / 5, [0] * 22]
"""75 frames, whose event has the frames 20, 29, 48 and 52."""


def trapezoids(rng, count):
    """Heights from 0.5 to 1, and their phases."""
    values, phases = [], []
    for _ in range(count):
        lengths, top = rng.integers([10, 5, 8, 6], [80, 20, 40, 25]), rng.uniform(0.5, 1)
        rise, fall = (np.linspace(0, top, n + 2)[1:-1] for n in lengths[1::2])
        values += [np.zeros(lengths[0]), rise, np.full(lengths[2], top), fall[::-1]]
        phases.append(np.arange(4).repeat(lengths))
    return np.concatenate([*values, np.zeros(20)]), np.concatenate([*phases, np.zeros(20)])


def openface(values, **columns):
    frames = np.arange(len(values))
    head = {"frame": frames + 1, "face_id": 0, "timestamp": (frames / 30).round(3)}
    aus = {"AU12_r": (3 * values).round(2), "AU12_c": 0.0, "AU28_c": 1.0 * (values > 0.5)}
    return pd.DataFrame(head | {"confidence": 0.98, "success": 1} | aus | columns)


def pyfeat(values, x=100.0):
    rect = {"FaceRectX": x, "FaceRectY": 50, "FaceRectWidth": 80, "FaceRectHeight": 100}
    return pd.DataFrame(rect | {"AU12": values, "input": "a.mp4", "frame": range(len(values))})


@pytest.fixture
def segmented(tmp_path, aupt_cli):
    """The frames and the smiles that a table gives."""

    def run(table, *options):
        text = table.to_csv(index=False, lineterminator="\r\n").replace(",", ", ")
        (tmp_path / "a.csv").write_text(text, newline="")
        done = aupt_cli("segment", tmp_path / "a.csv", "-o", tmp_path, *options)
        assert done.status == 0, done.err
        frames, events = (pd.read_csv(tmp_path / f"a.{kind}.csv") for kind in ("frames", "events"))
        return frames, events.query("au == 'AU12'")

    return run


def points(events):
    return events.loc[:, "start_frame":"end_frame"].to_numpy().tolist()


@pytest.mark.parametrize(
    ("rest", "height", "noise", "graded"),
    [(0, 0.8, 0.06, True), (0.08, 0.7, 0.04, True), (0.2, 0.8, 0.08, False)],
)
def test_recovers_trapezoids_under_noise(rest, height, noise, graded):
    rng = np.random.default_rng(1)
    values, phases = trapezoids(rng, 40)
    noisy = (rest + height * values + rng.normal(0, noise, len(values))).clip(0, 1)
    found = segment(AUSignal(noisy, graded), np.arange(len(values)) / 30, EventRules())
    assert len(found.events) == 40
    assert f1_score(phases, found.phases, average=None).min() >= 0.85


@pytest.mark.parametrize("seed", range(20))
def test_any_signal_gives_ordered_events_on_observed_frames(seed):
    rng = np.random.default_rng(seed)
    length = rng.choice([1, 2, 5, 300])
    values = rng.random(length).repeat(rng.integers(1, 6, length)).round(seed % 3)
    values[rng.random(len(values)) < 0.1] = np.nan
    time_s = np.arange(len(values)) / rng.choice([5, 30])
    events = segment(AUSignal(values, seed % 2 == 0), time_s, EventRules()).events
    corners = np.array([[e.start, *e.apex, e.end] for e in events], int).reshape(-1, 4)
    assert (np.diff(corners.ravel()) >= 0).all()
    assert (corners[1:, 0] > corners[:-1, 3]).all()
    assert not np.isnan(values[corners]).any()


@pytest.mark.parametrize("lids", [0.7, 1.2])
def test_blinks_on_lowered_lids_are_one_event_each(lids):
    values = np.full(300, lids)
    for frame in (40, 70, 100):
        values[frame - 2 : frame + 4] += [0.7, 1.5, 2.2, 1.7, 1.1, 0.5]
    found = segment(AUSignal(values / 5, True), np.arange(300) / 30, EventRules())
    assert [(e.start, e.end) for e in found.events] == [(38, 43), (68, 73), (98, 103)]


@pytest.mark.parametrize("quirk", [{}, {"frame": 0}])
def test_openface(segmented, quirk):
    frames, smiles = segmented(openface(SMILE, **quirk))
    assert points(smiles) == [[20, 29, 48, 52]]
    assert smiles[["start_s", "peak_intensity"]].to_numpy().tolist() == [[0.667, 0.6]]
    assert frames["AU28_active"].sum() == (SMILE > 0.5).sum()


def test_failed_frames_are_gaps_and_not_zeros(segmented):
    table = openface(np.tile(SMILE, 2))
    table.loc[35:36, ["success", "AU12_r"]] = 0
    table.loc[110:135, ["confidence", "AU12_r"]] = 0.1
    frames, smiles = segmented(table.drop(columns="face_id"))
    assert points(smiles) == [[20, 29, 48, 52], [95, 104, 109, 109]]
    assert smiles["truncated"].tolist() == [0, 1]
    assert frames["AU12_score"].isna().sum() == (frames["tracked"] == 0).sum() == 28


def test_no_event_lasts_through_a_pause_in_the_timestamps(segmented):
    table = openface(SMILE)
    table.loc[40:, "timestamp"] += 60
    frames, smiles = segmented(table)
    assert points(smiles) == [[20, 29, 38, 38], [40, 40, 48, 52]]
    assert smiles["truncated"].tolist() == [1, 1]
    assert frames["tracked"].all()


def test_openface_with_a_second_face_that_comes_late(segmented):
    late = openface(np.roll(SMILE, 10), face_id=1)[15:]
    frames, smiles = segmented(pd.concat([openface(SMILE), late]).sort_values("frame"))
    assert smiles[["face", "start_frame"]].to_numpy().tolist() == [[0, 20], [1, 30]]
    assert frames.groupby("face")["tracked"].sum().tolist() == [75, 60]


def test_pyfeat_faces_go_by_place_and_not_by_row(segmented):
    both = pd.concat([pyfeat(SMILE, 400)[5:], pyfeat(np.roll(SMILE, 10), 100)[:70]])
    shuffled = both.sample(frac=1, random_state=0).sort_values("frame", kind="stable")
    _, smiles = segmented(shuffled, "--fps", 25)
    assert smiles[["face", "start_s"]].to_numpy().tolist() == [[0, 1.2], [1, 0.8]]


def test_pyfeat_with_skipped_frames_and_a_lost_face(segmented):
    table = pyfeat(np.tile(SMILE, 2))[::3].copy()
    table.loc[60:72, :"AU12"] = np.nan
    frames, smiles = segmented(table, "--fps", 25)
    assert np.abs(np.subtract(points(smiles), [[20, 29, 48, 52], [95, 104, 123, 127]])).max() <= 2
    assert frames.query("tracked == 0")["frame"].tolist() == list(range(58, 75))


@pytest.mark.parametrize(
    ("options", "count"),
    [("", 2), ("--threshold 0.8", 0), ("--min-duration 1.2", 0), ("--merge-gap 1.5", 1)],
)
def test_options_adjust_the_events(segmented, options, count):
    assert len(segmented(openface(np.tile(SMILE, 2)), *options.split())[1]) == count


def test_a_folder_with_files_that_fail(tmp_path, aupt_cli):
    openface(SMILE).to_csv(tmp_path / "good.csv", sep=";", decimal=",", index=False)
    openface(SMILE, timestamp=0).to_csv(tmp_path / "images.csv", index=False)
    openface(SMILE).assign(AU12_r=["x", *SMILE[1:]]).to_csv(tmp_path / "typo.csv", index=False)
    pyfeat(SMILE).to_csv(tmp_path / "fex.csv", index=False)
    for _ in range(2):  # The second run must not take the results for scores.
        run = aupt_cli("segment", tmp_path, "-o", tmp_path / "out")
        assert (run.status, run.err.count("give --fps"), run.err.count("error:")) == (1, 2, 3)
    assert "typo.csv, row 2: AU12_r is 'x'" in run.err
    events = summary_of(tmp_path / "out", "au", "video")["events"]["AU12"]
    assert events.dropna().to_dict() == {"good": 1}
    assert len(events) == 4


def test_a_manifest_gives_rates_sides_and_columns(tmp_path, aupt_cli):
    pd.concat([pyfeat(SMILE, 400), pyfeat(0 * SMILE)]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "study.csv").write_text(
        "video,subject,face,fps\na.mp4,007,left,25\na.mp4,8,right,5"
    )
    assert aupt_cli("segment", tmp_path / "study.csv", "-o", tmp_path / "out").status == 0
    summary = pd.read_csv(tmp_path / "out" / "summary.csv", dtype=str)
    shown = summary[["subject", "duration_s", "events"]].to_numpy().tolist()
    assert shown == [["007", "3.0", "0"], ["8", "15.0", "1"]]


def test_a_refused_file_does_not_lend_its_subject_to_another(tmp_path, aupt_cli):
    for subject, values in (("first", SMILE), ("second", SMILE[:50])):
        (folder := tmp_path / subject).mkdir()
        openface(values).to_csv(folder / "a.csv", index=False)
        (folder / "study.csv").write_text(f"video,subject\na.csv,{subject}")
    aupt_cli("segment", tmp_path / "mistyped.csv", "-o", tmp_path / "out")
    aupt_cli("segment", tmp_path / "first" / "study.csv", "-o", tmp_path / "out")
    assert (
        aupt_cli("segment", tmp_path / "second" / "study.csv", "-o", tmp_path / "out").status == 1
    )
    aupt_cli("summarize", tmp_path / "out")
    assert summary_of(tmp_path / "out")["subject"].tolist() == ["first", "first"]


def test_a_missing_file_stops_no_other_and_a_column_may_be_called_self(tmp_path, aupt_cli):
    openface(SMILE).to_csv(tmp_path / "a.csv", index=False)
    (manifest := tmp_path / "study.csv").write_text("video,self\na.csv,calm")
    missing = tmp_path / "no.csv", tmp_path / f"{'x' * 300}.csv"
    run = aupt_cli("segment", *missing, manifest, "-o", tmp_path / "out")
    assert (run.status, "no.csv: no such file" in run.err) == (1, True)
    assert summary_of(tmp_path / "out").loc["AU12", ["self", "events"]].tolist() == ["calm", 1]
