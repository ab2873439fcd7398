"""Follows the people of one video, a batch of frames at a time."""

from collections.abc import Mapping
from itertools import takewhile

import numpy as np

from aupt.face.finder import SAME_FACE, FaceFinder, Sighting
from aupt.face.person import Person
from aupt.face.squares import Image, distance

_MIN_RUN = 6
"""A detected face that lasts fewer frames than this is taken for a false one."""
_STRIDE = 5
"""Frames tried at once, on one crop, where a face is followed without a scout."""
_CLOSE_SEARCH_EVERY = 4
"""Of the batches in which somebody is missing."""


class Cast:
    """Who is where. The detector runs only while somebody is missing."""

    def __init__(self, finder: FaceFinder, size: int) -> None:
        self.people: list[Person] = []
        """In the order of their numbers."""
        self._finder = finder
        self._size = size
        self._images: Mapping[int, Image] = {}
        self._searches = 0

    def advance(self, images: Mapping[int, Image], batch: range) -> None:
        """Adds sightings for `batch`.

        `images` holds it and the frames before it, into which a new face is followed backwards.
        """
        self._images = images
        for person in self.people:
            if max(person.sightings, default=-1) in images:
                self._follow(person, batch)
        # Faces are numbered as the first frame shows them.
        for frame in sorted({0, batch[-1]} if batch.start == 0 else {batch[-1]}):
            self._search(frame)
        for person in self.people:
            if (latest := max(person.sightings, default=-1)) in batch:
                person.remember(person.sightings[latest])

    def forget(self, before: int) -> None:
        """Lets go of the images, and of the sightings in earlier frames."""
        self._images = {}
        for person in self.people:
            person.sightings = {i: face for i, face in person.sightings.items() if i >= before}

    def _follow(self, person: Person, batch: range) -> None:
        """Scouts the batch's last frame, then runs the whole batch on crops that glide there.

        The scouted frame is run again too, so that all frames are treated alike and the
        landmarks show no beat at the batches' rate.
        """
        images = [self._images[frame] for frame in batch]
        (scouted,) = self._finder.fit(images[-1:], person.crop[None], refine=False)
        start = person.sightings[max(person.sightings)].used
        end = scouted.crop if scouted else start
        crops = np.linspace(start, end, len(batch) + 1, dtype=np.complex128)[1:]
        for frame, face in zip(batch, self._finder.fit(images, crops), strict=True):
            self._admit(person, frame, face)
        for frame in [batch.start - 1, *batch]:
            if frame in person.sightings:
                self._spread(person, frame)
        if batch[-1] in person.sightings:
            person.others = None

    def _search(self, frame: int) -> None:
        """Looks for those who are missing from a frame, and for new people if there is room."""
        missing = [person for person in self.people if frame not in person.sightings]
        wanted = len(missing) + self._size - len(self.people)
        if not wanted:
            self._searches = 0
            return
        for person in missing:
            self._note_others(person)
        faces = self._unclaimed(frame, missing, closely=False)
        if len(faces) < wanted and self._searches % _CLOSE_SEARCH_EVERY == 0:
            faces = self._unclaimed(frame, missing, closely=True)
        self._searches += 1

        pairs = [(person, face) for person in missing for face in person.candidates(faces)]
        for person, face in sorted(pairs, key=lambda pair: -pair[0].claim(pair[1])):
            if face in faces and frame not in person.sightings:
                faces.remove(face)
                self._confirm(person, frame, face)

        newcomers: list[Person] = []
        for face in sorted(faces, key=lambda face: -abs(face.crop[1])):
            person = Person(face.crop, face.look)
            if len(self.people) + len(newcomers) < self._size and self._confirm(
                person, frame, face
            ):
                newcomers.append(person)
        self.people += sorted(newcomers, key=lambda person: person.crop[0].real)

    def _unclaimed(self, frame: int, missing: list[Person], closely: bool) -> list[Sighting]:
        faces = self._finder.find(self._images[frame], closely, [p.crop for p in missing])
        return [face for face in faces if not self._taken(frame, face)]

    def _note_others(self, person: Person) -> None:
        """Whoever shared a frame with a lost person must not be mistaken for them later."""
        if person.others is None:
            frame = max(person.sightings)
            own = person.sightings[frame].crop
            faces = self._finder.find(self._images[frame], closely=True)
            person.others = [
                Person(face.crop, face.look)
                for face in faces
                if distance(face.crop, own) > SAME_FACE
            ]

    def _confirm(self, person: Person, frame: int, face: Sighting) -> bool:
        """Gives a detected face to the person, if it can be followed for long enough."""
        before = dict(person.sightings)
        if self._admit(person, frame, face):
            self._spread(person, frame)
            if len(person.sightings) - len(before) >= min(_MIN_RUN, len(self._images)):
                person.others = None
                return True
        person.sightings = before
        return False

    def _spread(self, person: Person, start: int) -> None:
        """Follows a face both ways from a frame, as far as it is neither lost nor known."""
        for step in (-1, 1):
            reached = start
            while ahead := self._open_frames(person, reached, step):
                crops = np.tile(person.sightings[reached].used, (len(ahead), 1))
                faces = self._finder.fit([self._images[frame] for frame in ahead], crops)
                for frame, face in zip(ahead, faces, strict=True):
                    if not self._admit(person, frame, face):
                        break
                    reached = frame
                if reached not in ahead:
                    break

    def _open_frames(self, person: Person, start: int, step: int) -> list[int]:
        """The next few frames, up to one that is not at hand or in which the person is known."""
        frames = range(start + step, start + step * (_STRIDE + 1), step)
        return list(takewhile(lambda i: i in self._images and i not in person.sightings, frames))

    def _admit(self, person: Person, frame: int, face: Sighting | None) -> bool:
        if face is None or self._taken(frame, face) or not person.fits(frame, face):
            return False
        person.sightings[frame] = face
        return True

    def _taken(self, frame: int, face: Sighting) -> bool:
        seen = (person.sightings[frame] for person in self.people if frame in person.sightings)
        return any(distance(other.crop, face.crop) < SAME_FACE for other in seen)
