"""One decoded picture and its time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture as a player shows it: upright, with square pixels."""

    time_s: float
    """Seconds since the first frame."""
    image: NDArray[np.uint8]
    """(H, W, 3) RGB."""
