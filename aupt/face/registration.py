"""Brings a face to the same place in a 200x200 grey picture, frame after frame."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face import points
from aupt.face.procrustes import fit_similarity
from aupt.face.resampling import cut
from aupt.face.settings import TrackingSettings
from aupt.face.shape import template
from aupt.face.squares import Image, Squares

FACE_SIZE = 200
EYE_DISTANCE = 72
"""With the height, this keeps raised brows and the chin in view."""
_EYE_HEIGHT = 60
_PAPER_POINTS = (
    points.LEFT_EYE_CORNERS,
    points.RIGHT_EYE_CORNERS,
    (points.NOSE_TIP, points.NOSE_TIP),
    points.MOUTH_CORNERS,
)
"""The eyes, the nose and the mouth, each midway between two landmarks."""


def registration_squares(landmarks: NDArray[np.float64], settings: TrackingSettings) -> Squares:
    """The steadied square to cut from each frame of an unbroken run of (T, 478, 3) landmarks."""
    source = _anchors(torch.from_numpy(landmarks[..., :2]), settings.registration)
    fit = fit_similarity(source, _target(settings.registration))
    turn = torch.view_as_complex(fit.rotation[..., 0].contiguous())
    edge = 1 / (fit.scale * turn).numpy()
    centre = -torch.view_as_complex(fit.shift).numpy() * edge
    return _smooth(np.stack([centre, edge], axis=1), settings.smoothing)


def register(image: Image, square: Squares) -> NDArray[np.uint8]:
    """(200, 200) the grey face."""
    return (cut([image], square[None], FACE_SIZE, grey=True)[0, ..., 0] * 255 + 0.5).astype(
        np.uint8
    )


def registered_template() -> Tensor:
    """(478, 2) the template face in the registered picture, in its sides from its centre."""
    shape = template(torch.device("cpu"))[:, :2]
    left, right = _anchors(shape, "paper")[:2]
    pixels = (shape - (left + right) / 2) * EYE_DISTANCE / (right - left).norm()
    return (pixels + torch.tensor([0, _EYE_HEIGHT - FACE_SIZE / 2])) / FACE_SIZE


@cache
def _target(registration: str) -> Tensor:
    """Where the anchors belong."""
    return _anchors(registered_template(), registration)


def _anchors(shape: Tensor, registration: str) -> Tensor:
    if registration == "paper":
        return shape[..., torch.tensor(_PAPER_POINTS), :].mean(-2)
    return shape[..., points.STABLE, :]


def _smooth(squares: Squares, sigma: float) -> Squares:
    """A Gaussian over time. Near the ends it fits a line, so a moving head does not lag there."""
    if sigma == 0 or len(squares) == 1:
        return squares
    frames = np.arange(len(squares))
    lag = frames - frames[:, None]
    weights = np.exp(-0.5 * (lag / sigma) ** 2)
    slope, spread = ((weights * lag**power).sum(1, keepdims=True) for power in (1, 2))
    weights *= spread - slope * lag + 1e-12
    return weights @ squares / weights.sum(1, keepdims=True)
