"""Runs the Numba kernels: splits frames into tiles that fit the cache, and clips among threads.

The kernels are serial and release the GIL. Numba's own thread pool would kill forked workers and
reset torch's thread count.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor

from aupt.features.grid import block_edges, count_dtype
from aupt.features.kernels import loops
from aupt.features.kernels.loops import LANES
from aupt.features.operators import LocalPhase, Operator
from aupt.threads import cores

_TILE_HEIGHT, _TILE_WIDTH = 32, 256
_FRAMES_PER_PASS = 64  # All tiles of these frames are done while the frames are in the cache.
_PIXELS_PER_THREAD = 2**17  # Less work than this does not pay for starting a thread.


def codes(operator: Operator, video: Tensor) -> Tensor:
    """Return the (planes, T, H, W) `uint8` codes of a (T, H, W) `uint8` video."""
    result = np.empty((operator.n_planes, *video.shape), np.uint8)
    no_counts = np.empty((0, 1, operator.n_planes * operator.n_codes), np.int16)
    _scan(operator, video, (1, 1), result, no_counts)
    return torch.from_numpy(result)


def counts(operator: Operator, video: Tensor, blocks: tuple[int, int]) -> Tensor:
    """Return the (T, blocks, planes, codes) histograms of a (T, H, W) `uint8` video."""
    # NumPy asks for huge pages, so its arrays are much cheaper to touch for the first time.
    dtype = _aligned(0, dtype=count_dtype((video.shape[1], video.shape[2]), blocks)).dtype
    shape = (len(video), blocks[0] * blocks[1], operator.n_planes * operator.n_codes)
    result = np.empty(shape, dtype)
    _scan(operator, video, blocks, np.empty((0, 0, 0, 0), np.uint8), result)
    return torch.from_numpy(result).unflatten(2, (operator.n_planes, operator.n_codes))


def pool(
    table: Tensor,
    bins: Tensor | None,
    start: Tensor,
    stop: Tensor,
    lengths: Tensor,
    planes: Tensor,
    areas: Tensor,
) -> Tensor:
    """Sum counts over windows of frames, and divide by the number of pixels counted.

    The chosen bins are given in S segments, each of which lies within one histogram.

    Args:
        table: (T, features) counts.
        bins: The columns of `table` to sum, or None for all.
        start: (frames, planes) the first row of each window.
        stop: (frames, planes) the row after its last.
        lengths: (S,) the number of bins in each segment.
        planes: (S,) each segment's plane.
        areas: (S,) the number of pixels in each segment's block.

    Returns:
        (frames, bins) `float32` descriptors.
    """
    edges = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    counts, first, last, *segments = (
        tensor.contiguous().numpy() for tensor in (table, start, stop, edges, planes, areas)
    )
    chosen = None if bins is None else bins.contiguous().numpy()
    result = np.empty((len(first), int(edges[-1])), np.float32)

    def work(part: slice) -> None:
        sums = np.empty(result.shape[1], np.int32)
        loops.slide(counts, chosen, first[part], last[part], *segments, sums, result[part])

    _run_in_threads(work, len(result), result.size // 4)
    return torch.from_numpy(result)


def _scan(
    operator: Operator,
    video: Tensor,
    blocks: tuple[int, int],
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill whichever of `codes` and `counts` is not empty."""
    frames = video.contiguous().numpy()
    tiles = _tiles(frames.shape[1:], blocks, counts.shape[2])
    kernel = _kernel(operator)

    def work(part: slice) -> None:
        scratch = _scratch(operator, tiles)
        for start in range(part.start, part.stop, _FRAMES_PER_PASS):
            stop = min(start + _FRAMES_PER_PASS, part.stop)
            for tile in tiles:
                kernel(frames, start, stop, tile, scratch, codes, counts)

    _run_in_threads(work, len(frames), frames.size)


def _run_in_threads(work: Callable[[slice], None], n_frames: int, n_pixels: int) -> None:
    """Split the frames among as many threads as there are cores to use.

    The threads end with the call, so the process can safely fork afterwards.
    """
    n_threads = max(1, min(cores(), n_frames, n_pixels // _PIXELS_PER_THREAD))
    own, *others = (slice(*ends) for ends in pairwise(block_edges(n_frames, n_threads)))
    with ThreadPoolExecutor(n_threads) as threads:
        results = threads.map(work, others)
        work(own)
        list(results)


@lru_cache
def _kernel(operator: Operator) -> Callable[..., None]:
    if isinstance(operator, LocalPhase):
        taps = [tuple(map(tuple, np.array(axis, np.float32))) for axis in operator.taps]
        thresholds = np.array(operator.thresholds[: operator.n_planes], np.float32)
        return partial(loops.local_phase, *taps, thresholds, operator.centre)
    radii = tuple(size // 2 for size in operator.kernel_size)
    neighbours = np.array(operator.neighbours[: operator.n_planes])
    return partial(loops.local_binary, radii, neighbours, np.array(operator.labels, np.int32))


@lru_cache(maxsize=8)
def _tiles(frame: tuple[int, int], blocks: tuple[int, int], n_bins: int) -> list[loops.Tile]:
    """Tiles that cover a frame, given the number of bins that one block has."""
    (height, width), tiles = frame, []
    rows, columns = _cuts(height, blocks[0], _TILE_HEIGHT), _cuts(width, blocks[1], _TILE_WIDTH)
    for (top, bottom), (left, right) in product(pairwise(rows), pairwise(columns)):
        y, x = np.ogrid[top:bottom, left:right]
        block = y * blocks[0] // height * blocks[1] + x * blocks[1] // width
        touched = np.flatnonzero(np.bincount(block.ravel()))
        # Lanes beyond the tile's right edge count into a spare histogram, the first.
        padding = (0, 0), (0, (left - right) % LANES)
        slots = np.pad(np.searchsorted(touched, block) + 1, padding)
        bins = (slots * n_bins).astype(np.int32).ravel()
        fresh = top in block_edges(height, blocks[0]) and left in block_edges(width, blocks[1])
        tiles.append(
            loops.Tile(top, left, bottom - top, right - left, slots.shape[1], touched, fresh, bins)
        )
    return tiles


def _cuts(size: int, blocks: int, limit: int) -> list[int]:
    """Cut an axis into pieces of at most `limit`: runs of whole blocks, or parts of one."""
    largest = block_edges(size, blocks)[1]
    if largest > limit:
        return block_edges(size, blocks * -(-largest // limit))
    return [*block_edges(size, blocks)[: -1 : limit // largest], size]


def _scratch(operator: Operator, tiles: list[loops.Tile]) -> loops.Scratch:
    depth, wy, wx = operator.kernel_size
    height, width = max(tile.height for tile in tiles), max(tile.stride for tile in tiles)
    n_blocks = max(len(tile.blocks) for tile in tiles) + 1
    area = (height + wy) * (width + wx + LANES) // LANES * LANES
    return loops.Scratch(
        pixels=_aligned(depth, area, dtype=torch.float32),
        spectra=_aligned(2, depth, 3 * area, dtype=torch.float32),
        bins=_aligned(area, dtype=torch.int32),
        histograms=np.zeros(n_blocks * operator.n_planes * operator.n_codes, np.int32),
        offsets=np.empty(8, np.intp),
    )


def _aligned(*shape: int, dtype: torch.dtype) -> np.ndarray:
    """An empty array that begins on a cache line, as torch's do and NumPy's may not."""
    return torch.empty(shape, dtype=dtype, device="cpu").numpy()
