"""Least-squares similarity transforms between sets of 2-D or 3-D points."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Similarity:
    """A similarity transform, which maps a point p to `scale * rotation @ p + shift`.

    Leading dimensions hold separate transforms. The fields are float64, so that TF32 and autocast
    do not affect them.
    """

    scale: Tensor
    """(...)"""
    rotation: Tensor
    """(..., D, D), never a reflection."""
    shift: Tensor
    """(..., D)"""

    def __call__(self, points: Tensor) -> Tensor:
        """Return the (..., N, D) points transformed, in their own dtype."""
        turned = points.double() @ self.rotation.mT
        return (self.scale[..., None, None] * turned + self.shift[..., None, :]).to(points.dtype)


def fit_similarity(source: Tensor, target: Tensor) -> Similarity:
    """Fit the similarity transform that brings one set of points closest to another.

    This is Umeyama's (1991) least-squares solution. Leading dimensions broadcast.

    Args:
        source: (..., N, D) points. If they all coincide, the scale is 0 and there is no rotation.
        target: (..., N, D) where each point should go.

    Returns:
        The transform from `source` to `target`.

    Example:
        >>> triangle = torch.tensor([[0.0, 0], [1, 0], [0, 1]])
        >>> fit_similarity(triangle, 2 * triangle + 5).scale.float()
        tensor(2.)
    """
    source, target = source.double(), target.double()
    source_mean, target_mean = source.mean(-2, keepdim=True), target.mean(-2, keepdim=True)
    source, target = source - source_mean, target - target_mean
    u, singular, vh = torch.linalg.svd(target.mT @ source)
    signs = torch.ones_like(singular)
    signs[..., -1] = torch.linalg.det(u @ vh).sign()
    rotation = (u * signs[..., None, :]) @ vh
    spread = source.square().sum((-2, -1)).clamp_min(torch.finfo(torch.float64).tiny)
    scale = (singular * signs).sum(-1) / spread
    shift = target_mean - scale[..., None, None] * (source_mean @ rotation.mT)
    return Similarity(scale, rotation, shift.squeeze(-2))


def generalised_procrustes(shapes: Tensor, iterations: int = 10) -> Tensor:
    """Find the mean of shapes after aligning each to that mean (Gower 1975).

    Args:
        shapes: (S, N, D) S shapes of N points each.
        iterations: How often to align and average.

    Returns:
        (N, D) the mean shape. It is centred, has norm 1, and is oriented about like the first.
    """
    mean = shapes[0]
    for _ in range(iterations):
        mean = fit_similarity(shapes, mean)(shapes).mean(0)
        mean = mean - mean.mean(0)
        mean = mean / mean.norm()
    return mean
