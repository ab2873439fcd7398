"""Association: which detection in each frame belongs to which person.

A face is tracked by running the mesh where it was in the frame before. The detector runs only
while somebody is missing, and a lost person is re-identified by position and signature.
"""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from aupt.face.finder import SAME_FACE, Detection, FaceFinder
from aupt.face.identity import Identity
from aupt.face.roi import Image, centre_distance, quarter_turn

_NEAR_MISS = 0.3
"""A face whose affinity is further below 0 than this is plainly somebody else's."""
_MIN_TRACK_LENGTH = 6
"""A new face that lasts fewer frames than this is a false positive."""
_PROPAGATION_STEP = 5
"""How many frames are tried at once, with one ROI, when a track is extended."""
_THOROUGH_SEARCH_EVERY = 4
"""While somebody is missing, the slow search runs in one of this many batches."""
_ANY_TURN_EVERY = 16
"""And in one of this many, it allows that the camera has been turned."""
_MAX_SPARES = 3
"""So many more faces are followed while some may be pictures."""


class Associator:
    """Assigns the faces of one video to people, a batch of frames at a time.

    Args:
        finder: Runs the detector and the mesh.
        max_faces: How many people to track at most.
    """

    def __init__(self, finder: FaceFinder, max_faces: int) -> None:
        self.identities: list[Identity] = []
        """The people found so far, in the order of their face numbers, and then the spares."""
        self.face_counts: dict[int, int] = {}
        """How many faces each searched frame showed."""
        self._finder = finder
        self._max_faces = max_faces
        self._images: Mapping[int, Image] = {}
        self._searches = 0

    @property
    def all_alive(self) -> bool:
        """Whether everybody who has a face number has moved like a living face."""
        return all(person.liveness.alive for person in self.identities[: self._max_faces])

    def update(self, images: Mapping[int, Image], batch: range, count: bool) -> None:
        """Add the next batch's detections to `identities`.

        Args:
            images: By frame number, the batch and the frames just before it. A newly found face
                is tracked backwards into those.
            batch: The numbers of the new frames.
            count: Search the last frame even if nobody is missing, for `face_counts`.
        """
        self._images = images
        for person in self.identities:
            if max(person.detections, default=-1) in images:
                self._track_batch(person, batch)
        # The video's first frame is searched too, because it decides the face numbers.
        if batch.start == 0:
            self._search(0, count=False)
        # A spare that has left without a sign of life would only block the next one.
        self.identities[self._max_faces :] = [
            spare
            for spare in self.identities[self._max_faces :]
            if not self.all_alive and (spare.liveness.alive or batch[-1] in spare.detections)
        ]
        if batch[-1]:
            self._search(batch[-1], count)

    def replace_pictures(self) -> None:
        """Give the number of each picture of a face to a spare face that is alive."""
        people = self.identities
        pictures = [i for i, one in enumerate(people[: self._max_faces]) if one.liveness.is_picture]
        living = [i for i in range(self._max_faces, len(people)) if people[i].liveness.alive]
        for picture, spare in zip(pictures, living, strict=False):
            people[picture], people[spare] = people[spare], people[picture]

    def release(self, before: int) -> None:
        """Free the images, and the detections in frames earlier than `before`."""
        self._images = {}
        for person in self.identities:
            person.detections = {i: face for i, face in person.detections.items() if i >= before}
        self.face_counts = {i: count for i, count in self.face_counts.items() if i >= before}

    def _track_batch(self, person: Identity, batch: range) -> None:
        """Locate the face in the batch's last frame, then fit all frames on interpolated ROIs.

        The last frame is fitted again with the rest. If it were treated differently, the
        landmarks would jitter once in every batch.
        """
        images = [self._images[frame] for frame in batch]
        (last,) = self._finder.fit(images[-1:], person.roi[None], refine=False)
        start = person.detections[max(person.detections)].input_roi
        end = last.roi if last else start
        rois = np.linspace(start, end, len(batch) + 1, dtype=np.complex128)[1:]
        person.note_steadiness(faces := self._finder.fit(images, rois))
        for frame, face in zip(batch, faces, strict=True):
            self._assign(person, frame, face)
        for frame in [batch.start - 1, *batch]:
            if frame in person.detections:
                self._propagate(person, frame)
        if batch[-1] in person.detections:
            person.bystanders = None
        if seen := [person.detections[frame] for frame in batch if frame in person.detections]:
            person.update(seen)

    def _search(self, frame: int, count: bool) -> None:
        """Run the detector for people who are missing from a frame, and for new ones if wanted."""
        missing = [person for person in self.identities if frame not in person.detections]
        doubtful = sum(person.liveness.in_doubt for person in self.identities)
        room = self._max_faces + (0 if self.all_alive else min(doubtful, _MAX_SPARES))
        wanted = len(missing) + max(room - len(self.identities), 0)
        if not wanted:
            self._searches = 0
            if not count:
                return
        for person in missing:
            self._record_bystanders(person)
        faces = self._unassigned_faces(frame, missing, thorough=False)
        if len(faces) < wanted and self._searches % _THOROUGH_SEARCH_EVERY == 0:
            faces = self._unassigned_faces(frame, missing, thorough=True)
        self._searches += wanted > 0
        self.face_counts[frame] = len(faces) + len(self.identities) - len(missing)

        # Greedy matching, the best pair first.
        pairs = [(person, face) for person in missing for face in person.candidates(faces)]
        pairs.sort(key=lambda pair: -pair[0].affinity(pair[1]))
        for attempt in (self._begin_track, self._look_back):
            for person, face in pairs:
                if frame not in person.detections and not self._is_assigned(frame, face):
                    attempt(person, frame, face)
        faces = [face for face in faces if not self._is_assigned(frame, face)]

        # The largest of the other faces become new people, numbered from left to right.
        newcomers: list[Identity] = []
        for face in sorted(faces, key=lambda face: -abs(face.roi[1])):
            person = Identity.of(face)
            has_room = len(self.identities) + len(newcomers) < room
            least = min(_MIN_TRACK_LENGTH, len(self._images))
            if has_room and self._begin_track(person, frame, face, least):
                newcomers.append(person)
        right = _turn_of(self.identities + newcomers)
        self.identities += sorted(newcomers, key=lambda person: (person.roi[0] / right).real)

    def _unassigned_faces(
        self, frame: int, missing: list[Identity], thorough: bool
    ) -> list[Detection]:
        hints, turn = [person.roi for person in missing], _turn_of(self.identities)
        any_turn = not self.identities or (
            thorough and self._searches % _ANY_TURN_EVERY == _THOROUGH_SEARCH_EVERY
        )
        faces = self._finder.find(self._images[frame], thorough, hints, turn, any_turn)
        return [face for face in faces if not self._is_assigned(frame, face)]

    def _record_bystanders(self, person: Identity) -> None:
        """Note who shared a frame with a lost person, so as not to mistake them for that person."""
        if (
            person.bystanders is None
            and (frame := max(person.detections, default=-1)) in self._images
        ):
            own = person.detections[frame].roi
            faces = self._finder.find(self._images[frame], True, (), _turn_of([person]), False)
            person.bystanders = [
                Identity.of(face) for face in faces if centre_distance(face.roi, own) > SAME_FACE
            ]

    def _look_back(self, person: Identity, frame: int, face: Detection) -> None:
        """Try a face that was nearly recognised in earlier frames too, as it may be grimacing."""
        if person.affinity(face) < -_NEAR_MISS:
            return
        for earlier in (frame - _PROPAGATION_STEP, frame - 2 * _PROPAGATION_STEP):
            if earlier in self._images and earlier not in person.detections:
                (before,) = self._finder.fit([self._images[earlier]], face.roi[None])
                if before and self._begin_track(person, earlier, before):
                    return

    def _begin_track(
        self, person: Identity, frame: int, face: Detection, least_frames: int = 1
    ) -> bool:
        """Assign a detected face to the person, and extend its track. Return if that succeeded."""
        known = set(person.detections)
        if self._assign(person, frame, face):
            self._propagate(person, frame)
        added = sorted(person.detections.keys() - known)
        if len(added) < least_frames:
            return False
        person.bystanders = None
        person.update([person.detections[i] for i in added])
        return True

    def _propagate(self, person: Identity, start: int) -> None:
        """Extend a track both ways from a frame, until the face is lost or already tracked."""
        for step in (-1, 1):
            reached = start
            while frames := self._untracked_frames(person, reached, step):
                rois = np.tile(person.detections[reached].input_roi, (len(frames), 1))
                faces = self._finder.fit([self._images[frame] for frame in frames], rois)
                person.note_steadiness([person.detections[reached], *faces])
                for frame, face in zip(frames, faces, strict=True):
                    if not self._assign(person, frame, face):
                        break
                    reached = frame
                if reached not in frames:
                    break

    def _untracked_frames(self, person: Identity, start: int, step: int) -> list[int]:
        """The next few frames in one direction that are in memory and lack this person."""
        frames = range(start + step, start + step * (_PROPAGATION_STEP + 1), step)
        return list(takewhile(lambda i: i in self._images and i not in person.detections, frames))

    def _assign(self, person: Identity, frame: int, face: Detection | None) -> bool:
        if face is None or self._is_assigned(frame, face) or not person.accepts(frame, face):
            return False
        person.detections[frame] = face
        return True

    def _is_assigned(self, frame: int, face: Detection) -> bool:
        seen = (p.detections[frame] for p in self.identities if frame in p.detections)
        return any(centre_distance(other.roi, face.roi) < SAME_FACE for other in seen)


def _turn_of(people: list[Identity]) -> complex:
    """Which way up the video is, judging by the first of some people."""
    return quarter_turn(people[0].roi[1]) if people else 1
