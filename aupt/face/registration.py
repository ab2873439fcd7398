"""Registration: aligning the face in every frame to the same place in a 200x200 grey image."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face.crop import crop_and_resize
from aupt.face.landmarks import (
    LEFT_EYE_CORNERS,
    MOUTH_CORNERS,
    NOSE_TIP,
    RIGHT_EYE_CORNERS,
    STABLE,
    template,
)
from aupt.face.procrustes import fit_similarity
from aupt.face.roi import ROI, Image

FACE_SIZE = 200
# In pixels. These keep both raised brows and the chin in view.
EYE_DISTANCE = 72
_EYE_HEIGHT = 60
_PAPER_POINTS = (LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS, (NOSE_TIP, NOSE_TIP), MOUTH_CORNERS)
"""The eyes, the nose and the mouth, each midway between two landmarks."""


def registration_rois(landmarks: NDArray[np.float64], registration: str, smoothing: float) -> ROI:
    """Find the ROI of each frame that aligns its face with the template.

    Args:
        landmarks: (T, 478, 3) `Detection.landmarks` of consecutive frames.
        registration: "stable" aligns the points that expressions hardly move, and "paper" the
            eyes, the nose and the mouth.
        smoothing: The sigma, in frames, of a Gaussian that smooths the ROIs over time.

    Returns:
        (T, 2) ROIs for `register`.
    """
    source = _anchors(torch.from_numpy(landmarks[..., :2]), registration)
    fit = fit_similarity(source, _target(registration))
    rotation = torch.view_as_complex(fit.rotation[..., 0].contiguous())
    edge = 1 / (fit.scale * rotation).numpy()
    centre = -torch.view_as_complex(fit.shift).numpy() * edge
    return _smooth(np.stack([centre, edge], axis=1), smoothing)


def register(image: Image, roi: ROI) -> NDArray[np.uint8]:
    """Crop one of `registration_rois` from its (H, W, 3) image, as a (200, 200) grey face."""
    face = crop_and_resize([image], roi[None], FACE_SIZE, grey=True)[0, ..., 0]
    return (face * 255 + 0.5).astype(np.uint8)


def registered_template() -> Tensor:
    """Return where the template's landmarks lie in a registered face.

    Returns:
        (478, 2) x and y, from -0.5 at the image's left and top to 0.5 at its right and bottom.
    """
    shape = template(torch.device("cpu"))[:, :2]
    left, right = _anchors(shape, "paper")[:2]
    pixels = (shape - (left + right) / 2) * EYE_DISTANCE / (right - left).norm()
    return (pixels + torch.tensor([0, _EYE_HEIGHT - FACE_SIZE / 2])) / FACE_SIZE


@cache
def _target(registration: str) -> Tensor:
    """Where the anchors should lie in a registered face."""
    return _anchors(registered_template(), registration)


def _anchors(shape: Tensor, registration: str) -> Tensor:
    if registration == "paper":
        return shape[..., torch.tensor(_PAPER_POINTS), :].mean(-2)
    return shape[..., STABLE, :]


def _smooth(rois: ROI, sigma: float) -> ROI:
    """A Gaussian over time. Near the ends it fits a line, so a moving head does not lag there."""
    if sigma == 0 or len(rois) == 1:
        return rois
    frames = np.arange(len(rois))
    lag = frames - frames[:, None]
    weights = np.exp(-0.5 * (lag / sigma) ** 2)
    slope, spread = ((weights * lag**power).sum(1, keepdims=True) for power in (1, 2))
    weights *= spread - slope * lag + 1e-12
    return weights @ rois / weights.sum(1, keepdims=True)
