"""All that is kept in memory of one face in one clip: under 1 kB a frame."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face import Track, face_box, frontalise, head_pose
from aupt.facs import Times, before_pause
from aupt.features.measures import POINTS
from aupt.pipeline.rows import Rows
from aupt.pipeline.sampling import Sampler, Samples, blend
from aupt.pipeline.settings import FeatureSettings

_MOVED, _RESIZED = 0.35, 1.25
"""A face that returns this many of its sizes away, or this many times as large, has jumped."""


@dataclass(frozen=True)
class Trace:
    time_s: Times
    tracked: NDArray[np.bool_]
    observed: NDArray[np.bool_]
    """(T,) tracked, not turned further than the settings allow, and not before a hole in time."""
    placement: NDArray[np.float32]
    """(T, 6) the face's x, y and size, then yaw, pitch and roll."""
    samples: Samples
    shapes: Tensor
    """(M, P, 2) at the samples."""
    portrait: NDArray[np.uint8] | None
    """The first registered face, to show who was followed."""

    @property
    def cuts(self) -> NDArray[np.int64]:
        """The frames in which a lost face returns after a jump, as at a scene cut."""
        frames = np.flatnonzero(self.observed)
        gaps = np.flatnonzero(np.diff(frames) > 1)
        before, after = self.placement[frames[gaps]], self.placement[frames[gaps + 1]]
        moved = np.hypot(*(after - before)[:, :2].T) > _MOVED * before[:, 2]
        resized = np.abs(np.log(after[:, 2] / before[:, 2])) > np.log(_RESIZED)
        return frames[gaps + 1][moved | resized]

    @property
    def x(self) -> NDArray[np.float32]:
        """The face's x in the frames that show it."""
        return self.placement[self.tracked, 0]


class Tracer:
    """Is fed a face's track in stretches, and keeps its ``Trace``."""

    def __init__(self, settings: FeatureSettings, fps: float) -> None:
        self._settings = settings
        self._sampler = Sampler(fps)
        self._time_s, self._tracked, self._observed = Rows("f8"), Rows(bool), Rows(bool)
        self._placement = Rows("f4", 6)
        self._position, self._run, self._shapes = Rows("f8"), Rows("i8"), Rows("f4", len(POINTS), 2)
        self._last_shape = torch.empty(0, len(POINTS), 2)
        self._portrait: NDArray[np.uint8] | None = None

    def feed(self, track: Track) -> Samples:
        """The samples that this stretch adds."""
        where, observed = locate(track, self._settings)
        samples = self._sampler.feed(track.time_s, observed)
        # A blend can reach back to the last frame of the stretch before.
        first = len(self._time_s) - len(self._last_shape)
        shapes = torch.cat([self._last_shape, shapes_of(track).cpu()])
        self._last_shape, self._device = shapes[-1:], track.landmarks.device
        for rows, new in (
            (self._time_s, track.time_s),
            (self._tracked, track.tracked),
            (self._observed, observed),
            (self._placement, where),
            (self._position, samples.position),
            (self._run, samples.run),
            (self._shapes, blend(shapes, samples.position - first).numpy()),
        ):
            rows.extend(new)
        if self._portrait is None and track.tracked.any():
            self._portrait = track.faces[int(track.tracked.argmax())].cpu().numpy().copy()
        return samples

    def finish(self) -> Trace:
        time_s = self._time_s.finish()
        return Trace(
            time_s,
            self._tracked.finish(),
            self._observed.finish() & ~before_pause(time_s),
            self._placement.finish(),
            Samples(self._position.finish(), self._run.finish()),
            torch.from_numpy(self._shapes.finish()).to(self._device),
            self._portrait,
        )


def locate(
    track: Track, settings: FeatureSettings
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """A stretch's ``placement`` and ``observed``, as in a ``Trace``."""
    where = torch.cat([face_box(track.landmarks), head_pose(track.landmarks)], 1).cpu().numpy()
    facing = np.abs(where[:, 3:5]) <= (settings.max_yaw, settings.max_pitch)
    return where, track.tracked & facing.all(1)


def shapes_of(track: Track) -> Tensor:
    """(T, P, 2) the points that geometry uses, with the head's pose removed."""
    return frontalise(track.landmarks)[:, POINTS, :2]
