"""Telling a living face from a picture of one, by whether its shape ever changes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aupt.face.finder import Detection
from aupt.face.landmarks import LEFT_EYE, LIPS, OUTER_EYE_CORNERS, RIGHT_EYE

_POINTS = [*LEFT_EYE, *RIGHT_EYE, *LIPS[:40], 1, 4, 152, 234, 454]
_LEAST_MOVEMENT = 0.045
"""In eye distances. The mesh jitters less on all but tiny pictures, and a blink is twice this."""
_LEAST_FRAMES = 3
_FIXED = 0.025
"""A face whose middle stays within so many eye distances is fixed in the image."""
_FRAMES_UNTIL_DOUBT = 30
_FRAMES_IF_FIXED, _FRAMES_IF_MOVED = 50, 250
"""How long a lifeless face must be watched to pass for a picture. A listener can be very still."""


class Liveness:
    """Watches one face. However a picture is moved or tilted, it stays an affine copy of itself."""

    def __init__(self) -> None:
        self._basis: NDArray[np.float64] | None = None
        self._frames = self._deformed = self._displaced = 0

    @property
    def alive(self) -> bool:
        """Whether the face has changed its shape, as by a blink, a word or a turn."""
        return self._deformed >= _LEAST_FRAMES

    @property
    def in_doubt(self) -> bool:
        """Whether it has not, although most living faces would have by now."""
        return not self.alive and self._frames >= _FRAMES_UNTIL_DOUBT

    @property
    def is_picture(self) -> bool:
        """Whether it has not, for longer than a living face would."""
        needed = _FRAMES_IF_FIXED if self._displaced < _LEAST_FRAMES else _FRAMES_IF_MOVED
        return not self.alive and self._frames >= needed

    def add(self, faces: Sequence[Detection]) -> None:
        """Compare one or more frames with the first ones."""
        if self._basis is None:
            self._hidden = faces[0].hidden > 0.5
        # Somebody who passes before a picture bends its mesh, and that is no sign of life.
        faces = [face for face in faces if not (face.hidden[~self._hidden] > 0.5).any()]
        if self.alive or not faces:
            return
        landmarks = np.stack([face.landmarks[:, :2] for face in faces])
        left, right = landmarks[:, OUTER_EYE_CORNERS].swapaxes(0, 1)
        shapes, size = landmarks[:, _POINTS], np.linalg.norm(right - left, axis=1)
        if self._basis is None:
            first = np.median(shapes, 0)
            self._basis = np.linalg.qr(np.column_stack([first, np.ones(len(first))])).Q
            self._middle = first.mean(0)
        residual = np.linalg.norm(shapes - self._basis @ (self._basis.T @ shapes), axis=2).max(1)
        shift = np.linalg.norm(shapes.mean(1) - self._middle, axis=1)
        self._frames += len(faces)
        self._deformed += int((residual > _LEAST_MOVEMENT * size).sum())
        self._displaced += int((shift > _FIXED * size).sum())
