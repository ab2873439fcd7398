"""Temporal windows: from counts per frame to descriptors."""

import torch
from torch import Tensor


def pool(
    counts: Tensor, window: int, depth: int, frames: Tensor | None, bins: Tensor | None
) -> Tensor:
    """Sum one clip's counts over the window of each frame, and scale each histogram to sum to 1.

    The sums are integers and are divided once, so a value is exactly the same whichever other
    frames and bins are asked for.

    Args:
        counts: (T, blocks, planes, codes) histograms.
        window: The window's length in frames.
        depth: The filters' length in frames. XT and YT are counted only in frames whose filters
            lie inside the window.
        frames: The frames to describe, or None for all.
        bins: The features to keep, or None for all.

    Returns:
        (frames, bins) `float32` descriptors.
    """
    n_frames, _, n_planes, n_codes = counts.shape
    table, device = counts.flatten(1), counts.device
    start, stop = _spans(_select(n_frames, frames, device), n_frames, window, depth, n_planes)
    chosen = _select(table.shape[1], bins, device)
    histograms = chosen // n_codes
    # Each pixel of a block has one code in each plane.
    areas = counts[:1, :, 0].sum((0, 2))
    if counts.is_cpu:
        from aupt.features.kernels import cpu  # Numba is slow to import.

        histograms, lengths = histograms.unique_consecutive(return_counts=True)
        segments = lengths, histograms % n_planes, areas[histograms // n_planes]
        return cpu.pool(table, None if bins is None else chosen, start, stop, *segments)
    planes, areas = histograms % n_planes, areas[histograms // n_planes]
    return gather_windows(table, start[:, planes], stop[:, planes], chosen, areas, window)


def gather_windows(
    table: Tensor, start: Tensor, stop: Tensor, bins: Tensor, areas: Tensor, window: int
) -> Tensor:
    """Compute the window sums in plain torch, for devices without a pooling kernel.

    Args:
        table: (T, features) counts.
        start: (frames, bins) the first row of each sum.
        stop: (frames, bins) the row after its last.
        bins: (bins,) the columns of `table` to sum.
        areas: (bins,) the number of pixels in each bin's block.
        window: The greatest number of rows in a sum.

    Returns:
        (frames, bins) `float32` sums, divided by the number of pixels that they cover.
    """
    # A few windows are cheaper to add up directly, and many as differences of a cumulative sum.
    if len(start) * window < len(table):
        rows = start[:, None] + torch.arange(window, device=table.device)[:, None]
        sums = (table[rows.clamp_max(len(table) - 1), bins] * (rows < stop[:, None])).sum(1)
    else:
        running = table.new_zeros(len(table) + 1, len(bins), dtype=torch.int32)
        torch.cumsum(table[:, bins], 0, dtype=torch.int32, out=running[1:])
        sums = running.gather(0, stop) - running.gather(0, start)
    return sums.float() / ((stop - start) * areas).float()


def _select(size: int, index: Tensor | None, device: torch.device) -> Tensor:
    """Indexing checks the bounds, which the Numba kernel does not."""
    everything = torch.arange(size, device=device)
    return everything if index is None else everything[index]


def _spans(
    times: Tensor, n_frames: int, window: int, depth: int, n_planes: int
) -> tuple[Tensor, Tensor]:
    """For each time and plane, the first frame that is summed and the one after the last."""
    margin = torch.arange(n_planes, device=times.device).clamp_max(1) * (depth // 2)
    start, stop = times[:, None] - (window - 1) // 2, times[:, None] + window // 2 + 1
    inner_start, inner_stop = start.clamp_min(0) + margin, stop.clamp_max(n_frames) - margin
    # At a clip's end a window can be shorter than the filters. It then uses frames whose filters
    # reach into the repeated edge, but none whose filters reach beyond the uncut window.
    short = inner_start >= inner_stop
    return (
        torch.where(short, (start + margin).clamp_min(0), inner_start),
        torch.where(short, (stop - margin).clamp_max(n_frames), inner_stop),
    )
