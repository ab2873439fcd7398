import numpy as np
import pytest
import torch

from aupt.face.landmarks import template
from aupt.features.geometry import Geometry
from aupt.features.measures import MEASURES, POINTS, measure_matrix

NAMES = [measure.name for measure in MEASURES]
FACE = template(torch.device("cpu"))[POINTS, :2]


def measured(shape):
    return dict(zip(NAMES, (shape.flatten().double() @ measure_matrix()).tolist(), strict=True))


def mirrored(shape):
    """Each point's twin is the one that lies at its mirror image in the symmetric template."""
    flip = torch.tensor([-1.0, 1.0])
    distance, twins = torch.cdist(FACE.double() * flip, FACE.double()).min(1)
    assert distance.max() < 1e-4
    return shape[twins] * flip


def test_measures_have_the_signs_that_their_names_say():
    values = measured(FACE)
    for name in ("eye opening", "inner brow", "brow gap", "mouth width", "mouth height", "jaw"):
        assert values[name] > 0.03, name
    assert values["lip corner"] < -0.5


def test_a_mirror_changes_only_the_sign_of_the_asymmetry_measures():
    shape = FACE + 0.02 * torch.randn(FACE.shape, generator=torch.Generator().manual_seed(0))
    values, twins = measured(shape), measured(mirrored(shape))
    for measure in MEASURES:
        sign = -1 if measure.asymmetry else 1
        assert twins[measure.name] == pytest.approx(sign * values[measure.name], abs=1e-6)


def test_views_equal_a_plain_loop_and_stay_within_the_run():
    shapes = FACE + 0.01 * torch.randn(90, *FACE.shape, generator=torch.Generator().manual_seed(1))
    bounds = torch.tensor([[0, 59]] * 60 + [[60, 89]] * 30)
    column = NAMES.index("jaw")
    got = Geometry(25)(shapes, FACE, torch.arange(90), bounds).view(90, -1, len(NAMES))[..., column]
    jaw, rest = np.array([measured(shape)["jaw"] for shape in shapes]), measured(FACE)["jaw"]
    for t, (first, last) in enumerate(bounds.tolist()):
        at = dict(
            zip(range(-38, 39), jaw[np.arange(t - 38, t + 39).clip(first, last)], strict=True)
        )
        now, near = at[0], [at[k] for k in range(-2, 3)]
        views = [now, now - rest, min(near) - rest, max(near) - rest]
        views += [at[k] - at[-k] for k in (1, 2, 4)] + [now - at[-1], at[1] - now]
        for span in (5, 12, 38):
            sides = [[at[sign * k] for k in range(span + 1)] for sign in (-1, 1)]
            above, below = [now - min(s) for s in sides], [max(s) - now for s in sides]
            views += [*above, *below, min(above), min(below)]
        assert got[t].tolist() == pytest.approx(views, abs=1e-6)
