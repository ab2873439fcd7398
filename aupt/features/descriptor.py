"""The base class of the four descriptors."""

from collections.abc import Sequence
from numbers import Integral
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from aupt.errors import UsageError
from aupt.features import ops
from aupt.features.operators import PLANES, Operator

Backend = Literal["auto", "conv3d", "fused"]


class Descriptor(nn.Module):
    """Describes each frame of a grey video by histograms of local codes.

    This is the base class of `LPQTOP`, `LPQ`, `LBPTOP` and `LBP`. Calling the module gives every
    pixel a code (`codes`), counts the codes in each block of each frame (`counts`), and sums the
    counts over a window of frames (`pool`). It has no parameters, and runs on its input's device.

    Args:
        operator: The rule that turns a pixel's neighbourhood into a code.
        blocks: Rows and columns of the grid of histograms. They need not divide the frame.
        window: How many frames one descriptor covers, at least the kernel's length in time.
        backend: "fused" is a Numba kernel on the CPU and a Triton kernel on CUDA. "conv3d" is
            slower and runs on any device. "auto" is "fused" wherever that can run.
    """

    def __init__(
        self, operator: Operator, blocks: tuple[int, int], window: int, backend: Backend
    ) -> None:
        super().__init__()
        if backend not in get_args(Backend):
            raise UsageError(f"backend must be one of {get_args(Backend)}, not {backend!r}")
        rows, columns = checked_sizes("blocks", blocks, 2)
        self.operator = operator
        self.blocks = (rows, columns)
        self.window = self._checked_window(window)
        self.backend = backend

    @property
    def planes(self) -> tuple[str, ...]:
        """The planes in which pixels are coded: XY, and for video also XT and YT."""
        return PLANES[: self.operator.n_planes]

    @property
    def kernel_size(self) -> tuple[int, ...]:
        """The neighbourhood's (frames, height, width), or (height, width) for single frames."""
        return self.operator.kernel_size[1:] if self._static else self.operator.kernel_size

    @property
    def n_codes(self) -> int:
        """The number of bins in one histogram."""
        return self.operator.n_codes

    @property
    def n_features(self) -> int:
        """The length of one frame's descriptor: blocks x planes x codes."""
        n_blocks, n_planes, n_codes = self._counts_shape
        return n_blocks * n_planes * n_codes

    def codes(self, video: Tensor) -> Tensor:
        """Compute every pixel's code in each plane. Borders repeat the edge, in time too.

        Args:
            video: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.

        Returns:
            (..., planes, T, H, W) `uint8` codes below `n_codes`.

        Example:
            >>> from aupt.features import LPQTOP
            >>> LPQTOP().codes(torch.zeros(5, 40, 60, dtype=torch.uint8)).shape
            torch.Size([3, 5, 40, 60])
        """
        _check_video(video)
        rule = self.operator
        return ops.codes(video, rule.kind, rule.kernel_size, rule.n_planes, self.backend)

    def counts(self, video: Tensor) -> Tensor:
        """Count the codes in each block and plane of each frame.

        This is the costly step. Keep its result to `pool` it with several windows.

        Args:
            video: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.

        Returns:
            (..., T, blocks, planes, n_codes) histograms, with the blocks row by row. They are
            `int16`, or `int32` if a block has more than 32,767 pixels.

        Example:
            >>> from aupt.features import LPQTOP
            >>> LPQTOP(blocks=(2, 3)).counts(torch.zeros(5, 40, 60, dtype=torch.uint8)).shape
            torch.Size([5, 6, 3, 256])
        """
        _check_video(video)
        rule = self.operator
        return ops.counts(
            video, rule.kind, rule.kernel_size, rule.n_planes, self.blocks, self.backend
        )

    def pool(
        self,
        counts: Tensor,
        window: int | None = None,
        *,
        frames: Tensor | slice | None = None,
        bins: Tensor | slice | None = None,
    ) -> Tensor:
        """Sum counts over the window around each frame, and scale each histogram to sum to 1.

        The window of frame t runs from t - (window - 1) // 2 to t + window // 2, and is cut at the
        clip's ends. A value is exactly the same whichever other frames and bins are asked for.

        Args:
            counts: (..., T, blocks, planes, n_codes) from `counts`, for consecutive frames.
            window: The window's length in frames; by default the module's. `LPQ` and `LBP`
                ignore it.
            frames: The frames to describe, as a slice, numbers or a mask; by default all.
            bins: The features to keep, numbered in (block, plane, code) order; by default all.

        Returns:
            (..., frames, bins) `float32` descriptors.

        Example:
            >>> from aupt.features import LPQTOP
            >>> lpq = LPQTOP()
            >>> counts = lpq.counts(torch.zeros(30, 40, 60, dtype=torch.uint8))
            >>> lpq.pool(counts, 21, frames=slice(10, 12), bins=torch.tensor([0, 255]))
            tensor([[0., 1.],
                    [0., 1.]])
        """
        if counts.ndim < 4 or counts.is_floating_point():
            raise ValueError(
                "expected integer counts (..., T, blocks, planes, codes), "
                f"got {counts.dtype} {tuple(counts.shape)}"
            )
        length = self.window if window is None or self._static else self._checked_window(window)
        frames = _positions(frames, counts.shape[-4], counts.device)
        bins = _positions(bins, self.n_features, counts.device)
        depth = self.operator.kernel_size[0]
        return ops.pool(counts, self._counts_shape, length, depth, frames, bins)

    def forward(self, video: Tensor) -> Tensor:
        """Describe every frame. This is `pool(counts(video))`.

        Args:
            video: (..., T, H, W) `uint8` grey levels. Leading dimensions hold separate clips.

        Returns:
            (..., T, n_features) `float32` in (block, plane, code) order. Each histogram sums to 1.
        """
        return self.pool(self.counts(video))

    def extra_repr(self) -> str:
        window = "" if self._static else f", window={self.window}"
        return f"kernel_size={self.kernel_size}, blocks={self.blocks}{window}"

    @property
    def _static(self) -> bool:
        return self.operator.n_planes == 1

    @property
    def _counts_shape(self) -> tuple[int, int, int]:
        return self.blocks[0] * self.blocks[1], self.operator.n_planes, self.n_codes

    def _checked_window(self, window: int) -> int:
        depth = self.operator.kernel_size[0]
        if not isinstance(window, Integral) or window < depth:
            raise UsageError(
                f"window must be a whole number of at least {depth} frames, "
                f"the kernel's extent in time, not {window!r}"
            )
        return int(window)


