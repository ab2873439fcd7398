"""Counts of the operations that the learners would launch on a GPU.

They need none: tensors on the meta device take a GPU's code and chunks, and compute nothing. An
operation may be several of CUDA's kernels, as a sort is.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import DEFAULT, patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from aupt.learn.boosting import boost
from aupt.learn.kernel import Kernel
from benchmarks.overhead import Overhead

TRAINING: dict[str, Any] = {
    "max_bins": 16,
    "shortlist": 256,
    "refresh": 20,
    "feature_fraction": 0.3,
}


class _Counter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not (func.is_view or "empty" in func.__name__)
        return func(*args, **(kwargs or {}))


def count_calls(work: Callable[[], object]) -> int:
    """The torch operations that some work runs, without views and allocations."""
    with _Counter() as counter:
        work()
    return counter.count


def calls_per_round(problems: int) -> float:
    """The mean over the rounds from one sweep to the next.

    A meta tensor has no values, so this would fail if a round waited for one.
    """
    X, weights = (
        torch.empty(1150, 76_800, device="meta"),
        torch.empty(1150, problems, device="meta"),
    )

    def calls(rounds: int) -> int:
        return count_calls(lambda: boost(X, weights > 0, weights, rounds, **TRAINING))

    with patch.multiple("aupt.learn.boosting", check_finite=DEFAULT, check_weights=DEFAULT):
        return (calls(1 + TRAINING["refresh"]) - calls(1)) / TRAINING["refresh"]


def calls_for_gram() -> int:
    return count_calls(lambda: Kernel().gram(torch.empty(6000, 100, device="meta")))


def rows(_: Namespace) -> Iterator[Overhead]:
    work = "Torch calls in a boosting round, 8 problems"
    yield Overhead(work, calls_per_round(8), "calls", "1.2", "1 problem", calls_per_round(1))
    yield Overhead(
        "Launches for a 6,000 x 100 kernel matrix", calls_for_gram(), "calls", "under 100"
    )
