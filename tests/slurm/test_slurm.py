"""The manual's three ways to use Slurm give the same files as a plain run."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from aupt import load_features
from tests.corpus import CORPUS, MANIFEST, QUICK

pytestmark = [pytest.mark.slurm, pytest.mark.usefixtures("slurm")]

TIMEOUT_S = 900
EXTRACT = "aupt extract manifest.csv trainer.accelerator=cpu"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three subjects' clips, so that two tasks get unequal shares."""
    folder = shutil.copytree(CORPUS, tmp_path_factory.mktemp("slurm") / "corpus")
    pd.read_csv(MANIFEST).head(3).to_csv(folder / "manifest.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def plain_features(folder):
    run(folder, f"{EXTRACT} -o plain-features")
    return folder / "plain-features"


def run(folder, command, script=None):
    done = subprocess.run(command.split(), cwd=folder, input=script, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, [log.read_text() for log in folder.glob("slurm-*.out")]


def sbatch(folder, options, command):
    """Run a batch script to its end. The status is the worst of an array's tasks."""
    directives = [f"#SBATCH {option}" for option in options]
    run(folder, "sbatch --wait", "\n".join(["#!/bin/bash", *directives, command, ""]))


def names(folder, pattern):
    return sorted(path.relative_to(folder) for path in folder.rglob(pattern))


def assert_same_features(folder, expected):
    assert names(folder, "*.h5") == names(expected, "*.h5")
    assert len(names(folder, "*.h5")) == 3
    for name in names(folder, "*.h5"):
        np.testing.assert_array_equal(load_features(folder / name), load_features(expected / name))


def test_a_job_array_extracts(folder, plain_features):
    sbatch(folder, ["--array=0-1"], f'{EXTRACT} -o array --shard "$SLURM_ARRAY_TASK_ID/2"')
    assert_same_features(folder / "array", plain_features)


def test_a_job_array_predicts_and_is_summarized(folder):
    run(folder, "aupt predict manifest.csv -o plain-study")
    command = 'aupt predict manifest.csv -o study --shard "$SLURM_ARRAY_TASK_ID/2"'
    sbatch(folder, ["--array=0-1"], command)
    run(folder, "aupt summarize study")

    study, expected = folder / "study", folder / "plain-study"
    assert len(names(study, "*.frames.csv")) == 3
    for name in ["summary.csv", "events.csv", *names(expected, "*.*.csv")]:
        assert (study / name).read_text() == (expected / name).read_text(), name


def test_srun_extracts_with_two_tasks(folder, plain_features):
    command = f"srun {EXTRACT} -o tasks trainer.num_nodes=1 trainer.devices=2"
    sbatch(folder, ["--nodes=1", "--ntasks-per-node=2"], command)
    assert_same_features(folder / "tasks", plain_features)


def test_submitit_runs_a_sweep(folder):
    sweep = f"aupt evaluate manifest.csv --multirun window=3,7 aus=12 folds=2 {' '.join(QUICK)}"
    run(folder, f"{sweep} -o sweep hydra/launcher=submitit_slurm hydra.launcher.partition=main")
    run(folder, f"{sweep} -o plain-sweep")

    table = pd.read_csv(folder / "sweep/sweep.csv")
    assert set(table["window"]) == {3, 7}
    pd.testing.assert_frame_equal(table, pd.read_csv(folder / "plain-sweep/sweep.csv"))
    # Submitit writes a batch script only if it really hands the jobs to Slurm.
    assert any("#SBATCH" in path.read_text() for path in (folder / "sweep").rglob("*.sh"))
