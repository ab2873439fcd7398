"""The 478 landmarks: which is which, and the head's pose and the frontal shape that they give.

Left and right are the image's, not the person's.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from aupt.face.blocks import WEIGHTS
from aupt.face.procrustes import Similarity, fit_similarity

# fmt: off
LIPS = (
    61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 185, 40, 39, 37, 0, 267, 269, 270, 409,
    78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 191, 80, 81, 82, 13, 312, 311, 310, 415,
    76, 77, 90, 180, 85, 16, 315, 404, 320, 307, 306, 184, 74, 73, 72, 11, 302, 303, 304, 408,
    62, 96, 89, 179, 86, 15, 316, 403, 319, 325, 292, 183, 42, 41, 38, 12, 268, 271, 272, 407,
)
LEFT_EYE = (
    33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173,
    130, 25, 110, 24, 23, 22, 26, 112, 243, 247, 30, 29, 27, 28, 56, 190,
    226, 31, 228, 229, 230, 231, 232, 233, 244, 113, 225, 224, 223, 222, 221, 189,
    35, 124, 46, 53, 52, 65, 143, 111, 117, 118, 119, 120, 121, 128, 245,
    156, 70, 63, 105, 66, 107, 55, 193,
)
RIGHT_EYE = (
    263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398,
    359, 255, 339, 254, 253, 252, 256, 341, 463, 467, 260, 259, 257, 258, 286, 414,
    446, 261, 448, 449, 450, 451, 452, 453, 464, 342, 445, 444, 443, 442, 441, 413,
    265, 353, 276, 283, 282, 295, 372, 340, 346, 347, 348, 349, 350, 357, 465,
    383, 300, 293, 334, 296, 336, 285, 417,
)
EYELID_POINTS = 16
"""Each eye's points begin with this many on the edge of its lids."""

STABLE = (
    168, 6, 197, 195, 5, 4, 10,                      # ridge of the nose, top of the forehead
    122, 351, 196, 419, 3, 248, 188, 412, 174, 399,  # sides of the nose
    133, 362, 243, 463, 244, 464, 245, 465,          # inner corners of the eyes
    33, 263, 130, 359, 226, 446,                     # outer corners of the eyes
    234, 454, 127, 356, 162, 389, 21, 251, 34, 264,  # temples
    109, 338, 67, 297, 103, 332, 54, 284,            # hairline
)
"""Points that lie on bone, which expressions hardly move."""
# fmt: on

LEFT_EYE_CORNERS = (33, 133)
RIGHT_EYE_CORNERS = (362, 263)
OUTER_EYE_CORNERS = (33, 263)
MOUTH_CORNERS = (61, 291)
NOSE_TIP = 1
FOREHEAD = 10
CHIN = 152


@cache
def template(device: torch.device) -> Tensor:
    """Return the (478, 3) mean face: symmetric, frontal, outer eye corners at x = -0.5 and 0.5."""
    return load_file(WEIGHTS / "template.safetensors")["template"].to(device)


def frontalise(landmarks: Tensor) -> Tensor:
    """Remove the head's rotation, position and size from landmarks, which leaves the expression.

    The landmarks are aligned to a template on 49 points that expressions hardly move.

    Args:
        landmarks: (..., 478, 3), such as `Track.landmarks`.

    Returns:
        (..., 478, 3) with x to the right, y down and z away. The origin lies about midway between
        the outer eye corners, which are about 1 apart. An untracked frame's zeros stay zeros.

    Example:
        >>> face = template(torch.device("cpu"))
        >>> torch.allclose(frontalise(80 * face + 300), face, atol=1e-5)
        True
    """
    return _to_template(landmarks)(landmarks) * _is_tracked(landmarks)[..., None]


def head_pose(landmarks: Tensor) -> Tensor:
    """Estimate the head's yaw, pitch and roll from its landmarks.

    Yaw is positive when the nose points to the image's right, pitch when it points up, and roll
    when the head leans clockwise in the image. The head is turned by pitch, then yaw, then roll.

    Args:
        landmarks: (..., 478, 3), such as `Track.landmarks`.

    Returns:
        (..., 3) yaw, pitch and roll in degrees. All are 0 for an upright face that faces the
        camera, and for an untracked frame.

    Example:
        >>> x, y, z = template(torch.device("cpu")).unbind(1)
        >>> head_pose(torch.stack([-y, x, z], dim=1)).round().int()  # A quarter turn clockwise
        tensor([ 0,  0, 90], dtype=torch.int32)
    """
    right, down, back = _to_template(landmarks).rotation.unbind(-2)
    yaw = right[..., 2].clamp(-1, 1).asin()
    pitch = -torch.atan2(down[..., 2], back[..., 2])
    roll = torch.atan2(right[..., 1], right[..., 0])
    return torch.stack([yaw, pitch, roll], dim=-1).rad2deg().to(landmarks.dtype) * _is_tracked(
        landmarks
    )


def face_box(landmarks: Tensor) -> Tensor:
    """Measure the axis-aligned box around a face's landmarks.

    Args:
        landmarks: (..., 478, 3), such as `Track.landmarks`.

    Returns:
        (..., 3) the box's centre x, centre y and longer side, in the landmarks' units. All are 0
        for an untracked frame.

    Example:
        >>> face_box(torch.tensor([[10.0, 20, 0], [50, 80, 0]]))
        tensor([30., 50., 60.])
    """
    low, high = landmarks[..., :2].aminmax(dim=-2)
    return torch.cat([(low + high) / 2, (high - low).amax(-1, keepdim=True)], dim=-1)


def _to_template(landmarks: Tensor) -> Similarity:
    return fit_similarity(landmarks[..., STABLE, :], template(landmarks.device)[STABLE, :])


def _is_tracked(landmarks: Tensor) -> Tensor:
    return landmarks[..., 0].any(-1, keepdim=True)
