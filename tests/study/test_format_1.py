"""A corrected folder of format 1 works in every release. Never remake the stored files.

One smile was deleted in ``p1-rest.events.csv``, and one blink was moved in ``p2-rest.eaf``.
"""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import aupt
from aupt.api.predictor import Predictor
from aupt.model import storage
from tests.corpus import CORPUS

STORED = Path(__file__).parents[1] / "data" / "study-v1"
VIDEOS = {"p1-rest": "Black_F_1-1", "p1-joke": "Black_F_3-1", "p2-rest": "MENA_M_1-1"}
RECORDED_AT = 1_700_000_000


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The study after a move to another machine, with nothing predicted there."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "videos").mkdir()
    for name, source in VIDEOS.items():
        path = shutil.copy(CORPUS / "videos" / f"{source}.mp4", tmp_path / "videos" / f"{name}.mp4")
        os.utime(path, (RECORDED_AT, RECORDED_AT))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def new_starter(tmp_path_factory, monkeypatch):
    model = replace(storage.load_model(storage.STARTER), unchecked=())
    storage.save_model(model, path := tmp_path_factory.mktemp("release") / "starter.aupt")
    monkeypatch.setattr(storage, "STARTER", path)


def assert_tables_are_the_stored_ones(lab):
    for name in ("summary.csv", "events.csv"):
        stored = pd.read_csv(STORED / "results" / name)
        pd.testing.assert_frame_equal(pd.read_csv(lab / "results" / name)[stored.columns], stored)


def test_it_is_summarized_and_compared_with_its_corrections(lab, aupt_cli):
    for name in ("summary.csv", "events.csv"):
        (lab / "results" / name).unlink()
    run = aupt_cli("summarize", "results")
    assert (run.status, run.err.count("\n")) == (0, 1)
    assert_tables_are_the_stored_ones(lab)
    table = aupt.compare("results/videos/p2-rest.events.csv", "results/videos/p2-rest.eaf")
    assert table.set_index("au").loc["AU45", "event_f1"] == 0.5


@pytest.mark.parametrize("given", ["manifest.csv", "videos/p2-rest.mp4", "videos/p1-rest.mp4"])
def test_its_commands_go_on_working_with_a_new_starter(
    lab, new_starter, aupt_cli, monkeypatch, given
):
    monkeypatch.setattr(Predictor, "predict_subject", lambda *_: pytest.fail("it predicted"))
    run = aupt_cli("predict", given, "-o", "results", "--elan", "--overlay")
    assert run.status == 0, run.err
    assert "earlier version" in run.err
    assert list(lab.glob("results/videos/*.overlay.mp4"))
    assert_tables_are_the_stored_ones(lab)
    models = (
        json.loads((root / "results/run.json").read_text())["model"] for root in (lab, STORED)
    )
    assert next(models) == next(models)


def test_a_new_starter_adds_no_video_to_it(lab, new_starter, aupt_cli):
    run = aupt_cli("predict", CORPUS / "videos" / "AIAN_F_2-1.mp4", "-o", "results")
    assert (run.status, "earlier starter model" in run.err) == (1, True)
    summary = pd.read_csv(lab / "results/summary.csv").dropna(subset="events")
    assert (
        summary["events"].tolist() == pd.read_csv(STORED / "results/summary.csv")["events"].tolist()
    )


def test_other_settings_are_refused(lab, aupt_cli):
    run = aupt_cli("predict", "manifest.csv", "-o", "results", "--threshold", 0.7)
    assert (run.status, run.err.count("has been edited")) == (1, 2)
    assert aupt_cli("summarize", "results").status == 0
    assert_tables_are_the_stored_ones(lab)
