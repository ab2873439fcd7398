"""Learning algorithms in batched torch, with scikit-learn estimators beside them."""

from importlib import import_module
from typing import TYPE_CHECKING

from aupt.learn.viterbi import Viterbi

if TYPE_CHECKING:
    from aupt.learn.estimators import GentleBoost, IntersectionSVC, KernelSVC

__all__ = ["GentleBoost", "IntersectionSVC", "KernelSVC", "Viterbi"]


def __getattr__(name: str) -> type:
    # The estimators load on first use, so that prediction need not import scikit-learn.
    if name in __all__:
        return getattr(import_module("aupt.learn.estimators"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
