"""Turning a decoded picture the way that its metadata asks."""

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from numpy.typing import NDArray


def apply_display_matrix(image: NDArray[np.uint8], frame: av.VideoFrame) -> NDArray[np.uint8]:
    """Rotate and mirror an image as a player would, to the nearest quarter turn.

    ``frame.rotation`` would not do: it reports a mirror as a half turn.

    Args:
        image: The frame's pixels as stored, (H, W, 3).
        frame: The decoded frame, whose side data may hold a display matrix.

    Returns:
        The upright image: (H, W, 3), or (W, H, 3) after a quarter turn.
    """
    # `frame.side_data` would tie the frame into a cycle, and its buffer could not be used again.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return image
    # The stored pixel (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return np.ascontiguousarray(image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
