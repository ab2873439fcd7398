"""Regions of interest (ROIs): rotated squares in an image.

A point is a complex number x + iy, measured from the image's centre in units of the image's
height, so it stays the same when a video changes its resolution midway. An ROI is two complex
numbers: its centre, and its top edge as a vector from left to right. The edge's length is the
ROI's side and its angle the ROI's rotation. In this form ROIs can be averaged and interpolated.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""(H, W, 3) RGB."""
ROI: TypeAlias = NDArray[np.complex128]
"""(..., 2): the centre and the top edge of one ROI, or of several."""


def image_centre(image: Image) -> complex:
    """Return the origin of points, as x + iy in pixels from the image's top left corner."""
    return complex(image.shape[1], image.shape[0]) / 2


def bounding_rois(points: NDArray[np.complex128], directions: NDArray[np.complex128]) -> ROI:
    """Find the smallest ROI of a given rotation around each set of points.

    Args:
        points: (N, P) sets of points.
        directions: (N,) the direction of each ROI's top edge, of any length.

    Returns:
        (N, 2) ROIs.
    """
    rotation = np.exp(1j * np.angle(directions))
    upright = points * rotation.conj()[:, None]
    low = upright.real.min(1) + 1j * upright.imag.min(1)
    high = upright.real.max(1) + 1j * upright.imag.max(1)
    side = np.maximum((high - low).real, (high - low).imag)
    return np.stack([(low + high) / 2 * rotation, side * rotation], axis=1)


def crop_to_image(pixels: NDArray[np.float64], rois: ROI, size: int) -> NDArray[np.complex128]:
    """Map positions in crops back to the images that they were cropped from.

    Args:
        pixels: (N, P, 2) x and y in pixels from each crop's top left corner.
        rois: (N, 2) the ROIs that were cropped.
        size: The crops' side in pixels.

    Returns:
        (N, P) points.
    """
    inside = (pixels[..., 0] + 1j * pixels[..., 1]) / size - (0.5 + 0.5j)
    return rois[:, :1] + rois[:, 1:] * inside


def quarter_turn(direction: complex) -> complex:
    """Return the one of 1, 1j, -1 and -1j that is nearest to a direction, such as an ROI's edge."""
    return 1j ** round(np.angle(direction) / (np.pi / 2))


def centre_distance(a: ROI, b: ROI) -> NDArray[np.float64]:
    """Return the distance between the centres of ROIs (..., 2), divided by their mean side."""
    return 2 * abs(a[..., 0] - b[..., 0]) / (abs(a[..., 1]) + abs(b[..., 1]))


def misalignment(a: ROI, b: ROI) -> NDArray[np.float64]:
    """Return about the furthest that a point of `a` lies from its place in `b`, in sides of `b`.

    Unlike `centre_distance`, this also counts differences in size and rotation.
    """
    return (abs(a[..., 0] - b[..., 0]) + abs(a[..., 1] - b[..., 1]) / 2) / abs(b[..., 1])
