"""A face's position, pose and shape through a whole clip. It takes under 1 kB a frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from torch import Tensor

from aupt.face import Track, face_box, frontalise, head_pose
from aupt.face.conditions import CONDITIONS
from aupt.facs import Times
from aupt.features.measures import POINTS
from aupt.pipeline.obstacles import Obstacle, Obstacles, find_obstacles, readable
from aupt.pipeline.probe import Probe
from aupt.pipeline.resampling import Resampler, Samples, blend
from aupt.pipeline.settings import FeatureSettings


@dataclass(frozen=True)
class Trajectory:
    """One face in a clip of T frames, from which M samples were taken. It holds no video."""

    time_s: Times
    tracked: NDArray[np.bool_]
    """(T,) whether the face was found."""
    observed: NDArray[np.bool_]
    """(T,) tracked, not turned further than the settings allow, and not at a pause or a cut."""
    obstacles: Obstacles
    """What keeps each part from being read, also in some of the observed frames."""
    others: NDArray[np.uint8]
    """(T,) how many faces were seen but not followed, in the few frames that were searched."""
    placement: NDArray[np.float32]
    """(T, 6) the face's x, y and size, then yaw, pitch and roll."""
    samples: Samples
    shapes: Tensor
    """(M, P, 2) at the samples."""
    signals: Tensor
    """(M, K) the probe's, at the samples. Without a probe, K is 0."""
    portrait: NDArray[np.uint8] | None
    """The first registered face, to show who was followed."""

    def shows(self, au: str) -> NDArray[np.bool_]:
        """Return (T,) whether each frame is observed, and nothing keeps this AU from being read."""
        return readable(self.obstacles, au)

    def states(self, samples: slice | Tensor) -> Tensor:
        """Return (N, P * 2 + K): some samples' flattened shapes, and then their signals."""
        return torch.cat([self.shapes[samples].flatten(1), self.signals[samples]], 1)

    @cached_property
    def located(self) -> NDArray[np.float64]:
        """Where each observed frame lies among the samples, with a fraction between two."""
        frames = np.flatnonzero(self.observed)
        return self.samples.locate(frames) if len(frames) else np.empty(0)

    def per_frame(self, per_sample: Tensor) -> NDArray[np.float64]:
        """Interpolate values (M, ...) at the frames. Those that were not observed get NaN."""
        values = np.full((len(self.time_s), *per_sample.shape[1:]), np.nan)
        values[self.observed] = blend(per_sample, self.located).cpu().numpy()
        return values


class TrajectoryBuilder:
    """Takes a face's track in stretches, places its samples, and builds its ``Trajectory``."""

    def __init__(
        self, settings: FeatureSettings, fps: float | None, keep_shapes: bool, probe: Probe | None
    ) -> None:
        self._settings, self._keep_shapes, self._probe = settings, keep_shapes, probe
        self._resampler = Resampler(fps)
        self._time_s = _GrowingArray("f8")
        self._tracked, self._facing = _GrowingArray(bool), _GrowingArray(bool)
        self._conditions = _GrowingArray(CONDITIONS)
        self._placement = _GrowingArray("f4", 6)
        self._position, self._run = _GrowingArray("f8"), _GrowingArray("i8")
        width = 2 * len(POINTS) + (len(probe.aus) if probe else 0)
        self._states, self._last_state = _GrowingArray("f4", width), torch.empty(0, width)
        self._portrait: NDArray[np.uint8] | None = None

    def feed(self, track: Track) -> Samples:
        """Add the next stretch, and return its samples."""
        boxes, poses = face_box(track.landmarks), head_pose(track.landmarks)
        placement = torch.cat([boxes, poses], 1).cpu().numpy()
        facing = np.abs(placement[:, 3:5]) <= (self._settings.max_yaw, self._settings.max_pitch)
        samples = self._resampler.feed(track.time_s, track.tracked & facing.all(1))
        if self._keep_shapes:
            # A blend can reach back to the last frame of the stretch before.
            first = len(self._time_s) - len(self._last_state)
            states = torch.cat([self._last_state, states_of(track, self._probe).cpu()])
            self._states.extend(blend(states, samples.position - first).numpy())
            self._last_state = states[-1:]
        self._device = track.landmarks.device
        self._time_s.extend(track.time_s)
        self._tracked.extend(track.tracked)
        self._facing.extend(facing.all(1))
        self._conditions.extend(track.conditions)
        self._placement.extend(placement)
        self._position.extend(samples.position)
        self._run.extend(samples.run)
        if track.conditions["takes_over"].any():
            self._portrait = None
        if self._portrait is None and track.tracked.any():
            self._portrait = track.faces[int(track.tracked.argmax())].cpu().numpy().copy()
        return samples

    def finish(self) -> Trajectory:
        """Return the trajectory of all stretches that were fed."""
        time_s, tracked = self._time_s.finish(), self._tracked.finish()
        facing, conditions = self._facing.finish(), self._conditions.finish()
        placement, visibility = self._placement.finish(), self._settings.visibility
        obstacles = find_obstacles(time_s, tracked, facing, placement, conditions, visibility)
        observed = (obstacles[:, 0] == Obstacle.NONE) | (obstacles[:, 0] > Obstacle.TURNED)
        shots = np.flatnonzero(np.diff(obstacles[:, 0] == Obstacle.CUT)) + 1
        return Trajectory(
            time_s,
            tracked & (obstacles[:, 0] != Obstacle.PICTURE),
            observed,
            obstacles,
            conditions["others"].copy(),
            placement,
            Samples(self._position.finish(), self._run.finish()).split_at(shots),
            *split_states(torch.from_numpy(self._states.finish()).to(self._device)),
            self._portrait,
        )


def shapes_of(track: Track) -> Tensor:
    """Return (T, P, 2): the points that geometry uses, with the head's pose removed."""
    return frontalise(track.landmarks)[:, POINTS, :2]


def states_of(track: Track, probe: Probe | None) -> Tensor:
    """Return (T, P * 2 + K): each frame's flattened shape, and then the probe's signals."""
    shapes = shapes_of(track)
    return torch.cat([shapes.flatten(1), *([probe(shapes, track.embeddings)] if probe else [])], 1)


def split_states(states: Tensor) -> tuple[Tensor, Tensor]:
    """Split states (..., P * 2 + K) into shapes (..., P, 2) and signals (..., K)."""
    shapes, signals = states.tensor_split([2 * len(POINTS)], -1)
    return shapes.unflatten(-1, (-1, 2)), signals


class _GrowingArray:
    """An array that rows are appended to, in one buffer.

    A list of small arrays would fragment the heap between the large, short-lived arrays of
    decoding, and concatenating them would need twice the memory.
    """

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._dtype, self._shape, self._buffer = np.dtype(dtype), shape, bytearray()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def extend(self, rows: NDArray) -> None:
        self._buffer += rows.astype(self._dtype, copy=False).tobytes()
        self._length += len(rows)

    def finish(self) -> NDArray:
        return np.frombuffer(self._buffer, self._dtype).reshape(self._length, *self._shape)
