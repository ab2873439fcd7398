import numpy as np
import pytest
import torch
from scipy.spatial import procrustes
from scipy.stats import special_ortho_group
from torch.testing import assert_close

from aupt.face.procrustes import fit_similarity, generalised_procrustes


def scatter(shape, count, rng):
    """Copies of a shape, each turned, scaled and shifted."""
    dimensions = shape.shape[-1]
    rotation = special_ortho_group.rvs(dimensions, count, random_state=rng)
    scale, shift = rng.uniform(0.2, 5, (count, 1, 1)), rng.normal(0, 9, (count, 1, dimensions))
    return torch.tensor(scale * shape @ rotation.mT + shift)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_fit_leaves_the_residual_that_scipy_leaves(dimensions):
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(12, dimensions))
    sources = scatter(shape + rng.normal(0, 0.1, (5, *shape.shape)), 5, rng)
    moved = fit_similarity(sources, torch.tensor(shape))(sources).numpy()
    residual = ((moved - shape) ** 2).sum((1, 2)) / ((shape - shape.mean(0)) ** 2).sum()
    assert residual == pytest.approx([procrustes(shape, source)[2] for source in sources.numpy()])


def test_fit_never_reflects():
    shape = torch.tensor(np.random.default_rng(1).normal(size=(9, 3)))
    fit = fit_similarity(shape, shape * torch.tensor([-1, 1, 1]))
    assert torch.linalg.det(fit.rotation) == pytest.approx(1)


def test_points_that_coincide_give_no_nan():
    fit = fit_similarity(torch.zeros(4, 2), torch.eye(4, 2))
    assert_close(fit(torch.zeros(1, 2)), torch.tensor([[0.25, 0.25]]))


def test_generalised_procrustes_finds_the_common_shape():
    rng = np.random.default_rng(2)
    shape = rng.normal(size=(15, 2))
    mean = generalised_procrustes(scatter(shape + rng.normal(0, 0.1, (400, 15, 2)), 400, rng))
    assert procrustes(shape, mean.numpy())[2] < 1e-4
    assert mean.norm() == pytest.approx(1)
    assert mean.mean(0).abs().max() < 1e-12