def checked_sizes(name: str, sizes: Sequence[int], length: int, *, odd: bool = False) -> list[int]:
    """Return the argument `name` as a list of `length` positive integers, or raise `UsageError`."""
    if (
        isinstance(sizes, Sequence)
        and len(sizes) == length
        and all(isinstance(n, Integral) and n > 0 and (n % 2 or not odd) for n in sizes)
    ):
        return [int(size) for size in sizes]
    kind = "odd positive" if odd else "positive"
    raise UsageError(f"{name} must be {length} {kind} whole numbers, not {sizes!r}")


def _check_video(video: Tensor) -> None:
    if not isinstance(video, Tensor) or video.dtype != torch.uint8:
        kind = video.dtype if isinstance(video, Tensor) else type(video).__name__
        raise TypeError(f"expected a torch.uint8 tensor of grey levels, got {kind}")
    if video.ndim < 3:
        raise ValueError(f"expected a video (..., T, H, W), got {tuple(video.shape)}")


def _positions(index: Tensor | slice | None, size: int, device: torch.device) -> Tensor | None:
    """Turn a slice or a mask into positions, since a custom operator takes neither."""
    if index is None:
        return None
    positions = torch.arange(size, device=device)[index]
    if positions.ndim != 1:
        raise ValueError("frames and bins must each be a slice or a one-dimensional index")
    return positions
