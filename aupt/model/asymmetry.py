"""On which side of the face an AU acts, from the difference between the two sides' landmarks."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from aupt.features.measures import MEASURES, measure_matrix

_ONE_SIDED: dict[str, dict[str, float]] = {
    "AU1": {"inner brow": 0.03},
    "AU2": {"outer brow": 0.046},
    "AU4": {"inner brow": -0.025, "lower lid": 0.009},
    "AU6": {"eye opening": -0.057, "lower lid": 0.014},
    "AU10": {"upper lip": 0.015, "lip corner over nose": 0.039},
    "AU12": {"lip corner over nose": 0.062},
    "AU14": {"mouth width": 0.021},
    "AU43": {"upper lid": -0.044},
}
"""For each AU with sides: by how much some measures differ between the sides when it acts on one
alone at full strength, in eye distances. The figures are the mesh's on rendered faces."""
_LEAST_INTENSITY = 0.3
_LEAST_NEUTRAL_FRAMES = 5

SIDED_AUS = tuple(_ONE_SIDED)


def side_difference(au: str, shapes: Tensor) -> Tensor:
    """Return how much more a sided AU shows on the person's left, for shapes (M, P, 2)."""
    return shapes.flatten(1).double() @ _weights(au).to(shapes.device)


def asymmetry(
    difference: NDArray[np.float64], intensity: NDArray[np.float64], active: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Scale an AU's ``side_difference`` to -1 (only the person's right) to 1 (only their left).

    No face is symmetric, and none looks so from the side. So the difference is taken from that of
    the clip's frames without the AU, if there are any.

    Args:
        difference: (T,) NaN where the face was not observed.
        intensity: (T,) the AU's, from 0 to 1.
        active: (T,) whether a frame lies in an event. Other frames get 0.
    """
    neutral = difference[~active & ~np.isnan(difference)]
    usual = np.median(neutral) if len(neutral) >= _LEAST_NEUTRAL_FRAMES else 0
    share = (difference - usual) / np.maximum(intensity, _LEAST_INTENSITY)
    return share.clip(-1, 1) * active + 0.0  # Adding 0 turns -0 into 0.


@cache
def _weights(au: str) -> Tensor:
    by_name = {measure.name: replace(measure, asymmetry=True) for measure in MEASURES}
    matrix = measure_matrix(tuple(by_name[name] for name in _ONE_SIDED[au]))
    full = matrix.new_tensor(list(_ONE_SIDED[au].values()))
    # The person's left is the image's right.
    return -matrix @ full / full.square().sum()
