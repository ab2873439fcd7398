"""What the landmarks say of the head, and of the face without the head's movement.

Every function takes (..., 478, 3) landmarks and gives zeros for an untracked row of zeros.
"""

from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor

from aupt.face.blocks import WEIGHTS
from aupt.face.points import STABLE
from aupt.face.procrustes import Similarity, fit_similarity


@cache
def template(device: torch.device) -> Tensor:
    """(478, 3) a symmetric, frontal face with its outer eye corners at x = -0.5 and 0.5."""
    return load_file(WEIGHTS / "template.safetensors")["template"].to(device)


def frontalise(landmarks: Tensor) -> Tensor:
    """(..., 478, 3) the landmarks without the head's pose, position and size.

    x is to the right, y down and z away. The origin lies about midway between the outer eye
    corners, which are about 1 apart.
    """
    return _to_template(landmarks)(landmarks) * _seen(landmarks)[..., None]


def head_pose(landmarks: Tensor) -> Tensor:
    """(..., 3) yaw, pitch and roll in degrees, all 0 for an upright face that faces the camera.

    Yaw is positive when the nose points to the picture's right, pitch when it points up, and roll
    when the head leans clockwise in the picture. The head is turned by pitch, then yaw, then roll.
    """
    right, down, back = _to_template(landmarks).rotation.unbind(-2)
    yaw = right[..., 2].clamp(-1, 1).asin()
    pitch = -torch.atan2(down[..., 2], back[..., 2])
    roll = torch.atan2(right[..., 1], right[..., 0])
    return torch.stack([yaw, pitch, roll], dim=-1).rad2deg().to(landmarks.dtype) * _seen(landmarks)


def face_box(landmarks: Tensor) -> Tensor:
    """(..., 3) the centre x and y and the longer side of the landmarks' upright box, in pixels."""
    low, high = landmarks[..., :2].aminmax(dim=-2)
    return torch.cat([(low + high) / 2, (high - low).amax(-1, keepdim=True)], dim=-1)


def _to_template(landmarks: Tensor) -> Similarity:
    return fit_similarity(landmarks[..., STABLE, :], template(landmarks.device)[STABLE, :])


def _seen(landmarks: Tensor) -> Tensor:
    return landmarks[..., 0].any(-1, keepdim=True)
