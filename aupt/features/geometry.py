"""Features of the landmarks: each measure, its offset from rest, and how it moves."""

import torch
from torch import Tensor, nn

from aupt.features.measures import MEASURES, measure_matrix

_STEPS_S = (0.04, 0.08, 0.16)
_SPANS_S = (0.2, 0.5, 1.5)
_SIDES = ("above before", "above after", "below before", "below after")
_SMALLEST_REST = 0.02


class Geometry(nn.Module):
    """Describes frames by the shape of the face and its course, for video at ``fps``.

    The features are ordered by view, then by measure. The views are: the value; its offset from
    rest; the lowest and highest offset within 0.08 s; the change across the frame and into and
    out of it; and for three spans, the value against the lowest and the highest before and after
    it, with the depth of the dip and the height of the bump that these make.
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
        """Those that say where the face is."""
        self.moving_views = [*map(names.index, ["offset", *_STEPS_S[1:], *middle])]
        """Those that say where it is going."""
        self.register_buffer("matrix", measure_matrix(), persistent=False)
        self.register_buffer("relative", torch.tensor([m.relative for m in MEASURES]), False)

    def forward(self, shapes: Tensor, rest: Tensor, frames: Tensor, bounds: Tensor) -> Tensor:
        """(N, n_features) for ``frames`` (N,) of ``shapes`` (T, P, 2), given the ``rest`` (P, 2).

        ``bounds`` (N, 2) are the first and last frame that each may see: those of its tracked run.
        """
        reach = self.spans[-1]
        around = frames[:, None] + torch.arange(-reach, reach + 1, device=frames.device)
        needed, index = around.clamp(bounds[:, :1], bounds[:, 1:]).unique(return_inverse=True)
        resting = self._measure(rest)
        unit = torch.where(self.relative, resting.clamp_min(_SMALLEST_REST), 1)
        course, resting = (self._measure(shapes[needed]) / unit)[index], resting / unit

        now = course[:, reach]
        near = course[:, reach - self.steps[1] : reach + self.steps[1] + 1]
        views = [now, now - resting, near.amin(1) - resting, near.amax(1) - resting]
        views += [course[:, reach + step] - course[:, reach - step] for step in self.steps]
        views += [now - course[:, reach - self.steps[0]], course[:, reach + self.steps[0]] - now]
        for span in self.spans:
            sides = course[:, reach - span : reach + 1], course[:, reach : reach + span + 1]
            above = [now - side.amin(1) for side in sides]
            below = [side.amax(1) - now for side in sides]
            views += [*above, *below, torch.minimum(*above), torch.minimum(*below)]
        return torch.cat(views, 1)

    def _measure(self, shapes: Tensor) -> Tensor:
        return (shapes.flatten(-2).double() @ self.matrix).float()
