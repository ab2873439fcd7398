"""Brings a face to the same place in a 200x200 grey picture, frame after frame."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face import points
from aupt.face.procrustes import fit_similarity
from aupt.face.settings import TrackingSettings
from aupt.face.shape import template
from aupt.face.squares import Image, Squares, cut

FACE_SIZE = 200
_EYE_DISTANCE = 80
_EYE_HEIGHT = 62
_LUMA = np.array([0.299, 0.587, 0.114], np.float32) * 255  # ITU-R BT.601
_PAPER_POINTS = (
    points.LEFT_EYE_CORNERS,
    points.RIGHT_EYE_CORNERS,
    (points.NOSE_TIP, points.NOSE_TIP),
    points.MOUTH_CORNERS,
)
"""The eyes, the nose and the mouth, each midway between two landmarks."""


def registration_squares(landmarks: NDArray[np.float64], settings: TrackingSettings) -> Squares:
    """The steadied square to cut from each frame of an unbroken run of (T, 478, 3) landmarks."""
    target = template(torch.device("cpu"))[:, :2]
    left, right = _anchors(target, "paper")[:2]
    target = (target - (left + right) / 2) * (_EYE_DISTANCE / FACE_SIZE / (right - left).norm())
    target[:, 1] += _EYE_HEIGHT / FACE_SIZE - 0.5
    source = torch.from_numpy(landmarks[..., :2])
    # Fitted towards the template, a turned head is enlarged less than the other way round.
    fit = fit_similarity(*(_anchors(shape, settings.registration) for shape in (source, target)))
    turn = torch.view_as_complex(fit.rotation[..., 0].contiguous())
    edge = 1 / (fit.scale * turn).numpy()
    centre = -torch.view_as_complex(fit.shift).numpy() * edge
    return _smooth(np.stack([centre, edge], axis=1), settings.smoothing)


def register(image: Image, square: Squares) -> NDArray[np.uint8]:
    """(200, 200) the grey face."""
    return np.rint(cut([image], square[None], FACE_SIZE)[0] @ _LUMA).astype(np.uint8)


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
