"""Everything that is learnt about one AU."""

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

    def log_emission(self, margins: Tensor, threshold: float | Tensor) -> Tensor:
        """Turn margins (M, classifiers) into each state's log-likelihood (M, 4).

        A ``threshold`` above 0 favours the neutral state. It is in log-odds, for all or (M,).
        """
        evidence = self.emission(margins[:, self.inputs].double())
        evidence[:, Phase.NEUTRAL] += threshold
        return evidence


@dataclass(frozen=True)
class Detector:
    """One AU's classifiers, Markov model (``chain``) and intensity model (``gauge``).

    The model file stores the fields under these names.
    """

    au: str
    phases: Literal["learned", "from_score", "movement"]
    """What places an event's moments: the Markov model's path; the rise and fall of the score, if
    the labels had no phases and the path has only neutral and apex; or the face's movement."""
    classifiers: tuple[Classifier, ...]
    """The classifier of activation, then those of onset and offset if phases were learned."""
    calibration: Logistic
    """From the activation's margin to the score."""
    chain: MarkovModel
    gauge: ShapeIntensity
    photo_shift: float = 0.0
    """Is added to the log-odds of a photograph, in which there is no movement to go by."""
    speech_cut: float = 0.0
    """Is taken from the log-odds while the person speaks, as speech can mimic the AU."""

    def __post_init__(self) -> None:
        if parse_target(self.au) != self.au:
            raise ValueError(f"{self.au!r} is not how an AU is written")

    def log_odds(self, margins: Tensor) -> Tensor:
        """Return the log-odds (M,) that the AU is active, from the margins (M, classifiers)."""
        return self.calibration(margins[:, :1].double()).diff()[:, 0]
