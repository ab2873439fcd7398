"""Training and testing detectors. ``AUModule`` is the ``LightningModule`` that does both."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aupt.training.module import AUModule

__all__ = ["AUModule"]


def __getattr__(name: str) -> object:
    # On first use, so that `aupt extract` can read its settings without waiting for Lightning.
    if name == "AUModule":
        from aupt.training.module import AUModule

        return AUModule
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
