"""Rows of the speed table whose ratio is a cost, so that lower is better."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Overhead:
    """A time or a count, beside that of the simpler case `base`, if there is one."""

    work: str
    amount: float
    unit: str
    target: str
    base: str = ""
    base_amount: float | None = None

    def __str__(self) -> str:
        against = ratio = ""
        if self.base_amount is not None:
            against = f"{self.base}: {self.base_amount:.3g} {self.unit}"
            ratio = f"{self.amount / self.base_amount:.2f} times"
        ours = f"{self.amount:.3g} {self.unit}"
        return f"| {self.work} | {ours} | {against} | {ratio} | {self.target} |"
