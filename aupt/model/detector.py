"""Everything that is learnt about one AU."""

import math
from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from aupt.facs import Phase, parse_target
from aupt.learn.calibration import Logistic
from aupt.model.classifier import Classifier
from aupt.model.intensity import ShapeIntensity

Role = Literal["activation", "onset", "offset"]
"""What each of a detector's classifiers tells, in their order."""


@dataclass(frozen=True)
class MarkovModel:
    """The Markov model over neutral, onset, apex and offset (Jiang et al., section 3.3.2)."""

    inputs: tuple[int, ...]
    """Which of the detector's margins it observes."""
    emission: Logistic
    log_start: Tensor
    log_transition: Tensor

    def log_emission(self, margins: Tensor, threshold: float) -> Tensor:
        """Return each state's evidence (M, 4). A ``threshold`` above 0.5 favours neutral."""
        evidence = self.emission(margins[:, self.inputs].double())
        evidence[:, Phase.NEUTRAL] += math.log(threshold / (1 - threshold))
        return evidence


@dataclass(frozen=True)
class Detector:
    """One AU's classifiers, Markov model and intensity. The fields' names are those of the file."""

    au: str
    phases: Literal["learned", "from_score"]
    """If the labels had no phases, the chain only tells neutral from active (as apex), and the
    phases are read off the score's rise and fall."""
    classifiers: tuple[Classifier, ...]
    """Of activation and then, where phases were learned, of onset and of offset."""
    calibration: Logistic
    """From the activation's margin to the score."""
    chain: MarkovModel
    gauge: ShapeIntensity

    def __post_init__(self) -> None:
        if parse_target(self.au) != self.au:
            raise ValueError(f"{self.au!r} is not how an AU is written")

    def log_odds(self, margins: Tensor) -> Tensor:
        """Return the log-odds (M,) that the AU is active, from the margins (M, classifiers)."""
        return self.calibration(margins[:, :1].double()).diff()[:, 0]
