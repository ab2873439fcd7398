"""Training and testing detectors. ``AUModule`` is the ``LightningModule`` that does both.

protocols.py gives an ``AUModule`` (module.py) and a data module to a ``Trainer``. The module uses
``ModelFitter`` (fitting.py), which selects frames (selection.py), collects their features
(examples.py), tunes and fits the classifiers (tuning.py, tasks.py), and then fits each AU's Markov
model and intensity. Given a base model, it uses ``ModelAdapter`` (adaptation.py) instead, which
tries changes to each detector (correction.py) and takes those that hold up (choice.py).

A *row* is one sample of the training clips, counted through all of them.
"""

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
