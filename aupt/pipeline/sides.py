"""Choosing the left or the right of two tracked faces."""

from collections.abc import Sequence

import numpy as np

from aupt.errors import InputError
from aupt.face.roi import quarter_turn
from aupt.formats.clip import Clip
from aupt.pipeline.trajectory import Trajectory

_MIDDLE = 0.05
"""A lone face this near the middle, as a share of the picture's width, is on neither side."""


def face_on_side(clip: Clip, trajectories: Sequence[Trajectory]) -> int:
    """Return the index of the trajectory on the side that ``clip.face`` names, or 0 for no side.

    Raises:
        InputError: If only one face was seen, and it is not on that side of the picture.
    """
    seen = {
        i: own.placement[own.tracked] for i, own in enumerate(trajectories) if own.tracked.any()
    }
    if clip.face is None or not seen:
        return 0
    # The picture may lie on its side. Points are x + iy, and `right` is its upright x axis.
    right = quarter_turn(np.exp(1j * np.deg2rad(np.vstack([*seen.values()])[:, 5])).mean())
    places = {i: float(np.median((own[:, :2] @ (1, 1j) / right).real)) for i, own in seen.items()}
    meant = (min if clip.face == "left" else max)(places, key=places.__getitem__)
    if len(seen) == 1:
        # With nobody beside it, only its place in the picture says which of the two it is.
        height, width, _ = next(iter(clip.video)).image.shape
        extent = (complex(width, height) / right).real
        place = (places[meant] - extent / 2) / abs(extent)
        side = "left" if place < -_MIDDLE else "right" if place > _MIDDLE else "middle"
        if side != clip.face:
            raise InputError(
                f"{clip.video.path}: the {clip.face} face is asked for, but the only face seen is"
                f" in the {side} of the picture; name no side to follow that one"
            )
    return meant
