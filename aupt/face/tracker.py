"""The face tracker and its settings: from a stream of frames to a stream of tracks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray

from aupt.errors import UsageError
from aupt.face.association import Associator
from aupt.face.conditions import CONDITIONS, measure_pixels
from aupt.face.finder import Detection, FaceFinder
from aupt.face.identity import Identity
from aupt.face.mesh import EMBEDDING_SIZE
from aupt.face.registration import FACE_SIZE, register, registration_rois
from aupt.face.roi import ROI, Image, image_centre
from aupt.face.track import Track
from aupt.threads import prefetch
from aupt.video.frame import Frame

_BATCH = 16
"""Frames that the mesh runs on at once. Two batches are in memory, or four with several cores."""
_BATCH_BYTES = 2**27
"""A batch that would take more memory than this is half as long."""
_MAX_SMOOTHING = 3.0
_PATIENCE_S = 30.0
"""A face that shows no life for so long is taken for a picture, if a living one can replace it."""
_COUNT_EVERY_S = 4.0
"""How long after the last search the faces in view are counted again."""


@dataclass(frozen=True, slots=True)
class TrackingSettings:
    """The options of a `FaceTracker`. A value out of range raises `UsageError`.

    Args:
        registration: Align faces on 49 points that expressions hardly move ("stable"), or on the
            eyes, the nose and the mouth ("paper").
        smoothing: The sigma, from 0 to 3 frames, of the Gaussian that steadies the registered
            faces. 0 turns it off. Landmarks are never smoothed.
        min_confidence: The least score, between 0 and 1, that counts as a face.

    Example:
        >>> TrackingSettings(smoothing=0)
        TrackingSettings(registration='stable', smoothing=0, min_confidence=0.5)
    """

    registration: Literal["stable", "paper"] = "stable"
    smoothing: float = 2.0
    min_confidence: float = 0.5

    def __post_init__(self) -> None:
        if self.registration not in ("stable", "paper"):
            raise UsageError(f"registration must be stable or paper, not {self.registration!r}")
        if not 0 <= self.smoothing <= _MAX_SMOOTHING:
            raise UsageError(
                f"smoothing must be 0 to {_MAX_SMOOTHING} frames, not {self.smoothing}"
            )
        if not 0 < self.min_confidence < 1:
            raise UsageError(f"min_confidence must lie between 0 and 1, not {self.min_confidence}")


@dataclass(frozen=True, slots=True)
class _Batch:
    """Consecutive frames whose faces have been assigned to people. The keys are frame numbers."""

    frames: dict[int, Frame]
    following: Image | None
    """The image after the last."""
    detections: dict[Identity, dict[int, Detection]]
    """Each person's, in and around the frames."""
    face_counts: dict[int, int]
    chosen: list[Identity] | None
    """Who has each face number. It is None while one of them may yet prove to be a picture."""


