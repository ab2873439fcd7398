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
"""What each of a detector's classifiers detects, in their order."""


@dataclass(frozen=True)
class MarkovModel:
    """The Markov model over neutral, onset, apex and offset (Jiang et al., section 3.3.2)."""

    inputs: tuple[int, ...]
    """The indices of the detector's classifiers whose margins are its observations."""
    emission: Logistic
    log_start: Tensor
    log_transition: Tensor

    def log_emission(self, margins: Tensor, threshold: float) -> Tensor:
        """Turn margins (M, classifiers) into each state's log-likelihood (M, 4).

        A ``threshold`` above 0.5 favours the neutral state.
        """
        evidence = self.emission(margins[:, self.inputs].double())
        evidence[:, Phase.NEUTRAL] += math.log(threshold / (1 - threshold))
        return evidence


@dataclass(frozen=True)
class Detector:
    """One AU's classifiers, Markov model (``chain``) and intensity model (``gauge``).

    The model file stores the fields under these names.
    """

    au: str
    phases: Literal["learned", "from_score"]
    """It is "from_score" if the labels had no phases. The Markov model then uses only the states
    neutral and apex, and the phases are placed by the rise and fall of the score."""
    classifiers: tuple[Classifier, ...]
    """The classifier of activation, then those of onset and offset if phases were learned."""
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
