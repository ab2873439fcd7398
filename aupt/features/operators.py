"""The LPQ and LBP operators, which turn a neighbourhood into a code. All backends read these."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from torch import Tensor

PLANES = ("XY", "XT", "YT")
AXES = "TYX"


@dataclass(frozen=True)
class LocalPhase:
    """The constants of LPQ, equations 1-3 of Jiang et al. (2014).

    Args:
        kernel_size: The neighbourhood's (frames, height, width). W is any one of these.
        n_planes: 1 for XY only, or 3 for XY, XT and YT.
    """

    kernel_size: tuple[int, int, int]
    n_planes: int
    kind = "lpq"
    n_codes = 256

    @cached_property
    def taps(self) -> tuple[tuple[tuple[float, float], ...], ...]:
        """For each of T, Y and X, (cos, sin) of 2 pi k / W at the offsets k = 0 .. W // 2."""
        return tuple(
            tuple(
                (math.cos(math.tau * k / size), math.sin(math.tau * k / size))
                for k in range(size // 2 + 1)
            )
            for size in self.kernel_size
        )

    @cached_property
    def thresholds(self) -> tuple[float, ...]:
        """For each plane, the least response that sets a bit.

        Equation 2 sets the bit for a response of exactly 0, which is common on flat skin and in
        repeated frames. In floating point such a response is rounding noise of either sign, so
        the threshold lies just below 0. In float32 the noise grows with the neighbourhood's area.
        """
        size = dict(zip(AXES, self.kernel_size, strict=True))
        return tuple(-1e-5 * math.prod(size[axis] for axis in plane) for plane in PLANES)

    @property
    def centre(self) -> int:
        """A grey level to subtract from every pixel, which halves float32's rounding error.

        No response changes, as each filter sums to zero unless it is one pixel long.
        """
        return 0 if 1 in self.kernel_size[0 if self.n_planes > 1 else 1 :] else 128

    def filters(self, plane: str) -> Tensor:
        """Return a plane's `conv3d` weights (8, 1, t, y, x), least significant bit first."""
        first, second = (self._wave(axis) for axis in plane)
        # Not `conj`, which only sets a flag that torch can ignore inside a custom operator.
        mirrored = second.conj_physical()
        waves = torch.broadcast_tensors(first, second, first * second, first * mirrored)
        basis = torch.stack(waves)
        return torch.cat([basis.real, basis.imag])[:, None].float()

    def _wave(self, axis: str) -> Tensor:
        # Equation 1 is a convolution and conv3d correlates, which turns exp(-j ...) to exp(+j ...).
        half = torch.tensor(self.taps[AXES.index(axis)], dtype=torch.float64)
        half = torch.view_as_complex(half)
        wave = torch.cat([half[1:].flip(0).conj_physical(), half])
        return wave.view([-1 if other == axis else 1 for other in AXES])


@dataclass(frozen=True)
class LocalBinary:
    """The constants of LBP with eight neighbours, numbered as in Zhao and Pietikäinen's program.

    Args:
        kernel_size: The neighbourhood's (frames, height, width).
        n_planes: 1 for XY only, or 3 for XY, XT and YT.
        uniform: Whether patterns with more than two 0-1 transitions share one code.
    """

    kernel_size: tuple[int, int, int]
    n_planes: int
    uniform: bool
    thresholds = (-0.5, -0.5, -0.5)  # Differences of grey levels are whole numbers.
    centre = 0

    @property
    def kind(self) -> str:
        """The operator's name for `make_operator`."""
        return "uniform_lbp" if self.uniform else "lbp"

    @property
    def n_codes(self) -> int:
        """The 58 uniform patterns and one code for all others, or else all 256 patterns."""
        return 59 if self.uniform else 256

    @cached_property
    def labels(self) -> tuple[int, ...]:
        """The code of each of the 256 bit patterns. Non-uniform patterns share code 0."""
        if not self.uniform:
            return tuple(range(256))
        smooth = [p for p in range(256) if (p ^ (p >> 1 | (p & 1) << 7)).bit_count() <= 2]
        return tuple(smooth.index(p) + 1 if p in smooth else 0 for p in range(256))

    @cached_property
    def neighbours(self) -> tuple[tuple[tuple[int, int, int], ...], ...]:
        """For each plane and bit, the (t, y, x) offset of the pixel nearest to the ellipse."""
        rt, ry, rx = (size // 2 for size in self.kernel_size)
        circle = [(math.cos(math.tau * bit / 8), math.sin(math.tau * bit / 8)) for bit in range(8)]
        return (
            tuple((0, round(-ry * sin), round(rx * cos)) for cos, sin in circle),
            tuple((round(rt * sin), 0, round(rx * cos)) for cos, sin in circle),
            tuple((round(rt * cos), round(-ry * sin), 0) for cos, sin in circle),
        )

    def filters(self, plane: str) -> Tensor:
        """Return a plane's `conv3d` weights (8, 1, t, y, x): each neighbour minus the centre."""
        shape = [n if axis in plane else 1 for axis, n in zip(AXES, self.kernel_size, strict=True)]
        t, y, x = (size // 2 for size in shape)
        filters = torch.zeros(8, 1, *shape, dtype=torch.float32)
        filters[:, 0, t, y, x] = -1
        for bit, (dt, dy, dx) in enumerate(self.neighbours[PLANES.index(plane)]):
            filters[bit, 0, t + dt, y + dy, x + dx] += 1
        return filters


Operator = LocalPhase | LocalBinary


@lru_cache
def make_operator(kind: str, kernel_size: tuple[int, int, int], n_planes: int) -> Operator:
    """Rebuild an operator from its `kind` and sizes, as a traced graph stores only plain values."""
    if kind == "lpq":
        return LocalPhase(kernel_size, n_planes)
    return LocalBinary(kernel_size, n_planes, uniform={"uniform_lbp": True, "lbp": False}[kind])
