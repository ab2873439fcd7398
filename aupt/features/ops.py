"""The descriptors' three steps as torch custom operators: `torch.ops.aupt.codes`, `counts`, `pool`.

`torch.compile`, `torch.export` and `torch.jit.trace` cannot see into a Numba or Triton kernel, but
they can record a call to a registered operator. Everything that depends on the input's sizes or
device happens inside the operators, so a recorded graph also holds for other inputs. Each has a
fake implementation, which gives the shape and type of its result without computing it.

They are registered with `torch.library.Library`, because `torch.library.custom_op` imports
`torch._dynamo` on its first call, and every command would wait seconds for that.
"""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any, Literal

import torch
from torch import Tensor

from aupt.errors import UsageError
from aupt.features import windows
from aupt.features.convolution import filter_bank
from aupt.features.grid import count_dtype
from aupt.features.operators import Operator, make_operator

Step = Literal["codes", "counts"]
Index = Tensor | None


def _codes(
    video: Tensor, kind: str, kernel_size: Sequence[int], n_planes: int, backend: str
) -> Tensor:
    if video.numel() == 0:
        return _fake_codes(video, kind, kernel_size, n_planes, backend)
    operator = make_operator(kind, tuple(kernel_size), n_planes)
    return _map_clips(lambda clip: _run("codes", backend, operator, clip), video, 3)


def _fake_codes(
    video: Tensor, kind: str, kernel_size: Sequence[int], n_planes: int, backend: str
) -> Tensor:
    return video.new_empty(*video.shape[:-3], n_planes, *video.shape[-3:])


def _counts(
    video: Tensor,
    kind: str,
    kernel_size: Sequence[int],
    n_planes: int,
    blocks: Sequence[int],
    backend: str,
) -> Tensor:
    (height, width), grid = video.shape[-2:], tuple(blocks)
    if height < grid[0] or width < grid[1]:
        raise ValueError(f"frames of {height}x{width} are too small for {grid} blocks")
    if video.numel() == 0:
        return _fake_counts(video, kind, kernel_size, n_planes, blocks, backend)
    operator = make_operator(kind, tuple(kernel_size), n_planes)
    return _map_clips(lambda clip: _run("counts", backend, operator, clip, grid), video, 3)


def _fake_counts(
    video: Tensor,
    kind: str,
    kernel_size: Sequence[int],
    n_planes: int,
    blocks: Sequence[int],
    backend: str,
) -> Tensor:
    (*clips, height, width), (rows, columns) = video.shape, blocks
    n_codes = make_operator(kind, tuple(kernel_size), n_planes).n_codes
    dtype = count_dtype((height, width), (rows, columns))
    return video.new_empty(*clips, rows * columns, n_planes, n_codes, dtype=dtype)


def _pool(
    counts: Tensor, shape: Sequence[int], window: int, depth: int, frames: Index, bins: Index
) -> Tensor:
    if counts.shape[-3:] != tuple(shape):
        expected = ", ".join(map(str, shape))
        raise ValueError(f"expected counts (..., T, {expected}), got {tuple(counts.shape)}")
    if counts.numel() == 0:
        return _fake_pool(counts, shape, window, depth, frames, bins)
    return _map_clips(lambda clip: windows.pool(clip, window, depth, frames, bins), counts, 4)


def _fake_pool(
    counts: Tensor, shape: Sequence[int], window: int, depth: int, frames: Index, bins: Index
) -> Tensor:
    *clips, n_frames, n_blocks, n_planes, n_codes = counts.shape
    n_rows = n_frames if frames is None else frames.shape[0]
    n_columns = n_blocks * n_planes * n_codes if bins is None else bins.shape[0]
    return counts.new_empty(*clips, n_rows, n_columns, dtype=torch.float32)


def _map_clips(function: Callable[[Tensor], Tensor], clips: Tensor, ndim: int) -> Tensor:
    """Apply a function of the last `ndim` dimensions to each clip in the dimensions before them."""
    if clips.ndim == ndim:
        return function(clips).contiguous()  # Compiled code relies on the fake result's strides.
    return torch.stack([_map_clips(function, clip, ndim) for clip in clips])


def _run(step: Step, backend: str, operator: Operator, clip: Tensor, *blocks: Any) -> Tensor:
    """Compute one clip's codes or counts with the backend that was asked for."""
    fused = _FUSED.get(clip.device.type)
    if backend == "fused" and fused is None:
        raise UsageError(f'backend="fused" needs the CPU, or CUDA with Triton; got {clip.device}')
    if backend != "conv3d" and fused is not None:
        try:
            return fused(step, operator, clip, *blocks)
        except _TritonUnavailable as error:
            if backend == "fused":
                raise
            _warn_once(str(error))
    return getattr(filter_bank(operator, clip.device), step)(clip, *blocks)


def _run_numba(step: Step, *arguments: Any) -> Tensor:
    # Numba and Triton are slow to import, so each waits for its first use.
    return getattr(import_module("aupt.features.kernels.cpu"), step)(*arguments)


class _TritonUnavailable(UsageError):
    """Triton cannot build or launch kernels on this machine."""


_triton_failure: str | None = None
"""Why Triton failed. A build takes seconds, so one that has failed is not tried again."""


def _run_triton(step: Step, *arguments: Any) -> Tensor:
    """Trying is the only check that finds every cause, and each cause raises another type."""
    global _triton_failure
    if _triton_failure is not None:
        raise _TritonUnavailable(_triton_failure)
    try:
        return getattr(import_module("aupt.features.kernels.cuda"), step)(*arguments)
    except Exception as error:
        # The CUDA driver reports a full GPU as a plain RuntimeError.
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or "out of memory" in str(error):
            raise
        cause = textwrap.shorten(f"{type(error).__name__}: {error}", 200)
        _triton_failure = (
            f"Triton cannot run here ({cause}). It needs the triton package, a GPU that it "
            "supports, a C compiler and Python.h (python3-dev on Debian and Ubuntu)."
        )
        raise _TritonUnavailable(_triton_failure) from error


@lru_cache
def _warn_once(failure: str) -> None:
    warnings.warn(f"{failure} The descriptors use the slower conv3d instead.", stacklevel=1)


_FUSED = {"cpu": _run_numba, "cuda": _run_triton}

_LIBRARY = torch.library.Library("aupt", "FRAGMENT")


def _register(name: str, arguments: str, real: Callable, fake: Callable) -> Callable[..., Tensor]:
    _LIBRARY.define(f"{name}({arguments}) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,))
    _LIBRARY.impl(name, real, "CompositeExplicitAutograd")  # One function for all devices.
    # Fake tensors use the Meta kernel. `register_fake` would inspect every loaded module first.
    _LIBRARY.impl(name, fake, "Meta")
    return getattr(torch.ops.aupt, name).default


_VIDEO = "Tensor video, str kind, int[] kernel_size, int n_planes"
codes = _register("codes", f"{_VIDEO}, str backend", _codes, _fake_codes)
counts = _register("counts", f"{_VIDEO}, int[] blocks, str backend", _counts, _fake_counts)
pool = _register(
    "pool",
    "Tensor counts, int[] shape, int window, int depth, Tensor? frames, Tensor? bins",
    _pool,
    _fake_pool,
)
