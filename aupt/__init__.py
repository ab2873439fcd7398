"""Facial Action Unit events from video: when each begins, peaks and fades, and how strong it is."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from aupt.errors import InputError, UsageError

if TYPE_CHECKING:
    from aupt.api import Features, Result, load_features, predict

__version__ = "0.1.0"
__all__ = [
    "DEMO_CLIP",
    "Features",
    "InputError",
    "Result",
    "UsageError",
    "load_features",
    "predict",
]

DEMO_CLIP = Path(__file__).with_name("demo") / "demo.mp4"
"""Eight seconds of a rendered avatar that the starter model was not trained on."""


def __getattr__(name: str) -> object:
    # On first use, so that `import aupt` and `aupt --help` do not wait for torch.
    if name in __all__:
        return getattr(import_module("aupt.api"), name)
    raise AttributeError(f"module 'aupt' has no attribute {name!r}")
