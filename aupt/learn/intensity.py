"""Intensity and its levels from a shape's change (Reilly Delannoy and McDonald 2008)."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from aupt.learn.checks import check_finite, check_shapes
from aupt.learn.embedding import Embedding, fit_embedding
from aupt.learn.svm import Kernel, fit_machines
from aupt.threads import one_thread

_RIDGE = 0.2  # Of the guide's regression, as a share of a coordinate's mean square.
_COMPONENTS = 8
_POINTS = 400
_NEIGHBOURS = 12
_REGULARISATION = 1e-2
# The spread that guiding leaves across the guide, as a share of that along it.
_WIDTH = 0.3
# The correlation with the guide below which an embedding has split, folded or collapsed.
_MIN_CORRELATION = 0.95
# Of the training rows above neutral, the share whose intensity is below 1.
_FULL_QUANTILE = 0.98
_KERNEL = Kernel("rbf", gamma=4.0)
_COST = 1.0
_GRID = 129
_RANK_TOLERANCE = 1e-4
_NEUTRAL_BELOW = 1  # Levels by which the neutral shape lies below the weakest level.
_NEUTRAL_WEIGHT = 0.02  # The weight, per graded row, of the neutral shape in the levels' line.


@dataclass(frozen=True)
class IntensityModel:
    """A trained model of one movement's intensity, as `fit_intensity` returns it.

    Calling it on shapes (N, D) gives their intensity (N,) from 0 to 1, and a score (N, L) for
    each of the L levels. The level with the highest score is the predicted one.

    Args:
        projection: (D, P) from shapes to the space that is embedded.
        embedding: Scaled to rise by 1 from the neutral shape to the strongest ones.
        neutral: The coordinate of the neutral shape.
        scores: (G, L) the levels' scores at G even steps of intensity from 0 to 1.
        counts: (L,) the number of training rows of each level.

    Example:
        >>> shapes = torch.linspace(0, 1, 30)[:, None]
        >>> model = fit_intensity(shapes, torch.arange(30) // 10, n_levels=3)
        >>> model.counts, model(shapes[-1:])[0]
        (tensor([10, 10, 10]), tensor([1.]))
    """

    projection: Tensor
    embedding: Embedding
    neutral: float
    scores: Tensor
    counts: Tensor

    def __post_init__(self) -> None:
        check_shapes(
            projection=(self.projection, "DP"),
            points=(self.embedding.points, "MP"),
            scores=(self.scores, "GL"),
            counts=(self.counts, "L"),
        )

    @property
    def has_levels(self) -> bool:
        """Whether any training row was graded. If not, the scores mean nothing."""
        return bool(self.counts.any())

    @one_thread()
    def movement(self, shapes: Tensor) -> Tensor:
        """The linear function (N,) of shapes (N, D) that is nearest to their intensity.

        Unlike the intensity, it is not bent by the embedding, nor cut off at 0 and 1.
        """
        points, placed = self.embedding.points.double(), self.embedding.coordinates - self.neutral
        slopes = points.pinverse(_RANK_TOLERANCE) @ placed.double()
        return (shapes.double() @ (self.projection.double() @ slopes)).to(shapes.dtype)

    @one_thread()
    def __call__(self, shapes: Tensor) -> tuple[Tensor, Tensor]:
        """The intensity (N,) from 0 to 1, and scores (N, L) whose argmax is the level."""
        check_shapes(projection=(self.projection, "DP"), shapes=(shapes, "ND"))
        placed = self.embedding(shapes.double() @ self.projection.double())
        value = (placed - self.neutral).clamp(0, 1).to(shapes.dtype)
        position = value * (len(self.scores) - 1)
        step = position.long().clamp(0, len(self.scores) - 2)
        scores = self.scores.to(shapes.dtype)
        return value, scores[step].lerp(scores[step + 1], (position - step)[:, None])


@torch.no_grad()
@one_thread()
def fit_intensity(
    shapes: Tensor,
    levels: Tensor,
    n_levels: int,
    *,
    absent: Tensor | None = None,
    guided: bool = True,
    classifier: Literal["svm", "gaussian"] = "svm",
) -> IntensityModel:
    """Learn the intensity of one movement, and its levels, from changes of shape.

    The shapes are embedded in one dimension by LLE, and the levels are scored on that coordinate.
    With many subjects, plain LLE may split, fold or follow identity. So the embedding must agree
    with a *guide*: the direction from weak to strong that a ridge regression finds. Intensity is
    0 at the neutral shape, and 1 from the 98th percentile of the training rows.

    Args:
        shapes: (N, D), aligned and with the subject's neutral shape subtracted.
        levels: (N,) from 0, the weakest, to n_levels - 1; or -1 where not graded. A fraction
            places a row within its level, the nearest whole number, if finer grades are known.
        n_levels: The number of levels.
        absent: (M, D) shapes without the movement. Where no two levels say which way is stronger,
            they tell it from the other movements that go on.
        guided: Shrink the directions in which shapes vary for other reasons (identity, other
            movements, noise) before embedding them. The paper does not.
        classifier: "svm" is the paper's one-against-all machines, with which a level without rows
            never has the best score. "gaussian" compares Gaussians of one width whose means lie
            on a line, which needs far fewer rows.

    Returns:
        The model. Called on shapes (M, D), it gives intensities (M,) and scores (M, n_levels).
        Without any graded row, only the intensities have meaning.

    Example:
        >>> shapes = torch.linspace(0, 1, 30)[:, None] * torch.tensor([3.0, -1.0])
        >>> value, scores = fit_intensity(shapes, torch.arange(30) // 10, 3)(shapes[[0, 15, 29]])
        >>> value.round(decimals=1), scores.argmax(1)
        (tensor([0.0000, 0.5000, 1.0000]), tensor([0, 1, 2]))
    """
    check_shapes(shapes=(shapes, "ND"), levels=(levels, "N"))
    check_finite(shapes=shapes)
    if n_levels < 1 or levels.min() < -1 or levels.max() >= n_levels - 0.5:
        raise ValueError(f"levels must lie between -1 and n_levels - 1 = {n_levels - 1}")
    shapes, graded = shapes.double(), levels > -1
    axis = _guide(shapes, levels, absent)
    if not (shapes @ axis > 0).any():
        raise ValueError("the shapes do not move away from neutral in any one direction")

    projection = (
        _guided_projection(shapes, axis) if guided else _principal_directions(shapes, _COMPONENTS)
    ).float()
    projected = shapes @ projection.double()
    embedding = _embed(projected, shapes @ axis)

    neutral, placed = embedding(torch.zeros_like(projected[:1])), embedding(projected)
    span = (placed - neutral)[placed > neutral + 1e-6].quantile(_FULL_QUANTILE)
    embedding = replace(embedding, coordinates=embedding.coordinates / span)
    value = ((placed - neutral) / span).clamp(0, 1)[graded]

    member = one_hot(levels[graded].double().round().long(), n_levels).T.bool()
    grid = torch.linspace(0, 1, _GRID, dtype=value.dtype, device=value.device)[:, None]
    if not graded.any():
        scores = grid.new_zeros(_GRID, n_levels)
    elif classifier == "svm":
        scores = _svm_scores(grid, value, member)
    else:
        scores = _gaussian_scores(grid, value, levels[graded].double(), n_levels)
    return IntensityModel(
        projection, embedding, float(neutral / span), scores.float(), member.sum(1)
    )


def _guide(shapes: Tensor, levels: Tensor, absent: Tensor | None) -> Tensor:
    """The direction (D,) from weak to strong: a ridge regression through the neutral shape.

    Its target is the level. Without two different levels it is whether the movement is there or,
    failing that, the distance from neutral.
    """
    graded = levels > -1
    if len(levels[graded].unique()) > 1:
        shapes, target = shapes[graded], levels[graded].double() + _NEUTRAL_BELOW
    elif absent is not None:
        target = torch.cat([shapes.new_ones(len(shapes)), shapes.new_zeros(len(absent))])
        shapes = torch.cat([shapes, absent.double()])
    else:
        target = shapes.norm(dim=1)
    moments = shapes.T @ shapes
    moments.diagonal().add_(_RIDGE * moments.diagonal().mean())
    return torch.linalg.solve_ex(moments, target @ shapes).result


def _principal_directions(shapes: Tensor, count: int) -> Tensor:
    """The leading principal directions (D, count) about the neutral shape."""
    return torch.linalg.eigh(shapes.T @ shapes).eigenvectors[:, -count:]


def _guided_projection(shapes: Tensor, axis: Tensor) -> Tensor:
    """A projection on the guide and on what it leaves unexplained, in which the guide dominates."""
    along = shapes @ axis
    movement = along @ shapes / (along @ along)
    rest = torch.eye(len(axis), device=axis.device) - axis.outer(movement)
    across = rest @ _principal_directions(shapes @ rest, _COMPONENTS - 1)
    shrink = _WIDTH * along.std(correction=0) / (shapes @ across).square().sum(1).mean().sqrt()
    shrink = shrink.fmin(1 / movement.norm())  # Never magnify, as there may be only rounding left.
    return torch.cat([axis[:, None], across * shrink], 1)


def _embed(rows: Tensor, guide: Tensor) -> Embedding:
    """An embedding of a sample of the distinct rows, whose coordinate rises with the guide."""
    table = torch.cat([guide[:, None], rows], 1).unique(dim=0)  # Sorted by the guide.
    sample = torch.linspace(0, len(table) - 1, min(len(table), _POINTS), device=rows.device)
    # A straight path to the mean ties in the neutral shape, however far it is from the rest.
    path = torch.arange(_NEIGHBOURS + 1, device=rows.device)[:, None] / (_NEIGHBOURS + 1)
    table = torch.cat([path * table.mean(0), table[sample.round().long()]])
    guide, points = table[:, 0], table[:, 1:].float()

    for neighbours in (_NEIGHBOURS, 2 * _NEIGHBOURS, 4 * _NEIGHBOURS):
        embedding = fit_embedding(points, min(neighbours, len(points) - 1), _REGULARISATION)
        correlation = torch.stack([embedding.coordinates, guide]).corrcoef()[0, 1]
        if correlation.abs() >= _MIN_CORRELATION:
            return replace(embedding, coordinates=embedding.coordinates * correlation.sign())
    # No embedding follows the movement, so the guide itself supplies the coordinates.
    return Embedding(points, guide.clone(), _NEIGHBOURS, _REGULARISATION)


def _gaussian_scores(grid: Tensor, value: Tensor, levels: Tensor, n_levels: int) -> Tensor:
    """Log-posteriors (G, L) of equally likely levels."""
    # A row of its own ties the line to the neutral shape, lightly, in case the levels hardly vary.
    design = torch.stack([torch.ones_like(levels), levels], 1)
    neutral = design.new_tensor([[1, -_NEUTRAL_BELOW]]) * (_NEUTRAL_WEIGHT * len(levels)) ** 0.5
    line = torch.linalg.solve(design.T @ design + neutral.T @ neutral, design.T @ value)
    means = line[0] + line[1] * torch.arange(n_levels, device=line.device)
    variance = (value - design @ line).square().mean() + line[1] ** 2 / 12
    return (-(grid - means).square() / (2 * variance.clamp(min=1e-6))).log_softmax(1)


def _svm_scores(grid: Tensor, value: Tensor, member: Tensor) -> Tensor:
    """One-against-all machines on the intensity, each with its two classes weighted equally.

    With one input they are stored as a table (G, L), which is smaller and quicker to evaluate.
    """
    share = member.double().mean(1, keepdim=True)
    cost = _COST / 2 / torch.where(member, share, 1 - share)
    machines = fit_machines(value[:, None], member, cost, _KERNEL)
    scores = torch.stack([machine(grid) for machine in machines], 1)
    return torch.where(member.any(1), scores, scores.min() - 1)
