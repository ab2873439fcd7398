"""What the papers' tables and figures need of an evaluation."""

import json

import numpy as np
import pandas as pd
import torch

from aupt.report.figures import plot_duration_errors
from aupt.report.sweep import plot_phase_f1, plot_sweep
from aupt.training import tasks
from aupt.training.config import load_settings
from aupt.training.sweep import plan_sweep
from tests.corpus import QUICK, open_corpus
from tests.data_modules.trees import ck


def test_the_selection_preset_has_the_sizes_of_section_4_2():
    sizes = {}
    for job in plan_sweep(["experiment=mmi_selection"], False).jobs:
        selection = job.settings.selection
        sizes[selection.method] = getattr(selection, f"{selection.method}_frames")
        assert sizes[selection.method] <= selection.max_frames
    assert sizes == {"random": 2000, "bootstrap": 3000, "heuristic": 1150}


def test_each_au_gets_its_own_training_frames_and_they_are_reported(
    aupt_cli, copy_corpus, tmp_path, monkeypatch
):
    def watched(examples, *rest, boosted=tasks.fit_stumps):
        matrices.append(len(examples.rows))
        return boosted(examples, *rest)

    matrices, out = [], tmp_path / "out"
    monkeypatch.setattr(tasks, "fit_stumps", watched)
    run = aupt_cli(
        *("evaluate", copy_corpus(range(4), "a.csv"), "--test", copy_corpus([4], "b.csv")),
        *("-o", out, "-m", "selection=random,bootstrap,heuristic", "features=lpq", "regions=false"),
        *("features.blocks=[2,2]", "boost.rounds=3", "selection.max_frames=30"),
        *("selection.heuristic_frames=12", "selection.random_frames=20"),
    )
    assert run.status == 0, run.err
    counts = pd.read_csv(out / "sweep.csv").query("metric == 'training_frames'")
    counts = counts.pivot(index="au", columns="selection", values="value").drop("mean")
    assert len(counts) == 3
    assert counts["heuristic"].between(11, 12).all()
    assert counts["random"].between(20, 21).all()
    # More than it starts with, and more than the 10 that three AUs would get of a shared limit.
    assert counts["bootstrap"].between(16, 30).all()
    assert max(matrices) <= 2 * 30

    record = json.loads((out / "jobs/1/run.json").read_text())
    assert record["training_frames"] == {"test": counts["bootstrap"].to_dict()}
    assert "trained on 20 selected frames" in (out / "jobs/0/report.html").read_text("utf-8")


def test_a_report_on_the_starter_model_names_it(aupt_cli, copy_corpus, tmp_path):
    run = aupt_cli("evaluate", copy_corpus([0]), "-o", tmp_path, "--model", "starter", "aus=12")
    assert (run.status, "Warning" in run.err) == (0, False)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<h1>The starter model, tested on manifest.csv</h1>" in page
    assert "trained beforehand, on aupt&#39;s own rendered faces" in page


def test_each_cohn_kanade_sequence_rests_in_its_own_first_frame(tmp_path):
    settings = load_settings(["experiment=ck_intensity", *QUICK])
    for clip in open_corpus(settings.data, ck(tmp_path)).tracked_clips():
        assert clip.rest.source == "the first frame"
        assert torch.equal(clip.rest.shape, clip.trajectory.shapes[0])


def test_fig_10_writes_the_counts_above_the_points():
    table = pd.DataFrame({"selection": ["random", "heuristic"], "au": "mean", "value": [0.7, 0.8]})
    counts = table[::-1].assign(value=[1150, 2000])
    (axes,) = plot_sweep(table, ["selection"], "2AFC", counts).axes
    written = {text.xy: text.get_text() for text in axes.texts}
    assert written == {("random", 0.7): "2,000", ("heuristic", 0.8): "1,150"}


def test_fig_11_has_a_bar_per_au_and_phase():
    parts = ["onset", "apex", "offset", "total"]
    errors = pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8]], ["AU1", "AU2"], parts, dtype=float)
    metrics = errors.add_suffix("_duration_error_frames")
    (axes,) = plot_duration_errors(metrics).axes
    bars = {group.get_label(): group.datavalues.tolist() for group in axes.containers}
    assert bars == errors.to_dict("list")
    assert plot_duration_errors(metrics * np.nan) is None


def test_fig_12_has_a_bar_per_job_and_phase():
    f1 = {"lpq": [0.8, 0.2, 0.6, 0.1], "lpq_top": [0.9, 0.5, 0.7, 0.4]}
    rows = [
        (job, name, au, f"f1_{phase}", value if au == "mean" else 0)
        for job, name in enumerate(f1)
        for au in ("AU1", "mean")
        for phase, value in zip(["neutral", "onset", "apex", "offset"], f1[name], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["job", "features", "au", "metric", "value"])
    (axes,) = plot_phase_f1(table, ["features"]).axes
    bars = {group.get_label(): group.datavalues.tolist() for group in axes.containers}
    assert bars == {f"features={name}": values for name, values in f1.items()}
