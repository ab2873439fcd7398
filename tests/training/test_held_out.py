"""What is fitted on subjects whom the stage before it has not seen: signals, scores, thresholds."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import precision_recall_curve, roc_auc_score

from aupt.data import ManifestModule
from aupt.facs.parts import PARTS
from aupt.learn.calibration import Logistic
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.obstacles import Obstacle
from aupt.training.calibration import best_f1_cut, with_cut
from aupt.training.config import load_settings
from aupt.training.corpus import Corpus
from aupt.training.probe import fit_probe
from tests.corpus import MANIFEST, QUICK

SETTINGS = load_settings(QUICK)


@pytest.fixture(scope="module")
def corpus():
    data = ManifestModule(MANIFEST)
    data.prepare_data()
    data.setup("fit")
    return Corpus(data.tracked_clips(), FeatureSpace(SETTINGS.features, 25, torch.device("cpu")))


def test_a_subjects_signals_owe_nothing_to_their_own_labels(corpus, monkeypatch):
    monkeypatch.setattr("aupt.training.probe.LEAST_SUBJECTS", 2)
    first, *others = corpus.clips
    probe, probed = fit_probe(corpus, ["AU12"], SETTINGS)
    wrong = replace(corpus, clips=[replace(first, coding=others[0].coding), *others])
    misled, reprobed = fit_probe(wrong, ["AU12"], SETTINGS)
    assert not torch.allclose(probe.weight, misled.weight, atol=1e-4)
    before, after = (own.clips[0].trajectory.signals for own in (probed, reprobed))
    assert before.numpy() == pytest.approx(after.numpy(), abs=0.02)
    signals = torch.cat([c.trajectory.signals[:, 0] - c.rest.signals for c in probed.clips])
    assert roc_auc_score(corpus.phases("AU12") > 0, signals) > 0.85


def test_a_hidden_part_gives_no_labels(corpus):
    first, *others = corpus.clips
    obstacles = first.trajectory.obstacles.copy()
    obstacles[:, PARTS.index("mouth")] = Obstacle.HIDDEN
    masked = replace(first, trajectory=replace(first.trajectory, obstacles=obstacles))
    altered, rows = replace(corpus, clips=[masked, *others]), corpus.rows_of(first)
    assert (corpus.phases("AU12")[rows] >= 0).any()
    assert (altered.phases("AU12")[rows] < 0).all()
    assert not altered.levels("AU12")[rows].any()
    assert (altered.phases("AU45") == corpus.phases("AU45")).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_cut_has_the_best_f1(seed):
    rng = np.random.default_rng(seed)
    active = rng.random(200) < 0.2
    scores = rng.normal(2 * active)
    precision, recall, cuts = precision_recall_curve(active, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    assert best_f1_cut(torch.from_numpy(scores), torch.from_numpy(active)) == cuts[f1.argmax()]


def test_a_cut_becomes_even_odds():
    logistic = Logistic(torch.tensor([[0.0], [2.0]]), torch.tensor([0.0, -1.0]))
    at_cut = torch.tensor([[2.0]])
    assert logistic(at_cut).diff().item() == pytest.approx(3)
    assert with_cut(logistic, 3)(at_cut).diff().item() == pytest.approx(0, abs=1e-6)
