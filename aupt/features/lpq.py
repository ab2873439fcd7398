"""Local Phase Quantisation, of single frames and on three orthogonal planes."""

from aupt.features.descriptor import Backend, Descriptor, checked_sizes
from aupt.features.operators import LocalPhase


class LPQTOP(Descriptor):
    """LPQ in the XY, XT and YT planes (Jiang, Valstar, Martinez and Pantic 2014, section 3.2).

    `kernel_size` is (Wt, Wy, Wx), as in `nn.Conv3d`. See `Descriptor` for the rest.

    >>> import torch
    >>> LPQTOP()(torch.zeros(25, 200, 200, dtype=torch.uint8)).shape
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
    """LPQ of each frame by itself. `kernel_size` is (Wy, Wx)."""

    def __init__(
        self,
        kernel_size: tuple[int, int] = (7, 7),
        blocks: tuple[int, int] = (10, 10),
        backend: Backend = "auto",
    ) -> None:
        wy, wx = checked_sizes("kernel_size", kernel_size, 2, odd=True)
        super().__init__(LocalPhase((1, wy, wx), n_planes=1), blocks, 1, backend)
