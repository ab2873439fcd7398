"""Local Binary Patterns, of single frames and on three orthogonal planes."""

from aupt.features.descriptor import Backend, Descriptor, checked_sizes
from aupt.features.operators import LocalBinary


class LBPTOP(Descriptor):
    """LBP in the XY, XT and YT planes (Zhao and Pietikäinen 2007).

    The eight neighbours lie on the ellipse that fits `kernel_size`, (Wt, Wy, Wx), so each radius
    is W // 2. `uniform` keeps 59 codes of the 256. See `Descriptor` for the rest.

    >>> LBPTOP().n_features, LBPTOP(uniform=False).n_features
    (17700, 76800)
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
    """LBP of each frame by itself. `kernel_size` is (Wy, Wx)."""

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
