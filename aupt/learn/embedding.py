"""Locally linear embedding in one dimension (Roweis and Saul 2000)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.learn.checks import check_finite, check_shapes
from aupt.learn.chunks import chunk_size
from aupt.threads import one_thread

_CHUNK = 512


@dataclass(frozen=True)
class Embedding:
    """A fitted locally linear embedding (LLE) in one dimension.

    Calling it on rows X (N, D) gives their coordinates (N,). Each row is written as a weighted
    mean of its nearest points, and gets the same weighted mean of their coordinates.

    Args:
        points: The embedded rows (M, D).
        coordinates: Their coordinates (M,).
        neighbours: The number of nearest points that place a row.
        regularisation: Added to the diagonal of their Gram matrix, as a share of its trace.

    Example:
        >>> line = Embedding(torch.tensor([[0.0], [2.0]]), torch.tensor([0.0, 1.0]), 2, 1e-3)
        >>> line(torch.tensor([[1.0]]))
        tensor([0.5000])
    """

    points: Tensor
    coordinates: Tensor
    neighbours: int
    regularisation: float

    def __post_init__(self) -> None:
        check_shapes(points=(self.points, "MD"), coordinates=(self.coordinates, "M"))
        if not 0 < self.neighbours <= len(self.points):
            raise ValueError("neighbours must lie between 1 and the number of points")

    @one_thread()
    def __call__(self, X: Tensor) -> Tensor:
        """Coordinates (N,) of X (N, D): a row is the same mix of its neighbours in both spaces."""
        check_shapes(points=(self.points, "MD"), X=(X, "ND"))
        points, placed = self.points.double(), []
        for rows in X.double().split(chunk_size(X.device, _CHUNK)):
            nearest = torch.cdist(rows, points).topk(self.neighbours, largest=False).indices
            weights = _barycentric_weights(rows, points[nearest], self.regularisation)
            placed.append((weights * self.coordinates[nearest]).sum(1))
        return torch.cat(placed).to(X.dtype)


@torch.no_grad()
@one_thread()
def fit_embedding(X: Tensor, neighbours: int = 12, regularisation: float = 1e-3) -> Embedding:
    """Fit a locally linear embedding in one dimension.

    It equals scikit-learn's ``LocallyLinearEmbedding`` up to sign and scale.

    Args:
        X: Rows (N, D).
        neighbours: The number of nearest rows that each row is rebuilt from, less than N.
        regularisation: Added to the diagonal of their Gram matrix, as a share of its trace.

    Returns:
        The embedding. Its `coordinates` (N,) have mean 0, variance 1 and an arbitrary sign.

    Example:
        >>> angle = torch.linspace(0, 4, 50)
        >>> arc = torch.stack([angle.cos(), angle.sin()], 1)
        >>> steps = fit_embedding(arc, neighbours=4).coordinates.diff()
        >>> bool((steps > 0).all() or (steps < 0).all())
        True
    """
    check_shapes(X=(X, "ND"))
    check_finite(X=X)
    if not 0 < neighbours < len(X):
        raise ValueError(f"neighbours must lie between 1 and {len(X) - 1}, the other rows")
    if not regularisation > 0:
        raise ValueError("regularisation must be above 0")
    points = X.double()
    distances = torch.cdist(points, points).fill_diagonal_(torch.inf)
    nearest = distances.topk(neighbours, largest=False).indices
    weights = _barycentric_weights(points, points[nearest], regularisation)
    residual = torch.zeros_like(distances).scatter_(1, nearest, -weights).fill_diagonal_(1)
    # Adding 1 everywhere lifts the constant eigenvector from the bottom, even among other zeros.
    vectors = torch.linalg.eigh(residual.T @ residual + 1).eigenvectors
    return Embedding(X.clone(), vectors[:, 0] * len(X) ** 0.5, neighbours, regularisation)


def _barycentric_weights(rows: Tensor, neighbours: Tensor, regularisation: float) -> Tensor:
    """The weights (N, K), summing to 1, that best rebuild each row from its neighbours."""
    offsets = neighbours - rows[:, None]
    gram = offsets @ offsets.mT
    diagonal = gram.diagonal(dim1=1, dim2=2)
    trace = diagonal.sum(1, keepdim=True)
    diagonal += regularisation * torch.where(trace > 0, trace, 1)
    weights = torch.linalg.solve_ex(gram, torch.ones_like(diagonal)[..., None]).result[..., 0]
    return weights / weights.sum(1, keepdim=True)
