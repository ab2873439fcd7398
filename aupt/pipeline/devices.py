"""Choosing where to compute."""

import warnings
from functools import cache

import torch

from aupt.errors import UsageError

_LEAST_GPU_BYTES = 256 << 20
"""A GPU with less free memory than this counts as full."""


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """Turn a device's name into a device that works.

    A GPU is tried out first, which starts CUDA in this process. So start worker processes by
    "spawn", and give them the device that this returns rather than "auto".

    Args:
        name: "cpu", "cuda", "cuda:N", or "auto" or None for a CUDA GPU if there is one that can
            be used. If there is one that cannot, a warning says why, and the CPU is taken.

    Raises:
        UsageError: If the device named does not exist or cannot be used.
    """
    automatic = name is None or name == "auto"
    if automatic:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if str(name) == "cpu":
        return torch.device("cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if str(name) not in choices:
        raise UsageError(f"there is no device {str(name)!r} here; choose from {', '.join(choices)}")
    device = torch.device(str(name))
    try:
        _try_out(device)
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        problem = f"GPU {str(name)!r} cannot be used: {_cause(error)}"
        if not automatic:
            raise UsageError(f"{problem}. Choose another device, such as cpu") from None
        warnings.warn(f"{problem}. Running on the CPU instead.", stacklevel=2)
        return torch.device("cpu")
    return device


@cache  # Only a success is kept, so a GPU that was full gets another chance.
def _try_out(device: torch.device) -> None:
    """Allocate memory and run a kernel, which ``torch.cuda.is_available`` does not try."""
    torch.ones(_LEAST_GPU_BYTES, dtype=torch.uint8, device=device)[0].item()
    torch.cuda.empty_cache()


def _cause(error: Exception) -> str:
    if "out of memory" in str(error):
        return "its memory is full"
    if "no kernel image" in str(error):
        return f"it is too old or too new for the installed torch {torch.__version__}"
    return str(error).partition("\n")[0].rstrip(".")
