"""What the tracker notes of each frame besides the face's shape, to judge if it can be read."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aupt.face.crop import crop_and_resize
from aupt.face.roi import ROI, Image
from aupt.facs.parts import PARTS

CONDITIONS = np.dtype(
    [
        ("hidden", "f4", (len(PARTS),)),  # For each part, the probability that something hides it.
        ("light", "f4"),  # The grey level of the face's brighter areas, from 0 to 255.
        ("peak_change", "f4"),  # Grey levels until the next frame, where the face changes most.
        ("median_change", "f4"),  # The same in its median area.
        ("others", "u1"),  # How many more faces were seen, in the few frames that were searched.
        ("takes_over", "?"),  # What had this number until now has proved to be a picture.
    ],
    align=True,
)

_GRID = 12
_INNER_FACE = 0.55
"""The side of the measured square, as a share of the mesh's ROI."""
_BRIGHT = int(0.9 * _GRID**2)


def measure_pixels(
    images: Sequence[Image], following: Sequence[Image], rois: ROI
) -> tuple[NDArray[np.float32], ...]:
    """Return (N,) each face's light, and its peak and median change until the following image."""
    now, then = (
        255 * crop_and_resize(own, rois * (1, _INNER_FACE), _GRID, 0.5, grey=True)
        for own in (images, following)
    )
    light, change = (np.sort(x.reshape(len(rois), _GRID**2)) for x in (now, np.abs(then - now)))
    return light[:, _BRIGHT], change[:, -1], change[:, _GRID**2 // 2]
