"""A trained model: a detector per AU, and the settings of the features that they read."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import torch
from pydantic import ConfigDict, with_config
from torch import Tensor

from aupt.errors import UsageError
from aupt.facs import parse_targets, sort_aus, split_target
from aupt.model.classifier import Classifier
from aupt.model.closures import CLOSURES
from aupt.model.detector import Detector
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.probe import Probe
from aupt.pipeline.settings import FeatureSettings

MAX_FPS = 1000


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on, and how. It names no person and no path."""

    aupt_version: str
    corpus: str
    subjects: int
    clips: int
    frames: int
    events: dict[str, int]
    settings: dict[str, Any]


@with_config(ConfigDict(arbitrary_types_allowed=True, extra="forbid"))
@dataclass(frozen=True)
class Model:
    """What ``aupt.train`` returns and ``aupt.predict`` takes: a detector for each AU."""

    fps: float
    """Other video is resampled to this rate."""
    features: FeatureSettings
    mean_shape: Tensor
    """The Procrustes mean of the anchor points, to which shapes are aligned."""
    detectors: tuple[Detector, ...]
    unchecked: tuple[str, ...]
    """AUs whose accuracy is not known. They are reported only on request, and then marked."""
    provenance: Provenance
    probe: Probe | None = None
    partners: tuple[Detector, ...] = ()
    """Detectors that ``select`` left out, but that the others need. They are not reported."""
    combinations: tuple[str, ...] = ()
    """Those that ``select`` was asked for, and that have no detector but follow their parts."""

    def __post_init__(self) -> None:
        if not 0 < self.fps <= MAX_FPS:
            raise ValueError(f"a model's frame rate must be up to {MAX_FPS}, not {self.fps}")

    @property
    def aus(self) -> tuple[str, ...]:
        """The AUs that it has a detector for, and its ``combinations`` of them."""
        return sort_aus([*(detector.au for detector in self.detectors), *self.combinations])

    @property
    def classifiers(self) -> Sequence[Classifier]:
        """The classifiers of all detectors, in order."""
        return [classifier for detector in self.detectors for classifier in detector.classifiers]

    def feature_space(self) -> FeatureSpace:
        """Build the modules that compute its features, on the device of its tensors."""
        signals = self.probe.aus if self.probe else ()
        return FeatureSpace(self.features, self.fps, self.mean_shape.device, signals)

    def to(self, device: torch.device | str) -> "Model":
        """Return the model with its tensors on ``device``."""
        return self if self.mean_shape.device == torch.device(device) else _moved(self, device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a ``.aupt`` file.

        Raises:
            UsageError: If something that is not a model would be replaced.
        """
        from aupt.model.storage import check_replaceable, save_model  # It imports this module.

        check_replaceable(Path(path))
        save_model(self, Path(path))

    def select(self, aus: str | int | Iterable[str | int] | None) -> "Model":
        """Return the model of some AUs.

        Args:
            aus: A list, a text such as "12,45,1+4", "all", or None for the checked AUs. A
                combination without a detector of its own brings its parts along.

        Raises:
            UsageError: If the model cannot give one of them.
        """
        if aus is None:
            aus = [au for au in self.aus if au not in self.unchecked]
        elif isinstance(aus, str) and aus.casefold() == "all":
            aus = self.aus
        try:
            asked = parse_targets(aus)
        except ValueError as error:
            raise UsageError(error) from None
        detected = {detector.au for detector in self.detectors}
        wanted = sort_aus(p for au in asked for p in ([au] if au in detected else split_target(au)))
        if (missing := [au for au in wanted if au not in detected]) or not wanted:
            lack = f"the model has no {', '.join(missing)}" if missing else "no AU is chosen"
            raise UsageError(f"{lack}; choose from {', '.join(self.aus)}")
        combinations = tuple(au for au in asked if au not in detected)
        unchecked = [au for au in combinations if set(split_target(au)) & set(self.unchecked)]
        needed = set(CLOSURES) - set(wanted) if set(CLOSURES) & set(wanted) else set()
        return replace(
            self,
            detectors=tuple(d for d in self.detectors if d.au in wanted),
            combinations=combinations,
            unchecked=sort_aus([*self.unchecked, *unchecked]),
            partners=tuple(
                d
                for d in self.detectors + self.partners
                if d.au in needed and d.phases == "movement"
            ),
        )


def _moved(part: Any, device: torch.device | str) -> Any:
    if isinstance(part, Tensor):
        return part.to(device)
    if isinstance(part, tuple):
        return tuple(_moved(item, device) for item in part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(
            part, **{f.name: _moved(getattr(part, f.name), device) for f in fields(part)}
        )
    return part
