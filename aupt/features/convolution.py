"""The definition of the codes: a bank of `conv3d` filters and a threshold, on any device."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from aupt.features.grid import count_codes
from aupt.features.operators import PLANES, LocalBinary, Operator

# Bounds the memory of the responses and of the unfolded input, whatever the clip's length.
_CPU_PIXELS = 2**16
_GPU_PIXELS = 2**22


class FilterBank(nn.Module):
    """Computes an operator's codes with `conv3d`. The fused kernels are tested against this.

    Args:
        operator: Its eight filters for each plane become the buffers `XY`, `XT` and `YT`.
    """

    labels: Tensor

    def __init__(self, operator: Operator) -> None:
        super().__init__()
        self.operator = operator
        for plane in PLANES[: operator.n_planes]:
            self.register_buffer(plane, operator.filters(plane), persistent=False)
        labels = operator.labels if isinstance(operator, LocalBinary) else range(256)
        self.register_buffer("labels", torch.tensor(labels, dtype=torch.uint8), persistent=False)

    def codes(self, video: Tensor) -> Tensor:
        """Return the (planes, T, H, W) `uint8` codes of a (T, H, W) video."""
        return torch.cat([self(video, frames) for frames in _chunks(video)], dim=1)

    def counts(self, video: Tensor, blocks: tuple[int, int]) -> Tensor:
        """Return the (T, blocks, planes, codes) histograms of a (T, H, W) video."""
        n_codes = self.operator.n_codes
        return torch.cat([count_codes(self(video, f), blocks, n_codes) for f in _chunks(video)])

    def forward(self, video: Tensor, frames: range) -> Tensor:
        """Return the (planes, len(frames), H, W) codes of some consecutive frames of a video."""
        planes = zip(PLANES[: self.operator.n_planes], self.operator.thresholds, strict=False)
        bits = torch.arange(8, dtype=torch.uint8, device=video.device)[:, None, None, None]
        patterns = []
        for plane, threshold in planes:
            signs = _responses(video, frames, self.get_buffer(plane)) >= threshold  # Equation 2
            patterns.append((signs.byte() << bits).sum(0, dtype=torch.uint8))  # Equation 3
        return self.labels.to(video.device)[torch.stack(patterns).int()]


@lru_cache
def filter_bank(operator: Operator, device: torch.device) -> FilterBank:
    """Return the operator's `FilterBank` on a device, built once and then shared."""
    return FilterBank(operator).to(device)


def _chunks(video: Tensor) -> list[range]:
    step = max(1, (_CPU_PIXELS if video.is_cpu else _GPU_PIXELS) // video[0].numel())
    return [range(len(video))[start : start + step] for start in range(0, len(video), step)]


def _responses(video: Tensor, frames: range, filters: Tensor) -> Tensor:
    """Equation 1 of Jiang et al. (2014), with borders that repeat the edge."""
    # TF32 and autocast do not affect float64. Apple's GPUs have neither float64 nor TF32.
    dtype = torch.float32 if video.is_mps else torch.float64
    rt, ry, rx = (size // 2 for size in filters.shape[2:])
    times = torch.arange(frames.start - rt, frames.stop + rt, device=video.device)
    volume = video[times.clamp(0, len(video) - 1)].to(dtype)
    volume = functional.pad(volume, (rx, rx, ry, ry), mode="replicate")
    with torch.autocast("mps", enabled=False):
        return functional.conv3d(volume[None], filters.to(volume))
