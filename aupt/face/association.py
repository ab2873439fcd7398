"""Association: which detection in each frame belongs to which person.

A face is tracked by running the mesh where it was in the frame before. The detector runs only
while somebody is missing, and a lost person is re-identified by position and appearance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from aupt.face.finder import SAME_FACE, Appearance, Detection, FaceFinder
from aupt.face.roi import ROI, Image, centre_distance

# The least similarity of appearance for a match. It is mostly above 0.9 from one frame to the
# next, above 0.6 within a person, and below 0.6 between two people.
_SIMILARITY_NEXT_FRAME = 0.8
_SIMILARITY_SAME_PLACE = 0.55
_SIMILARITY_ELSEWHERE = 0.7
_VISIBLE_BONUS = 0.2
"""Favours a bystander whom the last search saw over a lost person, where a face suits both."""
_APPEARANCE_MOMENTUM = 0.75
"""The old value's weight in the moving average of a person's appearance."""
_MIN_TRACK_LENGTH = 6
"""A detected face that lasts fewer frames than this is a false positive."""
_PROPAGATION_STEP = 5
"""How many frames are tried at once, with one ROI, when a track is extended."""
_THOROUGH_SEARCH_EVERY = 4
"""While somebody is missing, the slow search runs in one of this many batches."""


@dataclass(slots=True, eq=False)
class Identity:
    """One person in a video: their recent detections, and what re-identifies them."""

    roi: ROI
    """Where they were last seen."""
    appearance: Appearance
    """A moving average over their detections."""
    detections: dict[int, Detection] = field(default_factory=dict)
    """By frame number, for the last few batches."""
    bystanders: "list[Identity] | None" = None
    """While this person is lost: the others in the last frame that showed them."""
    visible: bool = True
    """For a bystander: whether the last search saw them."""

    def update(self, face: Detection) -> None:
        """Take the face's position, and blend its appearance into the moving average."""
        mean = _APPEARANCE_MOMENTUM * self.appearance + (1 - _APPEARANCE_MOMENTUM) * face.appearance
        self.roi, self.appearance = face.roi, mean / np.linalg.norm(mean)

    def affinity(self, face: Detection) -> float:
        """Return a score that is positive if the face may be this person's.

        The further a face is from where they were last seen, the more similar it must look.
        """
        distance = float(centre_distance(self.roi, face.roi))
        needed = np.interp(
            distance, (SAME_FACE, 1), (_SIMILARITY_SAME_PLACE, _SIMILARITY_ELSEWHERE)
        )
        return float(self.appearance @ face.appearance - needed)

    def candidates(self, faces: list[Detection]) -> list[Detection]:
        """Return those of a frame's faces that may be this lost person's.

        A face that suits a bystander better is left out, and updates that bystander.
        """
        possible = [face for face in faces if self.affinity(face) > 0]
        for other in self.bystanders or []:
            face = max(faces, key=other.affinity, default=None)
            needed = max(self.affinity(face) - _VISIBLE_BONUS * other.visible, 0) if face else 0
            other.visible = False
            if face and other.affinity(face) > needed:
                other.update(face)
                other.visible = True
                possible = [candidate for candidate in possible if candidate is not face]
        return possible

    def accepts(self, frame: int, face: Detection) -> bool:
        """Return whether a face in frame number `frame` continues this person's track.

        It must be close and similar to their detections in the adjacent frames, so a scene cut
        leaves a gap of one frame. Without such detections, it must suit them better than it suits
        any bystander.
        """
        adjacent = [self.detections[i] for i in (frame - 1, frame + 1) if i in self.detections]
        if not adjacent:
            rivals = (other.affinity(face) for other in self.bystanders or [])
            return self.affinity(face) > max([0, *rivals])
        return all(
            other.appearance @ face.appearance >= _SIMILARITY_NEXT_FRAME
            and centre_distance(other.roi, face.roi) < SAME_FACE
            for other in adjacent
        )


