"""The measures of frames and levels, against scikit-learn and their definitions."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from aupt.facs import Estimate, Event, Phase, find_events
from aupt.metrics import ClipPrediction, assign_folds, auc, score_predictions
from aupt.metrics.counts import STATES
from aupt.metrics.measures import SubjectMetrics


def random_phases(rng, frames):
    return np.repeat(np.arange(frames) % 4, rng.integers(1, 7, frames))[:frames].astype(np.int8)


def random_prediction(rng, subject, frames=120):
    """With tied scores, and with frames that are not coded or not observed."""
    truth = random_phases(rng, frames)
    levels = (rng.integers(1, 6, frames) * (truth == Phase.APEX)).astype(np.int8)
    score = (0.7 * rng.random(frames) + 0.3 * (truth > 0)).round(1)
    truth[rng.random(frames) < 0.05] = Phase.UNKNOWN
    score[rng.random(frames) < 0.05] = np.nan
    events = tuple(event for event in find_events(random_phases(rng, frames)) if event.apex)
    level_scores = rng.random((frames, 5)) + 0.3 * np.eye(6)[levels, 1:]
    estimate = Estimate(score, events, rng.random(frames), level_scores)
    return ClipPrediction(subject, np.arange(frames) / 25, truth, levels, estimate)


@pytest.fixture(scope="module")
def predictions():
    rng = np.random.default_rng(0)
    return [random_prediction(rng, subject) for subject in "aabccd"]


def measured(predictions):
    subjects = sorted({prediction.subject for prediction in predictions})
    return SubjectMetrics(predictions, subjects).measures(np.ones((1, len(subjects)))).iloc[0]


def joined(predictions, part):
    return np.concatenate([part(prediction)[prediction.truth >= 0] for prediction in predictions])


@pytest.mark.parametrize("seed", range(3))
def test_auc_equals_scikit_learns_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(200) < 0.3
    score = (rng.normal(size=200) + truth).round(seed)
    assert auc(truth, score) == pytest.approx(reference.roc_auc_score(truth, score))


def test_activation_equals_scikit_learn_with_unseen_frames_as_inactive(predictions):
    truth = joined(predictions, lambda prediction: prediction.truth) > 0
    raw = joined(predictions, lambda prediction: prediction.estimate.score)
    score, found = np.nan_to_num(raw), measured(predictions)
    assert found["auc"] == pytest.approx(reference.roc_auc_score(truth, score))
    assert found["tracked"] == pytest.approx(np.isfinite(raw).mean())
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(reference, f"{name}_score")(truth, score >= 0.5)
        assert found[name] == pytest.approx(expected)


def test_phases_equal_scikit_learn(predictions):
    truth, found = joined(predictions, lambda prediction: prediction.truth), measured(predictions)
    said = joined(predictions, lambda prediction: prediction.estimate.phases).clip(0)
    f1 = reference.f1_score(truth, said, average=None)
    np.testing.assert_allclose(found[[f"f1_{state}" for state in STATES]], f1)
    assert found["f1_mean"] == pytest.approx(reference.f1_score(truth, said, average="macro"))
    assert found["auc_act"] == pytest.approx(reference.roc_auc_score(truth > 0, said > 0))
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(reference, f"{name}_score")(truth > 0, said > 0)
        assert found[f"{name}_act"] == pytest.approx(expected)
    confusion = [[found[f"{true}_as_{other}"] for other in STATES] for true in STATES]
    np.testing.assert_allclose(confusion, reference.confusion_matrix(truth, said, normalize="true"))


def test_levels_equal_scikit_learn_and_the_analysis_of_variance(predictions):
    def graded(part):
        return np.concatenate(
            [part(o)[(o.truth == Phase.APEX) & np.isfinite(o.estimate.score)] for o in predictions]
        )

    true, scores = graded(lambda o: o.levels) - 1, graded(lambda o: o.estimate.level_scores)
    found, said = measured(predictions), scores.argmax(1)
    areas = [reference.roc_auc_score(true == rank, scores[:, rank]) for rank in range(5)]
    np.testing.assert_allclose(found[[f"auc_level_{name}" for name in "ABCDE"]], areas)
    assert found["auc_level"] == pytest.approx(np.mean(areas))
    counts = [[found[f"level_{n}_{kind}"] for kind in ("tn", "fp", "fn", "tp")] for n in "ABCDE"]
    assert counts == reference.multilabel_confusion_matrix(true, said).reshape(5, 4).tolist()
    assert found["intensity_mae"] == pytest.approx(reference.mean_absolute_error(true, said))

    ratings = np.stack([true, said], 1).astype(float)
    targets, raters = ratings.mean(1, keepdims=True), ratings.mean(0)
    between = 2 * ((targets - ratings.mean()) ** 2).sum() / (len(true) - 1)
    error = ((ratings - targets - raters + ratings.mean()) ** 2).sum() / (len(true) - 1)
    assert found["intensity_icc"] == pytest.approx((between - error) / (between + error))


def test_a_weight_equals_repeating_the_subject(predictions):
    weights = {"a": 2, "b": 0, "c": 3, "d": 1}
    copies = [
        ClipPrediction(f"{o.subject}{copy}", o.time_s, o.truth, o.levels, o.estimate)
        for o in predictions
        for copy in range(weights[o.subject])
    ]
    weighted = SubjectMetrics(predictions, list(weights)).measures(
        np.array([[*weights.values()]], float)
    )
    pd.testing.assert_series_equal(weighted.iloc[0], measured(copies))


def test_tables_hold_each_fold_the_mean_and_an_interval(predictions):
    folds = {"a": "1", "b": "2", "c": "1", "d": "2"}
    scores = score_predictions({"AU1": predictions, "AU2": predictions[:3]}, folds)
    wide = scores.wide
    assert wide.index.tolist() == ["AU1", "AU2", "mean"]
    np.testing.assert_allclose(wide.loc["AU1"], measured(predictions))
    np.testing.assert_allclose(wide.loc["mean"], wide.iloc[:2].mean())
    second = scores.folds.query("fold == '2' and au == 'AU1'")["value"]
    np.testing.assert_allclose(second, measured([o for o in predictions if o.subject in "bd"]))
    low, high = scores.intervals.set_index(["au", "metric"]).loc["AU1", "auc"]
    assert low < wide.loc["AU1", "auc"] < high


def test_what_is_undefined_is_empty_and_not_zero():
    nothing = np.zeros(20, np.int8)
    silent = ClipPrediction(
        "a", np.arange(20) / 25, nothing, nothing, Estimate(np.zeros(20), (), nothing)
    )
    scores = score_predictions({"AU1": [silent]}, {"a": "1"})
    defined = scores.wide.loc["AU1"].dropna().to_dict()
    perfect = dict.fromkeys(["accuracy", "accuracy_act", "tracked"], 1)
    assert defined == perfect | {"events": 0, "false_events_per_min": 0}
    assert scores.intervals[["low", "high"]].isna().all(axis=None)


def test_a_clip_without_coded_phases_leaves_the_phase_measures_alone(predictions):
    truth = np.array([0, 0, 0, 4, 4, 4, 0, 0], np.int8)
    estimate = Estimate(np.ones(8), (Event(0, 7, (3, 4)),), np.ones(8))
    plain = ClipPrediction("e", np.arange(8) / 25, truth, truth * 0, estimate)
    names = [f"f1_{state}" for state in STATES]
    assert measured([plain])[names].isna().all()
    assert measured([plain])["f1_act"] == pytest.approx(6 / 11)
    np.testing.assert_array_equal(
        measured([*predictions, plain])[names], measured(predictions)[names]
    )


def test_folds_are_even_and_depend_on_names_alone():
    subjects = [f"s{number}" for number in range(11)]
    folds = assign_folds(subjects, 3, seed=1)
    assert sorted(np.bincount([*folds.values()])) == [3, 4, 4]
    assert assign_folds(subjects[::-1] * 2, 3, seed=1) == folds != assign_folds(subjects, 3, seed=2)
