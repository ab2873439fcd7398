"""Checks on the tensors that the learners take and hold."""

from torch import Tensor


def check_shapes(**tensors: tuple[Tensor, str]) -> None:
    """Raise unless each tensor has one dimension per letter, and equal letters have equal sizes.

    >>> import torch
    >>> check_shapes(X=(torch.ones(5, 3), "NF"), y=(torch.ones(5), "N"))
    """
    sizes: dict[str, int] = {}
    for name, (tensor, letters) in tensors.items():
        expected = ", ".join(f"{a}={sizes[a]}" if a in sizes else a for a in letters)
        if tensor.ndim != len(letters) or any(
            sizes.setdefault(letter, size) != size
            for letter, size in zip(letters, tensor.shape, strict=True)
        ):
            raise ValueError(f"{name} must have shape ({expected}), not {tuple(tensor.shape)}")


def check_finite(**tensors: Tensor) -> None:
    """Raise if a tensor is empty or holds NaN or infinity, without copying it."""
    for name, tensor in tensors.items():
        if tensor.numel() == 0:
            raise ValueError(f"{name} is empty")
        if not all(extreme.isfinite() for extreme in tensor.aminmax()):
            raise ValueError(f"{name} holds NaN or infinity")


def check_weights(**tensors: Tensor) -> None:
    """Raise unless each problem, along the last dimension, has some weight and none below zero."""
    check_finite(**tensors)
    for name, tensor in tensors.items():
        if (tensor < 0).any():
            raise ValueError(f"{name} must not be negative")
        if not tensor.any(-1).all():
            raise ValueError(f"{name} must not be zero in every row of a problem")
