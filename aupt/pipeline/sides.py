"""Choosing the left or the right of two tracked faces."""

from collections.abc import Sequence

import numpy as np

from aupt.errors import InputError
from aupt.formats.clip import Clip
from aupt.pipeline.trajectory import Trajectory

_MIDDLE = 0.05
"""A lone face this near the middle, as a share of the picture's width, is on neither side."""


def face_on_side(clip: Clip, trajectories: Sequence[Trajectory]) -> int:
    """Return the index of the trajectory on the side that ``clip.face`` names, or 0 for no side.

    Raises:
        InputError: If only one face was seen, and it is not on that side of the picture.
    """
    places = [own.placement[own.tracked, 0] for own in trajectories]
    seen = {index: float(np.median(x)) for index, x in enumerate(places) if len(x)}
    if clip.face is None or not seen:
        return 0
    meant = (min if clip.face == "left" else max)(seen, key=seen.__getitem__)
    if len(seen) == 1:
        # With nobody beside it, only its place in the picture says which of the two it is.
        place = seen[meant] / next(iter(clip.video)).image.shape[1] - 0.5
        side = "left" if place < -_MIDDLE else "right" if place > _MIDDLE else "middle"
        if side != clip.face:
            raise InputError(
                f"{clip.video.path}: the {clip.face} face is asked for, but the only face seen is"
                f" in the {side} of the picture; name no side to follow that one"
            )
    return meant
