"""Choosing where to compute."""

import torch

from aupt.errors import UsageError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The device named, or for None and "auto" a CUDA GPU if there is one."""
    if name is None or name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if str(name) not in choices:
        raise UsageError(f"there is no device {str(name)!r} here; choose from {', '.join(choices)}")
    return torch.device(name)
