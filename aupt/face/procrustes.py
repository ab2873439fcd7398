"""Least-squares similarity transforms between sets of 2-D or 3-D points."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, slots=True)
class Similarity:
    """Maps a point p to `scale * rotation @ p + shift`. The fields share leading dimensions.

    They are float64, which TF32 and autocast leave alone.
    """

    scale: Tensor
    """(...)"""
    rotation: Tensor
    """(..., D, D), never a reflection."""
    shift: Tensor
    """(..., D)"""

    def __call__(self, points: Tensor) -> Tensor:
        """Moves (..., N, D) points."""
        turned = points.double() @ self.rotation.mT
        return (self.scale[..., None, None] * turned + self.shift[..., None, :]).to(points.dtype)


def fit_similarity(source: Tensor, target: Tensor) -> Similarity:
    """The similarity that brings (..., N, D) `source` closest to `target` (Umeyama 1991).

    Leading dimensions broadcast. A source whose points coincide gets scale 0 and no rotation.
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
    """The (N, D) mean of (S, N, D) shapes once each is aligned to it (Gower 1975).

    The mean is centred, has norm 1 and is turned about like the first shape.
    """
    mean = shapes[0]
    for _ in range(iterations):
        mean = fit_similarity(shapes, mean)(shapes).mean(0)
        mean = mean - mean.mean(0)
        mean = mean / mean.norm()
    return mean
