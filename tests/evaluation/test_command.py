import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from aupt.errors import InputError
from aupt.features import LPQTOP
from aupt.formats.labels import read_labels
from aupt.model.classifier import Classifier
from aupt.report.selection import SelectedFeatures
from aupt.study.evaluation_folder import EvaluationFolder, text_writer
from aupt.study.members import Study
from tests.corpus import QUICK

MARKUP = "<script>alert(1)</script> & {{7*7}} $x^$"


def files_in(folder):
    paths = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if ".aupt" not in path}


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_cross_validation_writes_measures_that_its_predictions_bear_out(
    aupt_cli, copy_corpus, tmp_path
):
    manifest, out = copy_corpus(range(3), "é & co.csv", fold=[MARKUP, "b", "b"]), tmp_path / "out"
    out.mkdir()
    (out / "run.json").write_text("of predict")
    run = aupt_cli("evaluate", manifest, "-o", out, "aus=12", *QUICK)
    assert run.status == 0, run.err
    assert re.search(r"AU12 [01]\.\d{3}", run.out)

    assert not Study.read(out).with_copied_results().members

    truth, scores = [], []
    for _, row in pd.read_csv(manifest).iterrows():
        stem = f"{out}/predictions/{row['video'].removesuffix('.mp4')}"
        frames = pd.read_csv(f"{stem}.frames.csv")
        time_s = frames["time_s"].to_numpy()
        truth += [*read_labels(manifest.parent / row["labels"], time_s).phases("AU12")]
        scores += [*frames["AU12_score"]]
        said = read_labels(out / f"{stem}.events.csv", time_s).phases("AU12")
        np.testing.assert_array_equal(said > 0, frames["AU12_active"])
    truth, scores = np.array(truth), np.array(scores)
    metrics = pd.read_csv(out / "metrics.csv", index_col=["au", "metric"])["value"]
    expected = roc_auc_score(truth[truth >= 0] > 0, scores[truth >= 0])
    assert metrics["AU12", "auc"] == pytest.approx(expected, abs=1e-3)
    assert set(pd.read_csv(out / "folds.csv")["fold"]) == {MARKUP, "b"}
    assert "rounds: 10" in (out / "settings.yaml").read_text()
    assert (out / "run.json").read_text() == "of predict"
    record = json.loads((out / "evaluate.run.json").read_text())
    assert record["windows"]["b"] == {"AU12": [11, 11, 11]}

    page = (out / "report.html").read_text("utf-8")
    assert f"{metrics['AU12', 'auc']:.3f}" in page
    assert "é &amp; co.csv" in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &amp; {{7*7}}" in page
    assert str(tmp_path) not in page
    for tag, attributes in elements(page):
        assert tag not in ("script", "link")
        assert attributes.get("src", "data:").startswith("data:")
        assert attributes.get("href", "#").startswith("#")


def test_a_model_is_tested_across_corpora_and_warned_of_on_its_own(aupt_cli, copy_corpus, tmp_path):
    data, test, out = copy_corpus([0, 1], "a.csv"), copy_corpus([2], "b.csv"), tmp_path / "out"
    model, quick = tmp_path / "model.aupt", ["aus=12", *QUICK]
    assert aupt_cli("train", data, "-o", model, *quick).status == 0

    own = aupt_cli("evaluate", data, "-o", out, "--model", model, "window=7")
    warning = "seems to have been trained on this corpus"
    assert warning in own.err
    assert warning in (out / "report.html").read_text("utf-8")
    assert "window=7" in own.err
    assert "window" not in (out / "settings.yaml").read_text()

    (out / "notes.txt").write_text("mine")
    other = aupt_cli("evaluate", test, "-o", out, "--model", model)
    assert (other.status, "Warning" in other.err) == (0, False)
    assert files_in(out) == {
        *("metrics.csv", "intervals.csv", "folds.csv", "settings.yaml", "run.json", "report.html"),
        *(f"predictions/videos/Black_F_3-1.{table}.csv" for table in ("frames", "events")),
        "notes.txt",
    }
    finished = (out / "metrics.csv").read_text()
    assert aupt_cli("evaluate", data, "-o", out, "--test", test, *quick).status == 0
    assert (out / "metrics.csv").read_text() == finished


@pytest.mark.parametrize("name", ["metrics.csv", "predictions/videos/AIAN_F_2-1.events.csv"])
def test_somebody_elses_file_stops_the_work(aupt_cli, copy_corpus, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    run = aupt_cli("evaluate", copy_corpus([0]), "-o", tmp_path / "out")
    assert run.status == 1
    assert f"{path}: this file was not written by aupt" in run.err
    assert (files_in(tmp_path / "out"), path.read_text()) == ({name}, "mine")


def test_an_edited_result_is_neither_replaced_nor_removed(tmp_path):
    folder = EvaluationFolder(tmp_path)
    folder.job(0).write({"a.csv": text_writer("1")})
    (edited := tmp_path / "jobs/0/a.csv").write_text("2")
    for attempt in (lambda: folder.write({"b.csv": text_writer("")}), folder.clear_jobs):
        with pytest.raises(InputError, match="has been edited"):
            attempt()
    assert (files_in(tmp_path), edited.read_text()) == ({"jobs/0/a.csv"}, "2")


def test_a_failed_write_leaves_the_last_results_whole(tmp_path):
    def fail(path):
        path.write_text("half")
        raise OSError

    folder = EvaluationFolder(tmp_path)
    folder.write({"a": text_writer("old"), "b": text_writer("old")})
    with pytest.raises(OSError):  # noqa: PT011
        folder.write({"a": text_writer("new"), "c": fail})
    assert (files_in(tmp_path), (tmp_path / "a").read_text()) == ({"a", "b"}, "old")


def test_the_map_puts_a_feature_in_its_block_and_plane():
    descriptor = LPQTOP(blocks=(2, 3), window=3)
    video = torch.zeros(3, 40, 60, dtype=torch.uint8)
    still = descriptor(video)[1]
    video[:, 26:34, 46:54] = torch.arange(64, dtype=torch.uint8).reshape(8, 8)
    moved = (descriptor(video)[1] != still).nonzero()[:, 0]
    features = torch.cat([moved, torch.tensor([descriptor.n_features + 5])])
    selected = SelectedFeatures.by([Classifier(3, features, features * 0, None, None)], descriptor)
    assert selected.blocks.tolist() == [[0, 0, 0], [0, 0, len(moved)]]
    assert selected.shares["geometry"] == 1 / len(features)
    assert selected.shares["XY"] > selected.shares["XT"] + selected.shares["YT"]
