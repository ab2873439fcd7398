"""The stream: video -> tracks -> chunks of registered faces, in memory that stays bounded.

``predict``, ``extract`` and training differ only in who consumes the chunks.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from aupt.errors import InputError
from aupt.face import Track
from aupt.face.batches import in_fitting_parts
from aupt.facs import runs
from aupt.pipeline.probe import Probe
from aupt.pipeline.resampling import Samples, blend
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.trajectory import Trajectory, TrajectoryBuilder
from aupt.progress import Advance
from aupt.video import Video

CHUNK_SIZE = 256
"""Samples in a chunk. It bounds the memory in use and changes no result."""

Tracks = Iterable[tuple[Track, ...]]
"""Consecutive stretches of a video, each with one track per face."""


@dataclass(frozen=True)
class Chunk:
    """N consecutive samples of one face, from one unbroken run of observed frames."""

    face: int
    """The face's number."""
    start: int
    """The number of the first sample among all of this face's."""
    faces: Tensor
    """(L, 200, 200) uint8: the registered faces, with the context that windows need."""
    own: slice
    """Where the N samples lie in ``faces``."""
    landmarks: Tensor
    """(N, 478, 3)"""
    frames: Tensor
    """(N,) the video's frame that is nearest to each sample."""

    @property
    def stop(self) -> int:
        """The number of the sample after its last."""
        return self.start + len(self.frames)

    def compute(self, describe: Callable[["Chunk"], Tensor], context: int) -> Tensor:
        """Return ``describe(self)`` on the CPU, computed in parts if a GPU's memory runs out."""

        def part(rows: slice) -> Tensor:
            start, stop = self.own.start + rows.start, self.own.start + rows.stop
            first = max(start - context, 0)
            smaller = replace(
                self,
                start=self.start + rows.start,
                faces=self.faces[first : stop + context],
                own=slice(start - first, stop - first),
                landmarks=self.landmarks[rows],
                frames=self.frames[rows],
            )
            return describe(smaller).cpu()

        first, *others = in_fitting_parts(part, len(self.frames))
        return torch.cat([first, *others]) if others else first


class Stream:
    """Iterating gives the chunks of all faces in one video. After that, ``trajectories`` is set.

    Args:
        tracks: From a ``FaceTracker`` or the ``FaceCache``.
        settings: Only their limits on the head's yaw and pitch are used.
        fps: The rate of the samples. With None, every observed frame is one.
        context: How many samples before and after its own a chunk holds. With None there are no
            chunks, and only the trajectories are built.
        chunk_size: How many samples a chunk has, unless its run ends first.
        keep_shapes: Whether the trajectories hold the faces' shapes.
        probe: If given, they hold its signals too.
    """

    trajectories: list[Trajectory]

    def __init__(
        self,
        tracks: Tracks,
        settings: FeatureSettings,
        fps: float | None,
        context: int | None,
        chunk_size: int = CHUNK_SIZE,
        keep_shapes: bool = True,
        probe: Probe | None = None,
    ) -> None:
        self._tracks, self._context, self._chunk_size = tracks, context, chunk_size
        self._builder = settings, fps, keep_shapes, probe

    def __iter__(self) -> Iterator[Chunk]:
        builders: list[TrajectoryBuilder] = []
        chunkers: list[_Chunker] = []
        for tracks in self._tracks:
            for face, track in enumerate(tracks):
                if face == len(builders):
                    builders.append(TrajectoryBuilder(*self._builder))
                    chunkers.append(_Chunker(face, self._context or 0, self._chunk_size))
                samples = builders[face].feed(track)
                if self._context is not None:
                    yield from chunkers[face].feed(track, samples)
        for chunker in chunkers:
            yield from chunker.end_run()
        self.trajectories = [builder.finish() for builder in builders]


def read_trajectories(
    tracks: Tracks, settings: FeatureSettings, fps: float | None
) -> list[Trajectory]:
    """Run the stream for its trajectories alone."""
    list(stream := Stream(tracks, settings, fps, context=None))
    return stream.trajectories


def with_progress(tracks: Tracks, video: Video, advance: Advance) -> Iterator[tuple[Track, ...]]:
    """Yield a video's tracks while advancing a progress bar, by exactly one step in total."""
    left = 1.0
    try:
        expected = video.expected_frames()
        for stretch in tracks:
            advance(step := min(len(stretch[0]) / expected, left) if expected else 0)
            left -= step
            yield stretch
    except InputError:
        advance(left)
        raise
    advance(left)


class _Chunker:
    """Takes one face's track in stretches, and gives its chunks as they become complete."""

    def __init__(self, face: int, context: int, size: int) -> None:
        self._face, self._context, self._size = face, context, size
        self._last_frame: list[Track] = []
        self._frames_seen = 0
        self._run = -1
        self._held: list[tuple[Tensor, ...]] = []
        """Faces, landmarks and frame numbers: ``_lead`` samples of context, then those waiting."""
        self._lead = self._start = 0

    def feed(self, track: Track, samples: Samples) -> Iterator[Chunk]:
        # A blend can reach back to the last frame of the stretch before.
        joined = Track.concatenate([*self._last_frame, track])
        position = samples.position - (self._frames_seen - len(self._last_frame))
        self._last_frame, self._frames_seen = [track[-1:]], self._frames_seen + len(track)
        faces, landmarks = blend(joined.faces, position), blend(joined.landmarks, position)
        columns = faces, landmarks, torch.from_numpy(samples.frames)
        for first, last in runs(samples.run):
            if samples.run[first] != self._run:
                yield from self.end_run()
                self._run = samples.run[first]
            self._held.append(tuple(column[first : last + 1] for column in columns))
            while self._waiting >= self._size + self._context:
                yield self._take(self._size)

    def end_run(self) -> Iterator[Chunk]:
        if self._waiting:
            yield self._take(self._waiting)
        self._held, self._lead = [], 0

    @property
    def _waiting(self) -> int:
        return sum(len(faces) for faces, *_ in self._held) - self._lead

    def _take(self, length: int) -> Chunk:
        faces, landmarks, frames = columns = [torch.cat(c) for c in zip(*self._held, strict=True)]
        own = slice(self._lead, self._lead + length)
        faces = faces[: own.stop + self._context]
        chunk = Chunk(self._face, self._start, faces, own, landmarks[own], frames[own])
        self._lead, self._start = min(own.stop, self._context), chunk.stop
        self._held = [tuple(column[own.stop - self._lead :] for column in columns)]
        return chunk
