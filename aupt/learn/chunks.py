"""How much a learner computes at a time, and how the chunks share the cores."""

from collections.abc import Callable, Iterable

import torch

from aupt.threads import Done, Item, map_in_threads

_GPU_FACTOR = 256


def chunk_size(device: torch.device, on_cpu: int) -> int:
    """Scale a number of elements that suits a processor's cache to what suits the device.

    Each operation on a GPU is a launch, so its chunks are as large as memory comfortably allows.

    Args:
        device: Where the work is done.
        on_cpu: The number of elements in a chunk on the CPU.

    Returns:
        The number of elements in a chunk on that device.

    Example:
        >>> chunk_size(torch.device("cpu"), 1000), chunk_size(torch.device("cuda"), 1000)
        (1000, 256000)
    """
    return on_cpu if device.type == "cpu" else on_cpu * _GPU_FACTOR


def map_chunks(
    work: Callable[[Item], Done], chunks: Iterable[Item], device: torch.device
) -> list[Done]:
    """Do some work on each chunk: side by side on the CPU, and in the caller's stream on a GPU.

    Args:
        work: A function of one chunk.
        chunks: Independent pieces of work.
        device: Where their tensors are.

    Returns:
        The results, in the order of the chunks.

    Example:
        >>> map_chunks(len, torch.ones(5).split(2), torch.device("cpu"))
        [2, 2, 1]
    """
    return map_in_threads(work, list(chunks)) if device.type == "cpu" else list(map(work, chunks))
