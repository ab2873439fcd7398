"""The rows of the speed table, which `python -m benchmarks` prints as Markdown."""

import sys
from dataclasses import dataclass

HEADER = "| Work | aupt | Against | Ratio | Target |\n|---|--:|---|--:|---|"


@dataclass(frozen=True)
class Row:
    """aupt's time for some work beside a peer's. Without `seconds` it was not measured.

    With `frames`, both times are shown as frames a second.
    """

    work: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target: str = ""
    frames: int | None = None

    def __str__(self) -> str:
        ours = "not measured" if self.seconds is None else self._speed(self.seconds)
        against, ratio = self.peer, ""
        if self.seconds is not None and self.peer_seconds is not None:
            against += f": {self._speed(self.peer_seconds)}"
            ratio = f"{_rounded(self.peer_seconds / self.seconds)}x"
        return f"| {self.work} | {ours} | {against} | {ratio} | {self.target} |"

    def _speed(self, seconds: float) -> str:
        return f"{self.frames / seconds:,.0f} frames/s" if self.frames else f"{_rounded(seconds)} s"


def check_agreement(what: str, gap: float, limit: float) -> None:
    """Say how far the two sides' answers are apart, and stop if they did different work."""
    message = f"{what}: {gap:.2g} (at most {limit:g})"
    if not gap <= limit:
        raise SystemExit(f"The answers disagree. {message}")
    print(message, file=sys.stderr)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
