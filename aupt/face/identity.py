"""A person in a video, and whether a face is theirs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from aupt.face.finder import SAME_FACE, Detection
from aupt.face.liveness import Liveness
from aupt.face.roi import ROI, centre_distance
from aupt.face.signature import Gallery, similarity

_SIMILARITY_NEXT_FRAME = np.array([0.8, 0.58, 0.58])
"""The lips or an eye must stay this similar. Any one will do, as a hand can hide the others."""
_SIMILARITY_NEWLY_COVERED = np.array([0.4, 0.4, 0.4])
"""What comes before a face, or leaves it, disturbs the mesh everywhere."""
_SURELY_COVERED = 0.93
_SHARE_OF_USUAL_STEP, _LEAST_STEPS = 0.63, 3
"""In wild grimaces, or at a low rate, every step is large. A cut is much larger than the others."""
# A person's gallery is mostly above 0.6 with their own face, and below 0.45 with another.
_SIMILARITY_SAME_PLACE = 0.53
_SIMILARITY_ELSEWHERE = 0.56
_VISIBLE_BONUS = 0.2
"""Favours a bystander whom the last search saw over a lost person, where a face suits both."""
_LONGEST_DROPOUT = 3
"""Across so many lost frames, a face is still compared with its last look."""


@dataclass(slots=True, eq=False)
class Identity:
    """One person in a video: their recent detections, and what re-identifies them."""

    roi: ROI
    """Where they were last seen."""
    gallery: Gallery
    liveness: Liveness = field(default_factory=Liveness)
    steadiness: float = 1.0
    """How similar their face is from one frame to the next at present."""
    detections: dict[int, Detection] = field(default_factory=dict)
    """By frame number, for the last few batches."""
    bystanders: "list[Identity] | None" = None
    """While this person is lost: the others in the last frame that showed them."""
    visible: bool = True
    """For a bystander: whether the last search saw them."""

    @staticmethod
    def of(face: Detection) -> "Identity":
        """Return a new person with this face."""
        return Identity(face.roi, Gallery(face.signature))

    def update(self, faces: list[Detection]) -> None:
        """Take the position of the last of some consecutive faces, and learn from all."""
        self.roi = faces[-1].roi
        self.gallery.add([face.signature for face in faces])
        self.liveness.add(faces)

    def note_steadiness(self, faces: Sequence[Detection | None]) -> None:
        """Measure `steadiness` on consecutive fits that are yet to be judged. One may be a cut."""
        steps = [similarity(a.signature, b.signature) for a, b in pairwise(faces) if a and b]
        if len(steps) >= _LEAST_STEPS:
            self.steadiness = float(np.median(steps))

    def affinity(self, face: Detection) -> float:
        """Return a score that is positive if the face may be this person's.

        The further a face is from where they were last seen, the more similar it must look.
        """
        distance = float(centre_distance(self.roi, face.roi))
        needed = np.interp(
            distance, (SAME_FACE, 1), (_SIMILARITY_SAME_PLACE, _SIMILARITY_ELSEWHERE)
        )
        return float(self.gallery.similarity(face.signature) - needed)

    def candidates(self, faces: list[Detection]) -> list[Detection]:
        """Return those of a frame's faces that no bystander of this lost person claims.

        A face that suits a bystander better is left out, and updates that bystander.
        """
        possible = faces
        for other in self.bystanders or []:
            face = max(faces, key=other.affinity, default=None)
            needed = max(self.affinity(face) - _VISIBLE_BONUS * other.visible, 0) if face else 0
            other.visible = False
            if face and other.affinity(face) > needed:
                other.update([face])
                other.visible = True
                possible = [candidate for candidate in possible if candidate is not face]
        return possible

    def accepts(self, frame: int, face: Detection) -> bool:
        """Return whether a face in frame number `frame` continues this person's track.

        It must be close to their detections in the adjacent frames. And it must fill a dropout, or
        look much like their nearest detections, or be recognised and suit no bystander better.
        """
        steps = range(1, _LONGEST_DROPOUT + 2)
        before, after = (
            next((i for step in steps if (i := frame + sign * step) in self.detections), None)
            for sign in (-1, 1)
        )
        near = {i: self.detections[i] for i in (before, after) if i is not None}
        far = [i for i, other in near.items() if centre_distance(other.roi, face.roi) >= SAME_FACE]
        if frame - 1 in far or frame + 1 in far:
            return False
        if near and not far:
            # A blink in poor light can look like anybody, but no shot is so short.
            fills_a_dropout = len(near) == 2 and max(near) - min(near) <= _LONGEST_DROPOUT + 1
            if fills_a_dropout or any(self._continues(other, face) for other in near.values()):
                return True
        rivals = (other.affinity(face) for other in self.bystanders or [])
        return self.affinity(face) > max([0, *rivals])

    def _continues(self, face: Detection, other: Detection) -> bool:
        """Whether the faces of two near frames look so alike that they must be one."""
        covering = np.abs(face.hidden - other.hidden).max() > _SURELY_COVERED
        needed = _SIMILARITY_NEWLY_COVERED if covering else _SIMILARITY_NEXT_FRAME
        return any(np.vecdot(face.signature, other.signature) >= needed) or bool(
            similarity(face.signature, other.signature) >= _SHARE_OF_USUAL_STEP * self.steadiness
        )
