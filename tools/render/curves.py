"""Curves over a clip's frames, from which faces and heads are animated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

Curves = dict[str, np.ndarray]  # a value in each frame, by name


@dataclass(frozen=True)
class Take:
    """How a clip is made. All but the last three fields are the same throughout a corpus."""

    aus: tuple[int, ...]
    frames: int
    fps: int
    size: int
    natural: bool
    turn: tuple[float, float] = (0, 0)  # degrees of yaw and pitch added to the head's own
    two_steps: bool = False  # every onset and offset pauses halfway
    still: bool = False  # a photograph: one silent frame in which every action is at its apex
    calm: bool = False  # mostly talk, with an occasional smile or raised brow
    hard: bool = False  # the head may turn far, and the light be harsh or dim

    def varied(self, rng: np.random.Generator) -> "Take":
        """The take for one clip: in the natural style, a third are calm and a third hard."""
        calm, hard = (self.natural and rng.random() < 1 / 3 for _ in range(2))
        return replace(self, calm=calm and not self.still, hard=hard)

    @property
    def seconds(self) -> np.ndarray:
        return np.arange(self.frames) / self.fps


@dataclass(frozen=True)
class Event:
    """Frames include both ends, and may lie outside the clip. `peak` is from 0 to 1."""

    start: int
    apex_start: int
    apex_end: int
    end: int
    peak: float
    asymmetry: float = 0  # (left - right) / the stronger, of the person's own sides

    def delayed(self, frames: int) -> "Event":
        bounds = ("start", "apex_start", "apex_end", "end")
        return replace(self, **{bound: getattr(self, bound) + frames for bound in bounds})

    def curve(self, rng: np.random.Generator, take: Take, wobble: float) -> np.ndarray:
        """Intensity in each frame: positive from start to end, and about `peak` at the apex."""
        frames = np.arange(take.frames)
        rising = (frames - self.start + 1) / (self.apex_start - self.start + 1)
        falling = (self.end + 1 - frames) / (self.end - self.apex_end + 1)
        if take.two_steps:
            rising, falling = map(in_two_steps, (rising, falling))
        ramp = np.minimum(_ease(rising, rng), _ease(falling, rng))
        return self.peak * ramp * (1 + wobble * np.tanh(drift(rng, take, 0.2)))


def in_two_steps(progress: np.ndarray) -> np.ndarray:
    """From 0 to 1, with a pause in the middle."""
    return np.interp(progress, [0, 0.35, 0.65, 1], [0, 0.5, 0.5, 1])


def _ease(progress: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A lopsided S from 0 to 1. Its straight part keeps every frame of a ramp moving."""
    progress = progress.clip(0, 1)
    skewed, straight = progress ** rng.uniform(0.7, 1.25), rng.uniform(0.3, 0.6)
    return straight * progress + (1 - straight) * skewed**2 * (3 - 2 * skewed)


def drift(rng: np.random.Generator, take: Take, seconds: float) -> np.ndarray:
    """Smooth noise of unit variance that changes over about `seconds`."""
    sigma = seconds * take.fps
    margin = int(4 * sigma) + 1
    noise = gaussian_filter1d(rng.normal(size=take.frames + 2 * margin), sigma)
    return noise[margin:-margin] * np.sqrt(2 * np.sqrt(np.pi) * sigma)


def steps(
    rng: np.random.Generator, take: Take, targets: np.ndarray, hold: float, move: float
) -> np.ndarray:
    """Visit `targets` in turn, resting about `hold` seconds and moving for about `move`."""
    changes = np.cumsum(move + rng.exponential(hold, len(targets))) - hold / 2
    visited = targets[np.searchsorted(changes, take.seconds) % len(targets)]
    return gaussian_filter1d(visited, move * take.fps / 4, axis=0, mode="nearest")


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
