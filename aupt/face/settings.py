"""The choices that change what the tracker returns."""

from dataclasses import dataclass
from typing import Literal

from aupt.errors import UsageError

MAX_SMOOTHING = 3.0


@dataclass(frozen=True, slots=True)
class TrackingSettings:
    registration: Literal["stable", "paper"] = "stable"
    """Register on many points that expressions do not move, or on the eyes, nose and mouth."""
    smoothing: float = 2.0
    """The sigma, in frames, of the Gaussian that steadies the registration. 0 turns it off."""
    min_confidence: float = 0.5
    """How sure the detector and the mesh must be of a face."""

    def __post_init__(self) -> None:
        if self.registration not in ("stable", "paper"):
            raise UsageError(f"registration must be stable or paper, not {self.registration!r}")
        if not 0 <= self.smoothing <= MAX_SMOOTHING:
            raise UsageError(f"smoothing must be 0 to {MAX_SMOOTHING} frames, not {self.smoothing}")
        if not 0 < self.min_confidence < 1:
            raise UsageError(f"min_confidence must lie between 0 and 1, not {self.min_confidence}")
