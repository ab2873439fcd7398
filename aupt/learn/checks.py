"""Checks on the tensors that the learners take and hold."""

from torch import Tensor


def check_shapes(**tensors: tuple[Tensor, str]) -> None:
    """Check that tensors have the shapes that belong together.

    Args:
        tensors: By name, a tensor and a letter for each of its dimensions. Dimensions with the
            same letter must have the same size.

    Raises:
        ValueError: With the name of the first tensor that does not fit.

    Example:
        >>> import torch
        >>> check_shapes(X=(torch.ones(5, 3), "NF"), y=(torch.ones(4), "N"))
        Traceback (most recent call last):
        ValueError: y must have shape (N=5), not (4,)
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
    """Check that tensors hold only finite numbers, without copying them.

    Args:
        tensors: Tensors of any shape, by name.

    Raises:
        ValueError: If one is empty or holds NaN or infinity.

    Example:
        >>> import torch
        >>> check_finite(X=torch.zeros(2).log())
        Traceback (most recent call last):
        ValueError: X holds NaN or infinity
    """
    for name, tensor in tensors.items():
        if tensor.numel() == 0:
            raise ValueError(f"{name} is empty")
        if not all(extreme.isfinite() for extreme in tensor.aminmax()):
            raise ValueError(f"{name} holds NaN or infinity")


def check_weights(**tensors: Tensor) -> None:
    """Check the weights of the rows of one or more problems.

    Args:
        tensors: Weights (..., N), by name.

    Raises:
        ValueError: If a weight is negative or not finite, or if all N of a problem are zero.

    Example:
        >>> import torch
        >>> check_weights(cost=torch.tensor([1.0, -1.0]))
        Traceback (most recent call last):
        ValueError: cost must not be negative
    """
    check_finite(**tensors)
    for name, tensor in tensors.items():
        if (tensor < 0).any():
            raise ValueError(f"{name} must not be negative")
        if not tensor.any(-1).all():
            raise ValueError(f"{name} must not be zero in every row of a problem")
