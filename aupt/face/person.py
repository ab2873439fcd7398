"""One person in a video: where they were lately, and how to know them again."""

from dataclasses import dataclass, field

import numpy as np

from aupt.face.finder import SAME_FACE, Sighting
from aupt.face.likeness import Look
from aupt.face.squares import Squares, distance

# Likenesses: mostly above 0.9 from frame to frame, 0.6 within a person, and below 0.6 between two.
_NEXT_FRAME = 0.8
_SAME_PLACE = 0.55
_ELSEWHERE = 0.7
_IN_VIEW = 0.2
"""The head start of somebody who was in view a moment ago over somebody who is lost."""
_LOOK_MEMORY = 0.75
"""The share of a person's look that outlasts an update."""


@dataclass(slots=True, eq=False)
class Person:
    crop: Squares
    """Where they were last seen."""
    look: Look
    sightings: dict[int, Sighting] = field(default_factory=dict)
    """By frame number, in the last few batches."""
    others: "list[Person] | None" = None
    """While they are lost: who else was in view when they were last seen."""
    in_view: bool = True
    """For one of those others: whether the last search saw them."""

    def remember(self, face: Sighting) -> None:
        look = _LOOK_MEMORY * self.look + (1 - _LOOK_MEMORY) * face.look
        self.crop, self.look = face.crop, look / np.linalg.norm(look)

    def claim(self, face: Sighting) -> float:
        """Positive if this may be them. The further it is from their place, the more alike."""
        away = float(distance(self.crop, face.crop))
        needed = np.interp(away, (SAME_FACE, 1), (_SAME_PLACE, _ELSEWHERE))
        return float(self.look @ face.look - needed)

    def candidates(self, faces: list[Sighting]) -> list[Sighting]:
        """Which of a frame's faces may be this lost person. Keeps track of the others meanwhile."""
        possible = [face for face in faces if self.claim(face) > 0]
        for other in self.others or []:
            face = max(faces, key=other.claim, default=None)
            bar = max(self.claim(face) - _IN_VIEW * other.in_view, 0) if face else 0
            other.in_view = False
            if face and other.claim(face) > bar:
                other.remember(face)
                other.in_view = True
                possible = [candidate for candidate in possible if candidate is not face]
        return possible

    def fits(self, frame: int, face: Sighting) -> bool:
        """Whether the face continues their track.

        A jump from the frame beside it does not, so a scene cut leaves a gap of one frame.
        """
        beside = [self.sightings[i] for i in (frame - 1, frame + 1) if i in self.sightings]
        if not beside:
            return self.claim(face) > max([0, *(other.claim(face) for other in self.others or [])])
        return all(
            other.look @ face.look >= _NEXT_FRAME and distance(other.crop, face.crop) < SAME_FACE
            for other in beside
        )
