import pickle

import numpy as np
import pytest
import torch
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.metrics import roc_auc_score

from aupt.learn.embedding import fit_embedding
from aupt.learn.intensity import fit_intensity


def faces(seed, rows=1200, n_levels=3, identity=0.3, others=0.5, noise=0.05, weakest=0.1):
    """A curved movement that differs by subject, amid other movements and noise.

    Returns shapes, levels and true strengths, sorted by subject, of whom there are 20.
    """
    generator = torch.Generator().manual_seed(seed)

    def normal(*shape):
        return torch.randn(*shape, generator=generator)

    share = torch.rand(rows, generator=generator)
    strength = (weakest + (1 - weakest) * share)[:, None]
    subject = torch.arange(rows) * 20 // rows
    movement = normal(60) + identity * normal(20, 60)[subject]
    rest = others * normal(rows, 4) @ normal(4, 60) + identity * normal(20, 60)[subject] / 2
    shapes = strength * movement + strength**2 * normal(60) / 3 + rest + noise * normal(rows, 60)
    return shapes / 100, (share * n_levels).long(), strength[:, 0]


def correlation(a, b):
    return np.corrcoef(np.asarray(a), np.asarray(b))[0, 1]


def test_the_embedding_matches_scikit_learn():
    X = faces(0, rows=300, identity=0, others=0.02)[0].double()
    peer = LocallyLinearEmbedding(n_neighbors=10, n_components=1, eigen_solver="dense").fit(X[:200])
    embedding = fit_embedding(X[:200], neighbours=10)
    scale = embedding.coordinates.numpy() @ peer.embedding_[:, 0]
    np.testing.assert_allclose(embedding.coordinates / scale, peer.embedding_[:, 0], atol=1e-6)
    np.testing.assert_allclose(embedding(X[200:]) / scale, peer.transform(X[200:])[:, 0], atol=1e-6)


@pytest.mark.parametrize(("seed", "n_levels"), [(0, 3), (1, 3), (2, 5)])
@pytest.mark.parametrize("classifier", ["svm", "gaussian"])
def test_levels_of_unseen_subjects(seed, n_levels, classifier):
    shapes, levels, strength = faces(seed, n_levels=n_levels)
    levels[:900:4] = -1
    intensity = fit_intensity(shapes[:900], levels[:900], n_levels, classifier=classifier)
    value, scores = intensity(shapes[900:])
    assert correlation(value, strength[900:]) > 0.95
    assert min(roc_auc_score(levels[900:] == k, scores[:, k]) for k in range(n_levels)) > 0.9
    assert (scores.argmax(1) - levels[900:]).abs().float().mean() < 0.3
    assert intensity(torch.zeros(1, 60))[0].item() == pytest.approx(0, abs=1e-9)
    assert 0 <= value.min() < value.max() == 1
    assert len(pickle.dumps(intensity)) < 50_000


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize("graded", [True, False])
@pytest.mark.parametrize("trap", ["islands", "duplicates", "outlier", "far from neutral", "tiny"])
def test_runs_from_weak_to_strong_despite(trap, graded, guided):
    weakest = 0.6 if trap == "far from neutral" else 0.1
    shapes, levels, strength = faces(3, 200, identity=0.1, others=0.1, weakest=weakest)
    rows = {
        "islands": (levels != 1).nonzero()[:, 0],
        "duplicates": torch.arange(0, 200, 8).repeat(30),
        "tiny": strength.argsort()[[20, 100, 180]],
    }.get(trap, torch.arange(200))
    training = shapes[rows]
    if trap == "outlier":
        training[0] = 50 * training[0].flip(0)
    known = levels[rows] if graded else torch.full_like(rows, -1)
    intensity = fit_intensity(training, known, 3, guided=guided)
    assert intensity.has_levels == graded
    assert correlation(intensity(shapes)[0], strength) > 0.9


@pytest.mark.parametrize("present", [[0, 2], [1]])
def test_absent_levels_are_never_predicted(present):
    shapes, levels, _ = faces(4, rows=200)
    graded = torch.isin(levels, torch.tensor(present))
    intensity = fit_intensity(shapes, torch.where(graded, levels, -1), 3)
    scores = intensity(torch.cat([shapes, 30 * shapes, -shapes]))[1]
    assert scores.isfinite().all()
    assert scores.argmax(1).unique().tolist() == present


def test_a_single_shape_sets_the_scale():
    shape = faces(5)[0][:1]
    intensity = fit_intensity(shape, torch.tensor([-1]), 3)
    value = intensity(shape * torch.tensor([[0], [0.5], [1]]))[0]
    np.testing.assert_allclose(value, [0, 0.5, 1], atol=0.05)
    assert intensity(shape[:0])[1].shape == (0, 3)


def test_bad_input_is_named():
    shapes, levels, _ = faces(0, rows=40)
    with pytest.raises(ValueError, match="levels must lie"):
        fit_intensity(shapes, levels, 2)
    with pytest.raises(ValueError, match="neutral"):
        fit_intensity(0 * shapes, levels, 3)
    with pytest.raises(ValueError, match="neighbours"):
        fit_embedding(shapes, neighbours=40)
