"""What a frame's features are. A model keeps these settings, to describe new video the same way."""

from dataclasses import dataclass, field
from typing import Literal

from aupt.face import TrackingSettings


@dataclass(frozen=True)
class FeatureSettings:
    """How faces are tracked and described: the settings under ``features``."""

    descriptor: Literal["lpq_top", "lpq", "lbp_top", "lbp"] = "lpq_top"
    kernel_size: tuple[int, int, int] = (3, 7, 7)
    """(Wt, Wy, Wx). The descriptors of single frames ignore Wt."""
    blocks: tuple[int, int] = (10, 10)
    geometry: bool = True
    """Whether the landmarks' geometry follows the histograms."""
    probe: Literal["mesh", "landmarks"] | None = None
    """What the ``Probe`` reads, if there is one: the measures, and for "mesh" the embedding too."""
    max_yaw: float = 90.0
    max_pitch: float = 90.0
    """Frames with the head turned further, in degrees, count as not observed."""
    visibility: bool = True
    """Whether hidden parts, and frozen, dark or choppy video, count as not observed too."""
    tracking: TrackingSettings = field(default_factory=TrackingSettings)

    def __post_init__(self) -> None:
        if not all(size % 2 and 1 <= size <= 31 for size in self.kernel_size):
            raise ValueError(f"kernel_size takes odd numbers up to 31, not {self.kernel_size}")
        if not all(1 <= count <= 25 for count in self.blocks):
            raise ValueError(f"blocks takes numbers from 1 to 25, not {self.blocks}")

    @property
    def static(self) -> bool:
        """Whether the descriptor sees single frames, and so has no window."""
        return not self.descriptor.endswith("_top")
