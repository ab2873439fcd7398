"""Where in a video to take samples so that they come at a model's frame rate.

A *frame* is what the video holds; a *sample* is what the model sees. A sample is a frame where one
lies close enough to the time due, and otherwise a blend of the two around it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import LONGEST_STEP_S, Times

_SNAP = 0.1
"""A frame this share of a period from the time due is used unblended, so 24 fps passes for 25."""


@dataclass(frozen=True)
class Samples:
    """Where M samples lie among a video's frames."""

    position: NDArray[np.float64]
    """(M,) the frame number, with a fraction for a blend."""
    run: NDArray[np.int64]
    """(M,) which unbroken run of observed frames it is in. A run's first frame is a sample."""

    def __len__(self) -> int:
        return len(self.position)

    @property
    def frames(self) -> NDArray[np.int64]:
        """(M,) the nearest frame."""
        return self.position.round().astype(np.int64)

    @cached_property
    def bounds(self) -> NDArray[np.int64]:
        """(M, 2) the first and the last sample of each one's run."""
        first = np.searchsorted(self.run, self.run)
        return np.stack([first, np.searchsorted(self.run, self.run, side="right") - 1], 1)

    def split_at(self, frames: NDArray[np.int64]) -> "Samples":
        """Return the same samples, with a new run beginning at each of some ascending frames."""
        return Samples(self.position, self.run + np.searchsorted(frames, self.position, "right"))

    def locate(self, frames: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the sample index of each of these observed frames, with a fraction between two."""
        before = np.searchsorted(self.position, frames, side="right") - 1
        between = np.interp(frames, self.position, np.arange(len(self)))
        return np.minimum(between, self.bounds[before, 1])


class Resampler:
    """Places samples at ``fps`` on the observed frames. With None, each such frame is a sample.

    It takes a video in stretches, and gives the same samples whatever their lengths.
    """

    def __init__(self, fps: float | None) -> None:
        self._period = fps and 1 / fps
        self._frame = self._run = -1
        self._due = 0.0
        self._previous = -np.inf

    def feed(self, time_s: Times, observed: NDArray[np.bool_]) -> Samples:
        """Return the samples that the next stretch of frames adds."""
        found: list[tuple[float, int]] = []
        for now, seen in zip(time_s.tolist(), observed.tolist(), strict=True):
            self._frame += 1
            step, self._previous = now - self._previous, now if seen else -np.inf
            if not seen:
                continue
            if step > LONGEST_STEP_S:
                self._run, self._due = self._run + 1, now
            if not self._period:
                found.append((self._frame, self._run))
                continue
            slack = _SNAP * min(self._period, step)
            while self._due < now - slack:
                found.append((self._frame - (now - self._due) / step, self._run))
                self._due += self._period
            if self._due <= now + slack:
                found.append((self._frame, self._run))
                self._due = now + self._period
        position, run = np.array(found, np.float64).reshape(-1, 2).T
        return Samples(position, run.astype(np.int64))


def blend(rows: Tensor, position: NDArray[np.float64]) -> Tensor:
    """Interpolate ``rows`` linearly at positions that may lie between two of them."""
    whole = np.floor(position)
    before = rows.index_select(0, torch.as_tensor(whole.astype(np.int64), device=rows.device))
    if (position == whole).all():
        return before
    after = rows.index_select(
        0, torch.as_tensor(np.ceil(position).astype(np.int64), device=rows.device)
    )
    weight = torch.as_tensor(position - whole, dtype=torch.float32, device=rows.device)
    mixed = before.float() + (after.float() - before) * weight.view(-1, *[1] * (rows.ndim - 1))
    return mixed if rows.is_floating_point() else mixed.round().to(rows.dtype)
