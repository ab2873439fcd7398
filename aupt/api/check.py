"""``aupt.check``: does this machine give the right answers, and how fast?"""

import math
import platform
import re
import textwrap
import time
import warnings
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from aupt import __version__
from aupt.api.arguments import checked
from aupt.api.check_cases import CASES, STORED, Case
from aupt.pipeline.devices import choose_device
from aupt.progress import Progress, as_progress
from aupt.threads import cores

_LIBRARIES = ("torch", "torchvision", "triton", "numba", "numpy", "av", "lightning")


@dataclass(frozen=True)
class Outcome:
    """How one case of the check went."""

    name: str
    difference: float
    """The largest from the stored answer. It is NaN if there was no answer of the right shape."""
    limit: float
    speed: str = ""
    error: str = ""

    @property
    def passed(self) -> bool:
        """Whether the answer was within the limit."""
        return self.difference <= self.limit


@dataclass(frozen=True)
class CheckReport:
    """What ``aupt.check`` found. Printed, it is the text to paste into a bug report."""

    device: str
    machine: tuple[str, ...]
    """Lines that give the versions and the hardware."""
    outcomes: tuple[Outcome, ...]
    warnings: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether every answer agreed with the stored one."""
        return all(outcome.passed for outcome in self.outcomes)

    def __str__(self) -> str:
        row = "{:<21}{:<8}{:>10}{:>8}  {}".format
        lines = [*self.machine, "", row("Case", "Result", "Difference", "Limit", "Speed")]
        for own in self.outcomes:
            result = "ok" if own.passed else "ERROR" if own.error else "WRONG"
            difference = "" if math.isnan(own.difference) else f"{own.difference:.2g}"
            lines.append(row(own.name, result, difference, f"{own.limit:g}", own.speed).rstrip())
        notes = [f"{own.name}: {own.error}" for own in self.outcomes if own.error]
        notes += [f"Warning: {text}" for text in self.warnings]
        failed, count = sum(not own.passed for own in self.outcomes), len(self.outcomes)
        verdict = (
            f"FAILED: {failed} of {count} cases. Do not trust aupt's results on {self.device} here."
            if failed
            else f"Passed: all {count} answers on {self.device} agree with the stored ones."
        )
        return "\n".join([*lines, "", *notes, verdict])

    __repr__ = __str__


@checked
def check(device: str | torch.device = "auto", *, progress: bool | Progress = False) -> CheckReport:
    """Run the kernels, the learners and the demo, and compare them with stored results of a CPU.

    This is ``aupt check``. A wrong answer or an error in one case does not stop the others.

    Args:
        device: "auto", "cpu", "cuda" or "cuda:N".
        progress: Whether to show a progress bar.

    Returns:
        A report. ``passed`` is its verdict, and ``print`` shows the versions, differences and
        speeds. It holds no path, and no name of a user or a computer.

    Raises:
        UsageError: The device does not exist or cannot be used.

    Example:
        >>> aupt.check("cpu").passed  # doctest: +SKIP
        True
    """
    stored, outcomes = load_file(STORED), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        chosen = choose_device(device)
        machine = _describe_machine(chosen)  # Before a faulty kernel can make the GPU unusable.
        with as_progress(progress).task("Checking", len(CASES)) as advance:
            for case in CASES:
                outcomes.append(_run(case, chosen, stored[case.name]))
                advance(1)
    warned = dict.fromkeys(_without_paths(str(warning.message)) for warning in caught)
    return CheckReport(str(chosen), machine, tuple(outcomes), tuple(warned))


def _run(case: Case, device: torch.device, expected: Tensor) -> Outcome:
    """Do the work twice. Both answers count, but the first time includes compiling."""
    try:
        work = case.prepare(device)
        first, start = work().cpu(), time.perf_counter()
        second, seconds = work().cpu(), time.perf_counter() - start
    except Exception as error:  # A broken driver or library can raise anything.
        cause = _without_paths(f"{type(error).__name__}: {error}")
        return Outcome(case.name, math.nan, case.limit, error=cause)
    difference = math.nan
    if first.shape == second.shape == expected.shape:
        difference = float((torch.stack([first, second]).float() - expected).abs().max())
    rate = case.amount / seconds
    return Outcome(case.name, difference, case.limit, f"{rate:,.{int(rate < 10)}f} {case.unit}/s")


def _describe_machine(device: torch.device) -> tuple[str, ...]:
    lines = [
        f"{platform.system()}, Python {platform.python_version()}, aupt {__version__}",
        ", ".join(f"{name} {_version(name)}" for name in _LIBRARIES),
        f"CPU: {platform.machine()}, {torch.backends.cpu.get_cpu_capability()}, {cores()} in use",
    ]
    if device.type == "cuda":
        gpu = torch.cuda.get_device_properties(device)
        lines.append(
            f"GPU: {gpu.name}, {gpu.total_memory / 2**30:.0f} GiB,"
            f" compute capability {gpu.major}.{gpu.minor}, CUDA {torch.version.cuda}"
        )
    return tuple(lines)


def _version(library: str) -> str:
    try:
        return version(library)
    except PackageNotFoundError:  # Triton comes only with some builds of torch.
        return "absent"


def _without_paths(text: str) -> str:
    """One short line. The home folder goes first, as its name may hold spaces."""
    text = text.replace(str(Path.home()), "/")
    return textwrap.shorten(re.sub(r"\S*[/\\]\S*", "<path>", text), 400)
