"""Local Binary Patterns, of single frames and on three orthogonal planes."""

from aupt.features.descriptor import Backend, Descriptor, checked_sizes
from aupt.features.operators import LocalBinary


class LBPTOP(Descriptor):
    """Local Binary Patterns on Three Orthogonal Planes: a descriptor of texture and motion.

    Each pixel gets a code in the XY, XT and YT planes, which says which of eight neighbours are at
    least as bright as it. A frame's descriptor holds the histograms of these codes in each block
    of a grid, over a window of frames around it (Zhao and Pietikäinen 2007). The module has no
    parameters, and runs on the device of its input. Its methods `codes`, `counts` and `pool` give
    the single steps.

    Args:
        kernel_size: The neighbourhood's (frames, height, width), all odd. The neighbours lie on
            an ellipse whose radii are half of these, rounded down.
        blocks: Rows and columns of the grid of histograms. They need not divide the frame.
        window: How many frames one descriptor covers, at least the kernel's length in time.
        backend: "fused" is a Numba kernel on the CPU and a Triton kernel on CUDA. "conv3d" is
            slower and runs on any device. "auto" is "fused" wherever that can run.
        uniform: Keep the 58 uniform patterns and one code for all others. If false, keep all 256.

    Shape:
        - Input: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.
        - Output: (..., T, n_features) `float32`, in (block, plane, code) order. There are
          blocks x 3 x 59 (or 256) features, and each histogram sums to 1.

    Example:
        >>> import torch
        >>> video = torch.randint(256, (25, 200, 200), dtype=torch.uint8)
        >>> LBPTOP()(video).shape
        torch.Size([25, 17700])
    """

    def __init__(
        self,
        kernel_size: tuple[int, int, int] = (3, 7, 7),
        blocks: tuple[int, int] = (10, 10),
        window: int = 11,
        backend: Backend = "auto",
        *,
        uniform: bool = True,
    ) -> None:
        wt, wy, wx = checked_sizes("kernel_size", kernel_size, 3, odd=True)
        operator = LocalBinary((wt, wy, wx), n_planes=3, uniform=uniform)
        super().__init__(operator, blocks, window, backend)


class LBP(Descriptor):
    """Local Binary Patterns: a descriptor of the texture of each frame by itself.

    Each pixel gets a code that says which of eight neighbours are at least as bright as it. A
    frame's descriptor holds the histogram of these codes in each block of a grid. The module has
    no parameters, and runs on the device of its input.

    Args:
        kernel_size: The neighbourhood's (height, width), both odd. The neighbours lie on an
            ellipse whose radii are half of these, rounded down.
        blocks: Rows and columns of the grid of histograms. They need not divide the frame.
        backend: "fused" is a Numba kernel on the CPU and a Triton kernel on CUDA. "conv3d" is
            slower and runs on any device. "auto" is "fused" wherever that can run.
        uniform: Keep the 58 uniform patterns and one code for all others. If false, keep all 256.

    Shape:
        - Input: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.
        - Output: (..., T, n_features) `float32`, in (block, plane, code) order. There are
          blocks x 59 (or 256) features, and each histogram sums to 1.

    Example:
        >>> import torch
        >>> image = torch.randint(256, (200, 200), dtype=torch.uint8)
        >>> LBP()(image[None]).shape
        torch.Size([1, 5900])
    """

    def __init__(
        self,
        kernel_size: tuple[int, int] = (7, 7),
        blocks: tuple[int, int] = (10, 10),
        backend: Backend = "auto",
        *,
        uniform: bool = True,
    ) -> None:
        wy, wx = checked_sizes("kernel_size", kernel_size, 2, odd=True)
        super().__init__(LocalBinary((1, wy, wx), n_planes=1, uniform=uniform), blocks, 1, backend)