class FaceTracker:
    """Tracks the faces in a video, and gives their landmarks and their registered images.

    It keeps no state between videos, so one tracker can serve many, also from several threads.

    Args:
        settings: How faces are accepted and registered.
        device: Where the networks run and the results lie: "cpu" or a CUDA device.

    Example:
        >>> from aupt import DEMO_CLIP
        >>> from aupt.video import open_video
        >>> chunks = FaceTracker().track(open_video(DEMO_CLIP))
        >>> track = Track.concatenate([first for (first,) in chunks])
        >>> track.landmarks.shape, track.faces.shape
        (torch.Size([200, 478, 3]), torch.Size([200, 200, 200]))
    """

    def __init__(
        self,
        settings: TrackingSettings = TrackingSettings(),
        device: torch.device | str = "cpu",
    ) -> None:
        self.settings = settings
        self.device = torch.device(device)
        self._finder = FaceFinder(settings.min_confidence, self.device)

    def track(self, frames: Iterable[Frame], faces: int = 1) -> Iterator[tuple[Track, ...]]:
        """Track faces through a video, holding only a few dozen frames in memory.

        Args:
            frames: The video's frames in order, such as `open_video(path)`.
            faces: How many people to track. The largest faces in the first frame that shows any
                are numbered from left to right, and a latecomer gets the next free number. A
                face that does not move like a living one gives its number to one that does.

        Returns:
            An iterator over consecutive chunks of the video, which cover every frame once. Each
            chunk is a tuple of `faces` tracks, even if fewer people were seen.
        """
        if faces < 1:
            raise UsageError(f"the number of faces must be at least 1, not {faces}")
        batches = prefetch(_batches(iter(frames)))
        return self._number(prefetch(self._associate(batches, faces)), faces)

    def count_faces(self, frame: Frame) -> int:
        """Return how many faces a quick search finds in a frame. This affects no track."""
        return len(self._finder.find(frame.image))

    def _associate(self, batches: Iterator[list[Frame]], faces: int) -> Iterator[_Batch]:
        associator = Associator(self._finder, faces)
        held: dict[int, Frame] = {}
        batch, searched_at, certain_at = range(0), 0.0, 0.0
        while True:
            # A batch is yielded only after the next is done: a face found there is tracked
            # back into it, and the registration is smoothed across both.
            previous = batch
            held.update(enumerate(next(batches, ()), previous.stop))
            batch = range(previous.stop, previous.start + len(held))
            if batch:
                now = held[batch[-1]].time_s
                count = now - searched_at >= _COUNT_EVERY_S
                associator.update({i: frame.image for i, frame in held.items()}, batch, count)
                searched_at = now if batch[-1] in associator.face_counts else searched_at
                certain_at = now if associator.all_alive else certain_at
            if previous:
                if must_choose := not batch or now - certain_at > _PATIENCE_S:
                    associator.replace_pictures()
                yield _Batch(
                    {i: held.pop(i) for i in previous},
                    held[batch.start].image if batch else None,
                    {person: dict(person.detections) for person in associator.identities},
                    dict(associator.face_counts),
                    associator.identities[:faces] if must_choose or associator.all_alive else None,
                )
                associator.release(before=previous.start)
            if not batch:
                return

    def _number(self, batches: Iterator[_Batch], faces: int) -> Iterator[tuple[Track, ...]]:
        """Yield the chosen people's tracks. Until they are known, everybody's tracks wait."""
        waiting: list[tuple[dict[Identity | None, Track], NDArray[np.int64]]] = []
        owners: list[Identity | None] = [None] * faces
        for batch in batches:
            tracks: dict[Identity | None, Track] = {None: self._assemble(batch, {})}
            tracks |= {who: self._assemble(batch, own) for who, own in batch.detections.items()}
            waiting.append((tracks, np.array([batch.face_counts.get(i, 0) for i in batch.frames])))
            chosen = batch.chosen
            del batch  # Its images are large.
            while chosen is not None and waiting:
                tracks, counts = waiting.pop(0)
                before, owners = owners, [*chosen, *[None] * (faces - len(chosen))]
                numbered = tuple(tracks.get(who, tracks[None]) for who in owners)
                others = (counts - sum(track.tracked for track in numbered)).clip(0, 255)
                for track, old, new in zip(numbered, before, owners, strict=True):
                    track.conditions["others"] = others
                    track.conditions["takes_over"][0] = old not in (None, new)
                yield numbered

    def _assemble(self, batch: _Batch, detections: Mapping[int, Detection]) -> Track:
        """One face's track over a batch, from its detections in and around it."""
        frames = batch.frames
        rois: dict[int, ROI] = {}
        # Smoothing must not cross a gap, so each run of consecutive frames is registered alone.
        for _, members in groupby(enumerate(sorted(detections)), lambda item: item[1] - item[0]):
            run = [number for _, number in members]
            shapes = np.stack([detections[number].landmarks for number in run])
            fitted = registration_rois(shapes, self.settings.registration, self.settings.smoothing)
            rois.update(zip(run, fitted, strict=True))

        landmarks = np.zeros((len(frames), 478, 3), np.float32)
        faces = np.zeros((len(frames), FACE_SIZE, FACE_SIZE), np.uint8)
        embeddings = np.zeros((len(frames), EMBEDDING_SIZE), np.float32)
        for row, (number, frame) in enumerate(frames.items()):
            if number in detections:
                origin = image_centre(frame.image)
                scaled = detections[number].landmarks * len(frame.image)
                landmarks[row] = scaled + np.array([origin.real, origin.imag, 0])
                faces[row] = register(frame.image, rois[number])
                embeddings[row] = detections[number].embedding
        return Track(
            time_s=np.array([frame.time_s for frame in frames.values()], np.float64),
            tracked=np.array([number in detections for number in frames]),
            landmarks=torch.from_numpy(landmarks).to(self.device),
            faces=torch.from_numpy(faces).to(self.device),
            embeddings=torch.from_numpy(embeddings).half().to(self.device),
            conditions=_conditions(batch, detections),
        )


def _conditions(batch: _Batch, detections: Mapping[int, Detection]) -> NDArray[np.void]:
    conditions = np.zeros(len(batch.frames), CONDITIONS)
    seen = {row: detections[i] for row, i in enumerate(batch.frames) if i in detections}
    if rows := list(seen):
        images = [frame.image for frame in batch.frames.values()]
        images.append(images[-1] if batch.following is None else batch.following)
        rois = np.array([face.roi for face in seen.values()])
        measured = measure_pixels([images[r] for r in rows], [images[r + 1] for r in rows], rois)
        for name, values in zip(("light", "peak_change", "median_change"), measured, strict=True):
            conditions[name][rows] = values
        conditions["hidden"][rows] = [face.hidden for face in seen.values()]
    return conditions


def _batches(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    while batch := list(islice(frames, _BATCH // 2)):
        if 2 * sum(frame.image.nbytes for frame in batch) <= _BATCH_BYTES:
            batch += islice(frames, _BATCH // 2)
        yield batch
