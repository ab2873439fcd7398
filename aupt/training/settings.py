"""The settings as typed values. Their defaults and meanings are in ``conf/config.yaml``."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, with_config

from aupt.facs import parse_target, sort_aus
from aupt.model.classifier import MAX_WINDOW
from aupt.model.model import MAX_FPS
from aupt.pipeline.settings import FeatureSettings

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1)]
Window = Annotated[int, Field(ge=1, le=MAX_WINDOW)]
Auto = Literal["auto"]
Targets = Annotated[
    tuple[Annotated[str, BeforeValidator(parse_target)], ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(sort_aus),
]


@dataclass(frozen=True)
class SelectionSettings:
    """The settings under ``selection``: which frames are learned from."""

    method: Literal["heuristic", "dynamic", "static", "random", "bootstrap"]
    max_frames: Annotated[int, Field(ge=10)]
    heuristic_frames: Annotated[int, Field(ge=10)] | None
    random_frames: Count
    bootstrap_frames: Annotated[int, Field(ge=10)]


@dataclass(frozen=True)
class BoostSettings:
    """The settings under ``boost``: GentleBoost."""

    rounds: Count
    shrinkage: Share
    feature_fraction: Share
    max_bins: Annotated[int, Field(ge=2)] | None
    shortlist: Count | None
    refresh: Count


@dataclass(frozen=True)
class SvmSettings:
    """The settings under ``svm``: the classifier of activation."""

    kernel: Literal["intersection", "linear", "poly", "rbf"]
    C: Positive | Auto
    gamma: Positive | Auto
    degree: Count
    max_knots: Annotated[int, Field(ge=2)] | None


@dataclass(frozen=True)
class MarkovSettings:
    """The settings under ``markov``: the model of the phases."""

    activation: bool
    prior_weight: Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class IntensitySettings:
    """The settings under ``intensity``: the model of an AU's strength."""

    levels: Literal[3, 5]
    guided: bool
    classifier: Literal["gaussian", "svm"]


@dataclass(frozen=True)
class SearchSettings:
    """The settings under ``search``: the values that are tried for a setting of "auto"."""

    folds: Annotated[int, Field(ge=2)]
    windows: Annotated[tuple[Window, ...], Field(min_length=1)]
    C: Annotated[tuple[Positive, ...], Field(min_length=1)]
    gamma: Annotated[tuple[Positive, ...], Field(min_length=1)]


@dataclass(frozen=True)
class ProtocolSettings:
    """The settings under ``protocol``: which clips are tested and measured."""

    split: Literal["folds", "phased"]
    phase_clips: Literal["all", "with_au"]
    min_test_frames: Count


@dataclass(frozen=True)
class TrainerSettings:
    """The settings under ``trainer``: the devices to use."""

    accelerator: Literal["auto", "cpu", "cuda"]
    devices: Count | Auto
    num_nodes: Count


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Settings:
    """All settings of ``aupt train``, ``evaluate`` and ``extract``."""

    data: dict[str, Any]
    test_data: dict[str, Any]
    features: FeatureSettings
    selection: SelectionSettings
    aus: Targets | None
    fps: Annotated[float, Field(gt=0, le=MAX_FPS)] | None
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    unchecked: Targets | None
    window: Window | Auto
    phase_window: Window | Auto
    regions: bool
    shape_weight: Annotated[float, Field(ge=0, le=100)]
    probe_penalty: Positive
    calibration_folds: Annotated[int, Field(ge=2)] | None
    threshold: Literal["probability", "f1"]
    timing: Literal["auto", "markov", "movement"]
    boost: BoostSettings
    svm: SvmSettings
    markov: MarkovSettings
    intensity: IntensitySettings
    search: SearchSettings
    folds: Annotated[int, Field(ge=2)] | Literal["loso"] | None
    protocol: ProtocolSettings
    trainer: TrainerSettings

    def __post_init__(self) -> None:
        depth = self.features.kernel_size[0]
        shortest = min(*self.windows("activation"), *self.windows("onset"))
        if not self.features.static and shortest < depth:
            raise ValueError(
                f"a window must be at least {depth} frames, the kernel's extent in time"
            )

    def windows(self, role: str) -> tuple[int, ...]:
        """Return the windows to choose from for "activation", or for "onset" or "offset"."""
        choice = self.window if role == "activation" else self.phase_window
        if self.features.static:
            return (1,)
        return self.search.windows if choice == "auto" else (choice,)
