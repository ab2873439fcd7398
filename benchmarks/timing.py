"""Side-by-side timing, shared by the speed benchmarks."""

import time
from collections.abc import Callable, Mapping

import torch


def race(runners: Mapping[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Each runner's best wall time in seconds. They take turns, so all meet the same machine."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(repeats):
        for name, run in runners.items():
            start = time.perf_counter()
            run()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            best[name] = min(best[name], time.perf_counter() - start)
    return best
