"""Geometric features: distances between landmarks, and how they change over time."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from aupt.features.measures import MEASURES, measure_matrix

_STEPS_S = (0.04, 0.08, 0.16)
_SPANS_S = (0.2, 0.5, 1.5)
_SIDES = ("above before", "above after", "below before", "below after")
_SMALLEST_REST = 0.02


class Geometry(nn.Module):
    """Describes frames by the distances in `MEASURES`, and by how these change over time.

    Each measure gives `n_views` features, called its views. Features are ordered by view, then by
    measure. The views are:

    - the value, and its offset from the resting face;
    - the lowest and the highest offset within 0.08 s;
    - the change from 0.04, 0.08 and 0.16 s before the frame to as long after it;
    - the change over the 0.04 s before the frame, and over the 0.04 s after it;
    - for spans of 0.2, 0.5 and 1.5 s: how far the value lies above the minimum and below the
      maximum of the span before and of the span after, and from these the height of a peak and
      the depth of a dip at the frame.

    Args:
        fps: The frame rate, which turns those times into frames.

    Example:
        >>> from aupt.features.measures import POINTS
        >>> shapes = torch.rand(50, len(POINTS), 2)
        >>> frames, bounds = torch.tensor([7, 8]), torch.tensor([[0, 49], [0, 49]])
        >>> Geometry(fps=25)(shapes, shapes[0], frames, bounds).shape
        torch.Size([2, 918])
    """

    matrix: Tensor
    relative: Tensor

    def __init__(self, fps: float) -> None:
        super().__init__()
        self.steps = [max(round(seconds * fps), 1) for seconds in _STEPS_S]
        self.spans = [max(round(seconds * fps), 2) for seconds in _SPANS_S]
        names: list[object] = ["value", "offset", "lowest", "highest", *_STEPS_S, "into", "out of"]
        names += [(span, view) for span in _SPANS_S for view in (*_SIDES, "bump", "dip")]
        self.n_views, self.n_features = len(names), len(names) * len(MEASURES)
        _, middle, longest = ([(span, side) for side in _SIDES] for span in _SPANS_S)
        self.still_views = [*map(names.index, ["value", "offset", "lowest", "highest", *longest])]
        """The views that describe the face's current shape."""
        self.moving_views = [*map(names.index, ["offset", *_STEPS_S[1:], *middle])]
        """The views that describe its movement."""
        self.register_buffer("matrix", measure_matrix().clone(), persistent=False)
        self.register_buffer("relative", torch.tensor([m.relative for m in MEASURES]), False)

    def forward(self, shapes: Tensor, rest: Tensor, frames: Tensor, bounds: Tensor) -> Tensor:
        """Compute the features of some frames.

        Args:
            shapes: (T, len(POINTS), 2) the frontal x and y of the landmarks in `POINTS`.
            rest: (len(POINTS), 2) the same for the resting face.
            frames: (N,) the frames to describe.
            bounds: (N, 2) the first and last frame of each one's tracked run. No feature looks
                beyond them.

        Returns:
            (N, n_features) `float32`.
        """
        resting = self._measure(rest)
        unit = torch.where(self.relative, resting.clamp_min(_SMALLEST_REST), 1)
        return self.views(
            lambda rows: self._measure(shapes[rows]) / unit, resting / unit, frames, bounds
        )

    def views(
        self, read: Callable[[Tensor], Tensor], resting: Tensor, frames: Tensor, bounds: Tensor
    ) -> Tensor:
        """Compute the same views of any S series.

        Args:
            read: Returns the series' values (M, S) at M frames.
            resting: (S,) their values at rest.
            frames: (N,) the frames to describe.
            bounds: (N, 2) the first and last frame of each one's tracked run.

        Returns:
            (N, n_views * S), ordered by view and then by series.
        """
        reach = self.spans[-1]
        around = frames[:, None] + torch.arange(-reach, reach + 1, device=frames.device)
        needed, index = around.clamp(bounds[:, :1], bounds[:, 1:]).unique(return_inverse=True)
        series = read(needed)[index]
        now = series[:, reach]
        near = series[:, reach - self.steps[1] : reach + self.steps[1] + 1]
        views = [now, now - resting, near.amin(1) - resting, near.amax(1) - resting]
        views += [series[:, reach + step] - series[:, reach - step] for step in self.steps]
        views += [now - series[:, reach - self.steps[0]], series[:, reach + self.steps[0]] - now]
        for span in self.spans:
            sides = series[:, reach - span : reach + 1], series[:, reach : reach + span + 1]
            above = [now - side.amin(1) for side in sides]
            below = [side.amax(1) - now for side in sides]
            views += [*above, *below, torch.minimum(*above), torch.minimum(*below)]
        return torch.cat(views, 1)

    def _measure(self, shapes: Tensor) -> Tensor:
        return (shapes.flatten(-2).double() @ self.matrix).float()
