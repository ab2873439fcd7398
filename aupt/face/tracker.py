"""From a stream of frames to a stream of tracks."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice, starmap

import numpy as np
import torch

from aupt.errors import UsageError
from aupt.face.cast import Cast
from aupt.face.finder import FaceFinder, Sighting
from aupt.face.registration import FACE_SIZE, register, registration_squares
from aupt.face.settings import TrackingSettings
from aupt.face.squares import Squares, centre_of
from aupt.face.threads import ahead
from aupt.face.track import Track
from aupt.video.frame import Frame

_BATCH = 16
"""Frames that the mesh runs on at once. Two batches are in memory, or four with several cores."""
_BATCH_BYTES = 2**27
"""A batch of larger frames is half as long."""


class FaceTracker:
    """Finds, follows and registers faces. It keeps nothing from one video to the next.

    >>> from aupt import DEMO_CLIP
    >>> from aupt.video import open_video
    >>> stretches = FaceTracker().track(open_video(DEMO_CLIP))
    >>> Track.concatenate([first for (first,) in stretches]).faces.shape
    torch.Size([200, 200, 200])
    """

    def __init__(
        self,
        settings: TrackingSettings = TrackingSettings(),  # noqa: B008 (it is frozen)
        device: torch.device | str = "cpu",
    ) -> None:
        self.settings = settings
        self.device = torch.device(device)
        self._finder = FaceFinder(settings.min_confidence, self.device)

    def track(self, frames: Iterable[Frame], faces: int = 1) -> Iterator[tuple[Track, ...]]:
        """Consecutive stretches that cover every frame once, each with one track per face.

        The largest faces are followed, numbered from left to right as they are first seen.
        The tracks' tensors are on the tracker's device.
        """
        if faces < 1:
            raise UsageError(f"the number of faces must be at least 1, not {faces}")
        stage = ahead if torch.get_num_threads() > 1 else iter
        return starmap(self._tracks, stage(self._follow(stage(_batches(iter(frames))), faces)))

    def count_faces(self, frame: Frame) -> int:
        """How many a quick search finds. It has no effect on any track."""
        return len(self._finder.locate(frame.image))

    def _follow(
        self, batches: Iterator[list[Frame]], faces: int
    ) -> Iterator[tuple[dict[int, Frame], list[dict[int, Sighting]]]]:
        """Each batch by frame number, with each face's sightings in and around it."""
        cast = Cast(self._finder, faces)
        held: dict[int, Frame] = {}
        batch = range(0)
        while True:
            # A batch is given out once the next has been seen: a face found there is followed
            # back into it, and the registration is smoothed across both.
            previous = batch
            held.update(enumerate(next(batches, ()), previous.stop))
            batch = range(previous.stop, previous.start + len(held))
            if batch:
                cast.advance({i: frame.image for i, frame in held.items()}, batch)
            if previous:
                seen = [dict(person.sightings) for person in cast.people]
                cast.forget(before=previous.start)
                yield {i: held.pop(i) for i in previous}, seen + [{}] * (faces - len(seen))
            if not batch:
                return

    def _tracks(
        self, frames: Mapping[int, Frame], seen: Iterable[Mapping[int, Sighting]]
    ) -> tuple[Track, ...]:
        return tuple(self._assemble(frames, sightings) for sightings in seen)

    def _assemble(self, frames: Mapping[int, Frame], sightings: Mapping[int, Sighting]) -> Track:
        """One face's track over `frames`, from its sightings in and around them."""
        squares: dict[int, Squares] = {}
        for _, members in groupby(enumerate(sorted(sightings)), lambda item: item[1] - item[0]):
            run = [number for _, number in members]
            shapes = np.stack([sightings[number].landmarks for number in run])
            squares.update(zip(run, registration_squares(shapes, self.settings), strict=True))

        landmarks = np.zeros((len(frames), 478, 3), np.float32)
        faces = np.zeros((len(frames), FACE_SIZE, FACE_SIZE), np.uint8)
        for row, (number, frame) in enumerate(frames.items()):
            if number in sightings:
                origin = centre_of(frame.image)
                scaled = sightings[number].landmarks * len(frame.image)
                landmarks[row] = scaled + np.array([origin.real, origin.imag, 0])
                faces[row] = register(frame.image, squares[number])
        return Track(
            time_s=np.array([frame.time_s for frame in frames.values()], np.float64),
            tracked=np.array([number in sightings for number in frames]),
            landmarks=torch.from_numpy(landmarks).to(self.device),
            faces=torch.from_numpy(faces).to(self.device),
        )


def _batches(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    while batch := list(islice(frames, _BATCH // 2)):
        if 2 * sum(frame.image.nbytes for frame in batch) <= _BATCH_BYTES:
            batch += islice(frames, _BATCH // 2)
        yield batch
