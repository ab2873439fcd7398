from collections import Counter

import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor

import aupt
from aupt.api.experiment import Experiment
from aupt.api.sweep import _typed
from aupt.report.sweep import plot_sweep
from tests.corpus import QUICK
from tests.evaluation.watching import logging_to

SMALL = ["aus=12", "folds=2", *QUICK]
WINDOWS = [3, 7, 11, 15, 19, 21]


def test_six_windows_in_parallel_track_each_video_once(
    aupt_cli, copy_corpus, tmp_path, monkeypatch, request
):
    monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AUPT_TEST_LOG", str(jobs := tmp_path / "jobs.log"))
    for patch in logging_to(checks := tmp_path / "checks.log"):
        monkeypatch.setattr(*patch)
    request.addfinalizer(lambda: get_reusable_executor(reuse=True).shutdown())
    manifest, out = copy_corpus([0, 1]), tmp_path / "out"
    run = aupt_cli(
        *("evaluate", manifest, "-o", out, "--multirun", "window=3,7,11,15,19,21", *SMALL),
        *("hydra/launcher=joblib", "hydra.launcher.n_jobs=2"),
        "+hydra.callbacks.watch._target_=tests.evaluation.watching.Watch",
    )
    assert run.status == 0, run.err

    names = ["AIAN_F_2-1.mp4", "Black_F_1-1.mp4"]
    passes = Counter(jobs.read_text().splitlines())
    assert passes == {f"{work} {name}": 1 for work in ("decode", "track") for name in names}
    # Before any job, the labels are checked against the times of the frames.
    assert sorted(checks.read_text().splitlines()) == [f"decode {name}" for name in names]
    table = pd.read_csv(out / "sweep.csv")
    assert table.columns.tolist() == ["window", "au", "metric", "value"]
    for job, window in enumerate(WINDOWS):
        assert f"\nwindow: {window}\n" in (out / f"jobs/{job}/settings.yaml").read_text()
        own = table.query(f"window == {window} and metric != 'training_frames'")
        own = own.drop(columns="window").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, pd.read_csv(out / f"jobs/{job}/metrics.csv"))
    for name in ("sweep.png", "sweep-phases.png", "sweep-each-phase.png"):
        assert (out / name).read_bytes().startswith(b"\x89PNG")


def test_submitit_runs_a_job_in_a_folder_with_an_awkward_name(aupt_cli, copy_corpus, tmp_path):
    manifest, out = copy_corpus([0, 1], "${x} (1).csv"), tmp_path / "é's [y], 2"
    launcher = "hydra/launcher=submitit_local"
    run = aupt_cli("evaluate", manifest, "-o", out, "-m", "window=choice(7)", launcher, *SMALL)
    assert run.status == 0, run.err
    assert set(pd.read_csv(out / "sweep.csv")["window"]) == {7}
    assert {path.name for path in tmp_path.iterdir()} == {"corpus", out.name}


def test_a_failed_job_keeps_the_others_and_a_rerun_clears_them(
    aupt_cli, copy_corpus, tmp_path, monkeypatch
):
    def evaluate_or_fail(experiment, settings, *rest, evaluate=Experiment.run):
        if settings.features.descriptor != "lpq_top":
            raise MemoryError("no room")
        return evaluate(experiment, settings, *rest)

    monkeypatch.setattr(Experiment, "run", evaluate_or_fail)
    command = ("evaluate", copy_corpus([0, 1]), "-o", out := tmp_path / "${out}", *SMALL)
    preset = ("experiment=gemep_fera_descriptors", "data=manifest", "window=7")
    run = aupt_cli(*command, *preset, "features.tracking.registration=stable")
    assert run.status == 1
    assert "error: job 0 (features=lpq): MemoryError: no room" in run.err
    assert set(pd.read_csv(out / "sweep.csv")["features"]) == {"lpq_top"}
    assert (out / "jobs/1/report.html").exists()

    assert aupt_cli(*command).status == 0
    assert not [*out.glob("sweep*"), *out.glob("jobs"), *out.glob(".aupt/hydra")]


@pytest.mark.parametrize(("windows", "drawn"), [(["11", "3"], [3, 11]), (["3", "auto"], None)])
def test_the_plot_has_a_panel_per_au_and_a_line_per_other_setting(windows, drawn):
    rows = [
        (features, window, au, "auc", len(window) / 10)
        for features in ("lpq_top", "lbp_top")
        for window in windows
        for au in ("AU12", "mean")
    ]
    table = pd.DataFrame(rows, columns=["features", "window", "au", "metric", "value"])
    panels = plot_sweep(table, ["features", "window"], "2AFC").axes
    assert [axes.get_title("left") for axes in panels] == ["AU12", "mean"]
    first, second = panels[0].lines
    assert (first.get_label(), second.get_label()) == ("features=lpq_top", "features=lbp_top")
    assert list(first.get_xdata()) == (drawn or windows)
    assert list(first.get_ydata()) == [len(str(window)) / 10 for window in drawn or windows]


def test_jobs_that_would_get_different_folds_are_refused(aupt_cli):
    run = aupt_cli("evaluate", "manifest.csv", "--multirun", "window=11,auto")
    assert run.status == 2
    assert "folds=N" in run.err


def test_swept_numbers_are_returned_as_numbers(copy_corpus, tmp_path):
    overrides = ["window=11,3", *SMALL]
    results = aupt.evaluate(
        copy_corpus([0, 1]), tmp_path / "out", overrides=overrides, multirun=True
    )
    for table in (results.metrics, results.folds):
        assert table["window"].sort_values().unique().tolist() == [3, 11]


@pytest.mark.parametrize(
    ("texts", "ordered"),
    [
        (["10", "0.5", "1e-05"], [1e-5, 0.5, 10]),
        (["auto", "11", "3", "11"], [3, 11, 11, "auto"]),
        (["True", "False"], [False, True]),
        (["lpq", "[4,4]"], ["[4,4]", "lpq"]),
    ],
)
def test_swept_values_of_any_kind_can_be_sorted(texts, ordered):
    assert _typed(pd.Series(texts)).sort_values().tolist() == ordered
