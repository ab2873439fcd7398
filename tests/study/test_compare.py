import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from aupt.facs import Phase, find_events
from aupt.formats.results.corrections import read_corrected
from aupt.metrics.agreement import AUCoding, agreement
from tests.study.cases import edit_elan, write_paper_case

FRAMES = "au,start_frame,apex_start_frame,apex_end_frame,end_frame,status\n"
SECONDS = FRAMES.replace("_frame", "_s")


@pytest.fixture
def compare(aupt_cli, tmp_path):
    def run(*arguments):
        done = aupt_cli("compare", *arguments, "-o", tmp_path / "agreement.csv")
        assert done.status == 0, done.err
        return pd.read_csv(tmp_path / "agreement.csv", index_col="au"), done.err

    return run


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("seed", range(5))
def test_kappa_and_f1_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    a = rng.integers(-1, 4, (3, 60)).repeat(4, 1).astype(np.int8)
    b = np.where(rng.random(a.shape) < 0.7, a, np.roll(a, 3, 1))
    coded = [[AUCoding(row, find_events(row)) for row in rows] for rows in (a, b)]
    found = agreement(("p", np.arange(240.0), *pair) for pair in zip(*coded, strict=True))
    known = (a != Phase.UNKNOWN) & (b != Phase.UNKNOWN)
    assert found.kappa == pytest.approx(cohen_kappa_score(a[known] > 0, b[known] > 0))
    assert found.phase_kappa == pytest.approx(cohen_kappa_score(a[known], b[known]))
    assert found.f1 == pytest.approx(f1_score(a[known] > 0, b[known] > 0))


def test_two_coders_on_what_both_coded(tmp_path, compare):
    a = write(tmp_path / "a.csv", FRAMES + "12,10,15,20,29\n12,40,42,44,49\n12,82,,,90\n4,0,,,5")
    b = write(tmp_path / "b.csv", FRAMES + "12,12,15,22,28\n12,60,62,64,69\n12,80,,,99,unknown")
    table, notes = compare(a, b, "--fps", 10, "--duration", 10)
    first, second = np.zeros((2, 80))
    first[10:30] = first[40:50] = second[12:29] = second[60:70] = 1
    row = table.loc["AU12"]
    assert (table.index.tolist(), row["frames"]) == (["AU12"], 80)
    assert "Left out AU4" in notes
    assert row["kappa"] == pytest.approx(cohen_kappa_score(first, second), abs=1e-6)
    assert row["events_a":"event_f1"].tolist() == [2, 2, 1, 0.5]
    assert row.filter(like="_diff_s").tolist() == [0.2, 0, 0.2, -0.1]
    assert row["end_abs_s"] == 0.1


def test_says_what_it_cannot_know(tmp_path, compare, aupt_cli):
    a = write(tmp_path / "a.csv", FRAMES + "12,10,15,20,29\n12,40,,,50")
    b = write(tmp_path / "b.csv", FRAMES + "12,12,15,20,29")
    table, notes = compare(a, b)
    assert table.loc["AU12", "start_diff_frames"] == 2
    assert "--fps" in notes
    assert "--duration" in notes
    run = aupt_cli("compare", a, write(tmp_path / "c.csv", SECONDS + "12,1,1.5,2,2.9"))
    assert run.status == 1
    assert "give --fps" in run.err
    assert aupt_cli("compare", a, b, "-o", a).status == 2
    assert aupt_cli("compare", a, tmp_path).status == 2


def test_a_folder_of_results_against_a_coder(tmp_path, compare):
    for name in ("p1", "p2", "p3"):
        write_paper_case(tmp_path / "results" / "videos" / name)
    write(tmp_path / "coder" / "P1.csv", SECONDS + "12,2,2.5,3.4,3.9\n45,8,,,8.2\n12,15,,,16")
    write(tmp_path / "coder" / "p2.csv", SECONDS)
    table, notes = compare(tmp_path / "coder", tmp_path / "results")
    assert "p3" in notes
    assert table["frames"].tolist() == [300, 300]
    assert table.loc[:, "events_a":"matched"].to_numpy().tolist() == [[1, 8, 1], [1, 0, 0]]


def test_the_model_against_its_correction(tmp_path, compare):
    write_paper_case(tmp_path / "p1")
    read_corrected(tmp_path / "p1").write_elan(tmp_path / "p1.eaf", None)
    edit_elan(tmp_path / "p1.eaf", "AU12", remove=(2000, 4000))
    table, _ = compare(tmp_path / "p1.events.csv", tmp_path / "p1.eaf")
    assert table.loc["AU12", "event_f1"] == pytest.approx(6 / 7, abs=1e-6)
    assert np.isnan(table.loc["AU45", "kappa"])


def test_an_evaluations_predictions_do_not_hide_the_results_beside_them(tmp_path, compare):
    for folder in ("videos", "predictions/videos"):
        write_paper_case(tmp_path / "results" / folder / "p1")
    write(tmp_path / "results/predictions/.aupt/origin.txt", "")
    write(tmp_path / "results/predictions/videos/p1.events.csv", FRAMES)
    write(tmp_path / "coder" / "p1.csv", FRAMES + "12,20,25,34,39")
    table, _ = compare(tmp_path / "coder", tmp_path / "results")
    assert table.loc["AU12", "events_b"] == 4


def test_files_are_paired_by_their_folders_too(tmp_path, compare, aupt_cli):
    write_paper_case(tmp_path / "res" / "videos" / "post" / "p01")
    (lab := tmp_path / "lab").mkdir()
    write(lab / "pre" / "p01.csv", FRAMES + "12,100,101,102,103")
    run = aupt_cli("compare", lab, tmp_path / "res")
    assert (run.status, "same name and subfolder" in run.err) == (1, True)

    write(lab / "post" / "p01.csv", FRAMES + "12,20,25,34,39")
    table, notes = compare(lab, tmp_path / "res")
    assert table.loc["AU12", ["events_a", "matched"]].tolist() == [1, 1]
    assert f"Left out {lab / 'pre' / 'p01.csv'}" in notes

    write_paper_case(tmp_path / "res" / "videos" / "pre" / "p01")
    run = aupt_cli("compare", lab / "pre", tmp_path / "res")
    assert (run.status, "2 files of the other folder" in run.err) == (1, True)
