"""Random changes to a training window, the same for all of its frames."""

from collections.abc import Sequence

from torch import Tensor

from aupt.face.registration import FACE_SIZE
from aupt.facs import split_target

_BORDER = 24
"""Repeated edge pixels, enough that the affine change shows no black corner."""


class Augmentation:
    """Randomly moves, brightens and mirrors a window of faces.

    Args:
        targets: The AUs that are learned. If one has a side, as AU46L, nothing is mirrored.
    """

    def __init__(self, targets: Sequence[str]) -> None:
        from torchvision.transforms import v2  # It is slow to import, and few runs need it.

        # In a mirror, AU46L would be AU46R under its old label.
        sided = any(au.endswith(("L", "R")) for target in targets for au in split_target(target))
        self._transform = v2.Compose(
            [
                v2.Pad(_BORDER, padding_mode="edge"),
                v2.RandomAffine(
                    degrees=5,
                    translate=(0.02, 0.02),
                    scale=(0.95, 1.05),
                    interpolation=v2.InterpolationMode.BILINEAR,
                ),
                v2.CenterCrop(FACE_SIZE),
                v2.ColorJitter(brightness=0.2, contrast=0.2),
                v2.RandomHorizontalFlip(0 if sided else 0.5),
            ]
        )

    def __call__(self, faces: Tensor) -> Tensor:
        """Change all frames of ``faces``, (window, 200, 200) uint8, in the same way."""
        return self._transform(faces[:, None])[:, 0]
