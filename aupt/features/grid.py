"""The grid of blocks that a frame is cut into."""

import torch
from torch import Tensor


def block_edges(size: int, blocks: int) -> list[int]:
    """Split `size` pixels into `blocks`, and return where each begins and where the last ends.

    Pixel `i` lies in block `i * blocks // size`, so sizes differ by at most one pixel.

    Example:
        >>> block_edges(10, 3)
        [0, 4, 7, 10]
    """
    return [-(-block * size // blocks) for block in range(blocks + 1)]


def count_dtype(frame: tuple[int, int], blocks: tuple[int, int]) -> torch.dtype:
    """Return the narrowest integer type for the counts of (H, W) frames in a grid of blocks."""
    area = block_edges(frame[0], blocks[0])[1] * block_edges(frame[1], blocks[1])[1]
    return torch.int16 if area <= torch.iinfo(torch.int16).max else torch.int32


def count_codes(codes: Tensor, blocks: tuple[int, int], n_codes: int) -> Tensor:
    """Count codes in each block of a grid, in plain torch.

    Args:
        codes: (planes, T, H, W) integers below `n_codes`.
        blocks: The grid's rows and columns.
        n_codes: The number of bins in a histogram.

    Returns:
        (T, blocks, planes, n_codes) histograms of `count_dtype`, with the blocks row by row.
    """
    n_planes, n_frames, height, width = codes.shape
    rows = torch.arange(height, device=codes.device) * blocks[0] // height
    columns = torch.arange(width, device=codes.device) * blocks[1] // width
    block = rows[:, None] * blocks[1] + columns
    plane = torch.arange(n_planes, device=codes.device)[:, None, None]
    bins = ((block * n_planes + plane) * n_codes + codes.transpose(0, 1)).flatten(1)
    counts = bins.new_zeros(n_frames, blocks[0] * blocks[1], n_planes, n_codes, dtype=torch.int32)
    counts.flatten(1).scatter_add_(1, bins, counts.new_ones(()).expand_as(bins))
    return counts.to(count_dtype((height, width), blocks))
