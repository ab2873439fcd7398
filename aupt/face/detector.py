"""Full-range BlazeFace (Bazarevsky et al. 2019): the network that detects faces."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aupt.face.blocks import DoubleBlazeBlock

VIEW_SIZE = 192
_ANCHOR_STRIDE = 4


class _PyramidLevel(nn.Module):
    """One level of the feature pyramid. It returns the halved map and its lateral connection."""

    def __init__(
        self, inputs: int, bottleneck: int, outputs: int, lateral: int, depth: int = 2
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            DoubleBlazeBlock(inputs, bottleneck, outputs, stride=2),
            *(DoubleBlazeBlock(outputs, bottleneck, outputs) for _ in range(depth)),
        )
        self.lateral = nn.Sequential(nn.Conv2d(outputs, lateral, 1), nn.ReLU())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = self.blocks(x)
        return x, self.lateral(x)


def _decoder_stage(channels: int, outputs: int) -> nn.Sequential:
    blocks = (DoubleBlazeBlock(channels, channels // 2, channels) for _ in range(2))
    return nn.Sequential(*blocks, nn.Conv2d(channels, outputs, 1), nn.ReLU())


def _head(outputs: int) -> nn.Sequential:
    """A head that predicts `outputs` numbers for each anchor."""
    wide = 4 * outputs
    return nn.Sequential(nn.Conv2d(48, wide, 1), nn.Conv2d(wide, wide, 3, 2, 1, groups=wide))


def _per_anchor(x: Tensor) -> Tensor:
    # TensorFlow's depth-to-space orders the channels otherwise than `pixel_shuffle`.
    blocks = x.unflatten(1, (2, 2, -1)).permute(0, 4, 1, 5, 2, 3)
    return blocks.flatten(1, 4)


class BlazeFace(nn.Module):
    """The face detector. `load_network(BlazeFace(), "detector")` gives it its weights."""

    anchors: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 32, 3, stride=2, padding=1),
            nn.ReLU(),
            DoubleBlazeBlock(32, 8, 32),
            DoubleBlazeBlock(32, 8, 32),
        )
        self.down = nn.ModuleList(
            [
                _PyramidLevel(32, 16, 64, lateral=48),
                _PyramidLevel(64, 32, 128, lateral=64),
                _PyramidLevel(128, 48, 192, lateral=96),
                _PyramidLevel(192, 96, 384, lateral=96, depth=3),
            ]
        )
        self.up = nn.ModuleList(
            [_decoder_stage(96, 64), _decoder_stage(64, 48), DoubleBlazeBlock(48, 24, 48)]
        )
        self.logits = _head(1)
        self.geometry = _head(16)

        centres = torch.arange(_ANCHOR_STRIDE / 2, VIEW_SIZE, _ANCHOR_STRIDE)
        anchors = torch.cartesian_prod(centres, centres).flip(1)[:, None].repeat(1, 8, 1)
        anchors[:, 1] = 0  # The box's size is not relative to the anchor.
        self.register_buffer("anchors", anchors, persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Propose one face at each of 48x48 anchors.

        Args:
            images: (N, 3, 192, 192) RGB from -1 to 1.

        Returns:
            (N, 2304) scores from 0 to 1, and (N, 2304, 8, 2) geometry in pixels: the box's centre,
            its size, the left eye, the right eye and four more keypoints.
        """
        x = self.stem(images)
        laterals = []
        for level in self.down:
            x, lateral = level(x)
            laterals.append(lateral)
        x = laterals.pop()
        for blocks in self.up:
            x = blocks(laterals.pop() + F.interpolate(x, scale_factor=2, mode="bilinear"))
        scores = _per_anchor(self.logits(x))[..., 0].sigmoid()
        return scores, _per_anchor(self.geometry(x)).unflatten(2, (8, 2)) + self.anchors
