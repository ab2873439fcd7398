"""Nothing of a tested person reaches their model, and bad labels stop the work at once."""

import shutil

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.api.data import open_data
from aupt.data import CorpusModule
from aupt.progress import SILENT
from aupt.training.config import load_settings
from aupt.training.protocols import cross_validation
from tests.corpus import CORPUS, MANIFEST, QUICK

FRAMES = ["start_frame", "apex_start_frame", "apex_end_frame", "end_frame"]
NESTED = ["window=auto", "svm.C=auto", "search.windows=[3,9]", "search.C=[0.1,1]", "search.folds=2"]


def labels_of(manifest):
    return [manifest.parent / name for name in pd.read_csv(manifest)["labels"]]


def same(one, other):
    arrays = ("score", "intensity", "level_scores")
    return one.events == other.events and all(
        np.array_equal(getattr(one, name), getattr(other, name)) for name in arrays
    )


@pytest.mark.parametrize("overrides", [[], NESTED], ids=["fixed", "nested"])
def test_a_subjects_labels_change_none_of_their_predictions(copy_corpus, overrides):
    manifest = copy_corpus(range(4))
    settings = [*QUICK, "aus=12", "folds=2", *overrides]
    before = aupt.evaluate(manifest, overrides=settings).tested
    changed = labels_of(manifest)[0]
    changed.write_text(f"au,{','.join(FRAMES)},level\nAU12,2,4,20,22,E\nAU12,90,92,93,95,A\n")
    after = aupt.evaluate(manifest, overrides=settings).tested

    (fold,) = (one.fold for one in before if changed.stem in one.name)
    for one, other in zip(before, after, strict=True):
        # The other fold trains on the changed labels, which shows that they were read.
        assert same(one.face.estimates["AU12"], other.face.estimates["AU12"]) == (one.fold == fold)


def test_labels_shuffled_in_time_score_near_chance(copy_corpus):
    manifest, rng = copy_corpus(range(6)), np.random.default_rng(0)
    settings = [*QUICK, "aus=12", "folds=2"]
    true = aupt.evaluate(manifest, overrides=settings)
    for tested in true.tested:
        active = np.flatnonzero(rng.permutation(tested.coding.phases("AU12")) > 0)
        table = pd.DataFrame({"au": "AU12", "start_frame": active, "end_frame": active})
        table.to_csv(
            manifest.parent / f"{tested.name}.csv".replace("videos", "labels"), index=False
        )
    shuffled = aupt.evaluate(manifest, overrides=settings)
    assert true.scores.wide.loc["AU12", "auc"] > 0.8
    assert shuffled.scores.wide.loc["AU12", "auc"] == pytest.approx(0.5, abs=0.1)


def test_the_phased_split_across_corpora_trains_on_subjects_with_phases(copy_corpus):
    test, data = copy_corpus([3], "test.csv"), copy_corpus(range(3))
    labels_of(data)[0].write_text("au,start_frame,end_frame\nAU12,30,52\n")
    settings = [*QUICK, "aus=12", "protocol.split=phased"]
    assert (
        aupt.evaluate(data, test=test, overrides=settings).models["test"].provenance.subjects == 2
    )


@pytest.mark.parametrize("mode", [[], ["--multirun", "window=3,7"]], ids=["single", "sweep"])
@pytest.mark.parametrize(
    ("overrides", "row", "file", "cause"),
    [
        (["folds=5"], "", "manifest.csv", "3 subjects are too few for 5 folds"),
        (["folds=3", "aus=[12,4]"], "", "manifest.csv", "AU4 has no active frame"),
        (["folds=3"], "AU12,95,96,97,140,,\n", "AIAN_F_2-1.csv", "140"),
    ],
    ids=["subjects", "positives", "past the end"],
)
def test_bad_labels_are_named_before_any_tracking(
    aupt_cli, copy_corpus, tmp_path, monkeypatch, mode, overrides, row, file, cause
):
    monkeypatch.setattr(CorpusModule, "track_faces", lambda *_: pytest.fail("tracking began"))
    labels = labels_of(manifest := copy_corpus(range(3)))[0]
    labels.write_text(labels.read_text() + row)
    run = aupt_cli("evaluate", manifest, "-o", tmp_path / "out", *overrides, *mode)
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert file in run.err
    assert cause in run.err
    assert not (tmp_path / "out").exists()


def test_a_copy_of_a_training_video_is_not_tested_on(aupt_cli, tmp_path):
    copy = shutil.copytree(CORPUS, tmp_path / "copy") / "manifest.csv"
    table = pd.read_csv(copy)
    table.assign(subject="other " + table["subject"]).to_csv(copy, index=False)
    run = aupt_cli("evaluate", CORPUS / "manifest.csv", "--test", copy, "-o", tmp_path / "out")
    assert run.status == 1
    assert "is in the training data too" in run.err


@pytest.mark.parametrize(
    ("overrides", "folds"), [("", 5), ("window=auto", 6), ("window=auto folds=3", 3)]
)
def test_tuning_the_window_takes_the_papers_ten_folds_or_one_per_subject(overrides, folds):
    settings = load_settings(overrides.split())
    protocol = cross_validation(open_data(MANIFEST, settings.data, settings, SILENT), settings)
    tested = [name for fold in protocol.folds for name in fold.test.current_split.test]
    assert (len(protocol.folds), len(tested), len(set(tested))) == (folds, 6, 6)
