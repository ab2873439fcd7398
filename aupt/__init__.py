"""Facial Action Unit events from video: when each begins, peaks and fades, and how strong it is.

Example:
    >>> import aupt
    >>> aupt.predict(aupt.DEMO_CLIP, aus=[12]).events["au"].tolist()
    ['AU12', 'AU12']
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from aupt.errors import InputError, UsageError

if TYPE_CHECKING:
    from aupt.api.check import check as check
    from aupt.api.evaluate import evaluate as evaluate
    from aupt.api.extract import extract as extract
    from aupt.api.features import load_features as load_features
    from aupt.api.predict import predict_files as predict_files
    from aupt.api.predictor import Predictor as Predictor
    from aupt.api.predictor import predict as predict
    from aupt.api.segment import segment as segment
    from aupt.api.segment import segment_files as segment_files
    from aupt.api.study import compare as compare
    from aupt.api.study import summarize as summarize
    from aupt.api.train import train as train
    from aupt.model.model import Model as Model
    from aupt.pipeline.stored_features import Features as Features
    from aupt.report.evaluation import Evaluation as Evaluation
    from aupt.report.evaluation import SweepResults as SweepResults
    from aupt.report.result import Result as Result

__version__ = "0.3.0"

DEMO_CLIP = Path(__file__).with_name("demo") / "demo.mp4"
"""Eight seconds of a rendered avatar that the starter model was not trained on."""

_MODULES = {
    **dict.fromkeys(("predict", "Predictor"), "api.predictor"),
    "predict_files": "api.predict",
    **dict.fromkeys(("segment", "segment_files"), "api.segment"),
    **dict.fromkeys(("summarize", "compare"), "api.study"),
    "extract": "api.extract",
    "load_features": "api.features",
    "train": "api.train",
    "evaluate": "api.evaluate",
    "check": "api.check",
    "Result": "report.result",
    "Features": "pipeline.stored_features",
    "Model": "model.model",
    **dict.fromkeys(("Evaluation", "SweepResults"), "report.evaluation"),
}
__all__ = ["DEMO_CLIP", "InputError", "UsageError", *_MODULES]


def __getattr__(name: str) -> object:
    # On first use, so that `import aupt` waits for no torch, and `predict` for no Lightning.
    if name in _MODULES:
        return getattr(import_module(f"aupt.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'aupt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
