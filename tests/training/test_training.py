import shutil

import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.facs import Phase
from aupt.model.storage import load_model
from tests.corpus import CORPUS, MANIFEST, QUICK
from tests.media import write_video


def fit(*overrides, manifest=MANIFEST):
    return aupt.train(manifest, overrides=[*QUICK, "aus=[12]", *overrides])


def test_the_same_seed_gives_the_same_file(aupt_cli, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        run = aupt_cli("train", MANIFEST, "-o", tmp_path / name, *QUICK, "aus=[45]", f"seed={seed}")
        assert run.status == 0
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c
    assert str(CORPUS).encode() not in a
    assert b"exclude" not in a
    source = load_model(tmp_path / "a").provenance
    assert (source.subjects, source.clips, source.frames) == (6, 6, 600)


@pytest.mark.parametrize(
    "overrides",
    [
        "features=lpq_top svm.kernel=linear svm.C=1 markov.activation=false markov.prior_weight=1",
        "features=lbp selection=random selection.random_frames=100 svm.kernel=rbf svm.C=auto",
        "features=lpq svm.kernel=poly regions=false intensity.levels=5 intensity.guided=false",
        "intensity.classifier=svm shape_weight=0",
        "features=lbp svm.kernel=rbf svm.C=0.001 aus=[25]",
        "selection=bootstrap fps=12.5 aus=[25]",
    ],
)
def test_each_method_learns_what_holds_for_other_people(overrides):
    settings = [*QUICK, "folds=3", "features.blocks=[5,5]", *overrides.split()]
    # Chance is 0.5. Appearance alone, learned from four people, reaches little more than this.
    assert aupt.evaluate(MANIFEST, overrides=settings).scores.wide.loc["AU25", "auc"] > 0.7


def test_windows_are_chosen_apart_from_the_grid():
    model = fit("window=auto", "phase_window=9", "search.windows=[3,5]", "search.folds=2")
    activation, onset, offset = model.detectors[0].classifiers
    assert activation.window in (3, 5)
    assert onset.window == offset.window == 9


@pytest.mark.parametrize(("timing", "method"), [("auto", "movement"), ("markov", "from_score")])
def test_labels_without_phases_or_levels_still_train(tmp_path, timing, method):
    shutil.copytree(CORPUS, tmp_path, dirs_exist_ok=True)
    for path in (tmp_path / "labels").iterdir():
        pd.read_csv(path)[["au", "start_frame", "end_frame", "status"]].to_csv(path, index=False)
    model = fit(f"timing={timing}", manifest=tmp_path / "manifest.csv")
    assert model.detectors[0].phases == method
    evaluation = aupt.evaluate(MANIFEST, model=model)
    scores = evaluation.scores.wide.loc["AU12"]
    assert scores["event_f1"] > 0.9
    assert min(scores["f1_onset"], scores["f1_apex"], scores["f1_offset"]) > 0.5
    for prediction in evaluation.predictions("AU12"):
        assert prediction.estimate.level_scores is None
        assert np.median(prediction.estimate.intensity[prediction.truth == Phase.APEX]) > np.median(
            prediction.estimate.intensity[prediction.truth == Phase.NEUTRAL]
        )


@pytest.mark.parametrize("order", [1, -1])
def test_a_subject_whose_face_is_never_seen_does_not_stop_training(tmp_path, order):
    video, labels = CORPUS / "videos/Black_F_1-1.mp4", CORPUS / "labels/Black_F_1-1.csv"
    black = write_video(tmp_path / "black.mp4", np.zeros((100, 64, 64, 3), np.uint8))
    table = {"video": [video, black], "subject": ["a", "b"][::order], "labels": labels}
    pd.DataFrame(table).to_csv(tmp_path / "manifest.csv", index=False)
    assert len(aupt.predict(video, model=fit(manifest=tmp_path / "manifest.csv")).events) == 2