class Associator:
    """Assigns the faces of one video to people, a batch of frames at a time.

    Args:
        finder: Runs the detector and the mesh.
        max_faces: How many people to track at most.
    """

    def __init__(self, finder: FaceFinder, max_faces: int) -> None:
        self.identities: list[Identity] = []
        """The people found so far, in the order of their face numbers."""
        self._finder = finder
        self._max_faces = max_faces
        self._images: Mapping[int, Image] = {}
        self._searches = 0

    def update(self, images: Mapping[int, Image], batch: range) -> None:
        """Add the next batch's detections to `identities`.

        Args:
            images: By frame number, the batch and the frames just before it. A newly found face
                is tracked backwards into those.
            batch: The numbers of the new frames.
        """
        self._images = images
        for person in self.identities:
            if max(person.detections, default=-1) in images:
                self._track_batch(person, batch)
        # The video's first frame is searched too, because it decides the face numbers.
        for frame in sorted({0, batch[-1]} if batch.start == 0 else {batch[-1]}):
            self._search(frame)
        for person in self.identities:
            if (latest := max(person.detections, default=-1)) in batch:
                person.update(person.detections[latest])

    def release(self, before: int) -> None:
        """Free the images, and the detections in frames earlier than `before`."""
        self._images = {}
        for person in self.identities:
            person.detections = {i: face for i, face in person.detections.items() if i >= before}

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
        for frame, face in zip(batch, self._finder.fit(images, rois), strict=True):
            self._assign(person, frame, face)
        for frame in [batch.start - 1, *batch]:
            if frame in person.detections:
                self._propagate(person, frame)
        if batch[-1] in person.detections:
            person.bystanders = None

    def _search(self, frame: int) -> None:
        """Run the detector for people who are missing from a frame, and for new ones if wanted."""
        missing = [person for person in self.identities if frame not in person.detections]
        wanted = len(missing) + self._max_faces - len(self.identities)
        if not wanted:
            self._searches = 0
            return
        for person in missing:
            self._record_bystanders(person)
        faces = self._unassigned_faces(frame, missing, thorough=False)
        if len(faces) < wanted and self._searches % _THOROUGH_SEARCH_EVERY == 0:
            faces = self._unassigned_faces(frame, missing, thorough=True)
        self._searches += 1

        # Greedy matching, the best pair first.
        pairs = [(person, face) for person in missing for face in person.candidates(faces)]
        for person, face in sorted(pairs, key=lambda pair: -pair[0].affinity(pair[1])):
            if face in faces and frame not in person.detections:
                faces.remove(face)
                self._confirm(person, frame, face)

        # The largest of the other faces become new people, numbered from left to right.
        newcomers: list[Identity] = []
        for face in sorted(faces, key=lambda face: -abs(face.roi[1])):
            person = Identity(face.roi, face.appearance)
            has_room = len(self.identities) + len(newcomers) < self._max_faces
            if has_room and self._confirm(person, frame, face):
                newcomers.append(person)
        self.identities += sorted(newcomers, key=lambda person: person.roi[0].real)

    def _unassigned_faces(
        self, frame: int, missing: list[Identity], thorough: bool
    ) -> list[Detection]:
        faces = self._finder.find(self._images[frame], thorough, [p.roi for p in missing])
        return [face for face in faces if not self._is_assigned(frame, face)]

    def _record_bystanders(self, person: Identity) -> None:
        """Note who shared a frame with a lost person, so as not to mistake them for that person."""
        if person.bystanders is None:
            frame = max(person.detections)
            own = person.detections[frame].roi
            faces = self._finder.find(self._images[frame], thorough=True)
            person.bystanders = [
                Identity(face.roi, face.appearance)
                for face in faces
                if centre_distance(face.roi, own) > SAME_FACE
            ]

    def _confirm(self, person: Identity, frame: int, face: Detection) -> bool:
        """Assign a newly detected face to the person, if it can be tracked for long enough."""
        before = dict(person.detections)
        if self._assign(person, frame, face):
            self._propagate(person, frame)
            if len(person.detections) - len(before) >= min(_MIN_TRACK_LENGTH, len(self._images)):
                person.bystanders = None
                return True
        person.detections = before
        return False

    def _propagate(self, person: Identity, start: int) -> None:
        """Extend a track both ways from a frame, until the face is lost or already tracked."""
        for step in (-1, 1):
            reached = start
            while frames := self._untracked_frames(person, reached, step):
                rois = np.tile(person.detections[reached].input_roi, (len(frames), 1))
                faces = self._finder.fit([self._images[frame] for frame in frames], rois)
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
