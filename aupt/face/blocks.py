"""The blocks that the detector and the mesh are built from (Bazarevsky et al. 2019)."""

from pathlib import Path

import torch.nn.functional as F
from torch import Tensor, nn

WEIGHTS = Path(__file__).parent / "weights"


class Stem(nn.Module):
    """A strided 3x3 convolution and PReLU: (N, 3, H, W) to (N, channels, H / 2, W / 2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(3, channels, 3, stride=2)
        self.activation = nn.PReLU(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.convolution(_pad_for_halving(x)))


class BlazeBlock(nn.Module):
    """A residual block of a depthwise 3x3 and a pointwise convolution, followed by PReLU.

    It maps (N, inputs, H, W) to (N, outputs, H / stride, W / stride). The stride is 1 or 2.
    """

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.depthwise = nn.Conv2d(inputs, inputs, 3, stride, int(stride == 1), groups=inputs)
        self.pointwise = nn.Conv2d(inputs, outputs, 1)
        self.activation = nn.PReLU(outputs)

    def forward(self, x: Tensor) -> Tensor:
        halve = self.stride == 2
        y = self.pointwise(self.depthwise(_pad_for_halving(x) if halve else x))
        y[:, : x.shape[1]] += F.max_pool2d(x, 2) if halve else x
        return self.activation(y)


class Squeeze(nn.Module):
    """A pointwise convolution and PReLU: (N, inputs, H, W) to (N, outputs, H, W)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, 1)
        self.activation = nn.PReLU(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.convolution(x))


class Stack(nn.Sequential):
    """A sequence of `Stem`, `BlazeBlock` and `Squeeze`, which `fused.fuse` makes one kernel."""


class Readout(nn.Linear):
    """A linear layer on a whole feature map (N, C, H, W), flattened with its channels last."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1).flatten(1))


class DoubleBlazeBlock(nn.Module):
    """A residual block of two depthwise-pointwise pairs, with `bottleneck` channels between them.

    It maps (N, inputs, H, W) to (N, outputs, H / stride, W / stride). At stride 2 there is no
    residual connection.
    """

    def __init__(self, inputs: int, bottleneck: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.layers = nn.Sequential(
            nn.Conv2d(inputs, inputs, 3, stride, 1, groups=inputs),
            nn.Conv2d(inputs, bottleneck, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(bottleneck, bottleneck, 3, 1, 1, groups=bottleneck),
            nn.Conv2d(bottleneck, outputs, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.layers(x)
        return (y if self.stride == 2 else y.add_(x)).relu_()


def _pad_for_halving(x: Tensor) -> Tensor:
    # TensorFlow's SAME padding puts the odd pixel at the bottom and right.
    return F.pad(x, (0, 1, 0, 1))
