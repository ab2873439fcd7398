"""Local Phase Quantisation, of single frames and on three orthogonal planes."""

from aupt.features.descriptor import Backend, Descriptor, checked_sizes
from aupt.features.operators import LocalPhase


class LPQTOP(Descriptor):
    """Local Phase Quantisation on Three Orthogonal Planes: a descriptor of texture and motion.

    Each pixel gets an 8-bit code in the XY, XT and YT planes, from the signs of four Fourier
    coefficients of its neighbourhood. A frame's descriptor holds the histograms of these codes in
    each block of a grid, over a window of frames around it (Jiang, Valstar, Martinez and Pantic
    2014, section 3.2). The module has no parameters, and runs on the device of its input. Its
    methods `codes`, `counts` and `pool` give the single steps.

    Args:
        kernel_size: The neighbourhood's (frames, height, width), all odd.
        blocks: Rows and columns of the grid of histograms. They need not divide the frame.
        window: How many frames one descriptor covers, at least the kernel's length in time.
        backend: "fused" is a Numba kernel on the CPU and a Triton kernel on CUDA. "conv3d" is
            slower and runs on any device. "auto" is "fused" wherever that can run.

    Shape:
        - Input: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.
        - Output: (..., T, n_features) `float32`, in (block, plane, code) order. There are
          blocks x 3 x 256 features, and each histogram sums to 1.

    Example:
        >>> import torch
        >>> video = torch.randint(256, (25, 200, 200), dtype=torch.uint8)
        >>> LPQTOP()(video).shape
        torch.Size([25, 76800])
    """

    def __init__(
        self,
        kernel_size: tuple[int, int, int] = (3, 7, 7),
        blocks: tuple[int, int] = (10, 10),
        window: int = 11,
        backend: Backend = "auto",
    ) -> None:
        wt, wy, wx = checked_sizes("kernel_size", kernel_size, 3, odd=True)
        super().__init__(LocalPhase((wt, wy, wx), n_planes=3), blocks, window, backend)


class LPQ(Descriptor):
    """Local Phase Quantisation: a descriptor of the texture of each frame by itself.

    Each pixel gets an 8-bit code from the signs of four Fourier coefficients of its neighbourhood.
    A frame's descriptor holds the histogram of these codes in each block of a grid. The module has
    no parameters, and runs on the device of its input.

    Args:
        kernel_size: The neighbourhood's (height, width), both odd.
        blocks: Rows and columns of the grid of histograms. They need not divide the frame.
        backend: "fused" is a Numba kernel on the CPU and a Triton kernel on CUDA. "conv3d" is
            slower and runs on any device. "auto" is "fused" wherever that can run.

    Shape:
        - Input: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.
        - Output: (..., T, n_features) `float32`, in (block, plane, code) order. There are
          blocks x 256 features, and each histogram sums to 1.

    Example:
        >>> import torch
        >>> image = torch.randint(256, (200, 200), dtype=torch.uint8)
        >>> LPQ()(image[None]).shape
        torch.Size([1, 25600])
    """

    def __init__(
        self,
        kernel_size: tuple[int, int] = (7, 7),
        blocks: tuple[int, int] = (10, 10),
        backend: Backend = "auto",
    ) -> None:
        wy, wx = checked_sizes("kernel_size", kernel_size, 2, odd=True)
        super().__init__(LocalPhase((1, wy, wx), n_planes=1), blocks, 1, backend)
