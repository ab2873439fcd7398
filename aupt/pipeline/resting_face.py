"""A person's resting face, found without labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from aupt.errors import InputError
from aupt.face import FaceTracker, Track
from aupt.facs import Region, overlap, region_of, true_runs
from aupt.facs.parts import PARTS, Part
from aupt.features.measures import MEASURES, POINTS, measure_matrix, measure_weights
from aupt.formats.clip import Clip
from aupt.pipeline.obstacles import Obstacle, Obstacles
from aupt.pipeline.probe import Probe, expression
from aupt.pipeline.trajectory import Trajectory, split_states, states_of
from aupt.video import open_video

_SAMPLE = 2000
_SURELY_HIDDEN = 0.9
_HALVES: tuple[tuple[Part, ...], ...] = (("brows", "eyes"), ("nose", "mouth"))
_LEAST_SHARE = 0.25
"""Of the frames, at least this share counts as neutral, and of those this share as closed."""
_LARGEST_OFFSET = 0.4
"""A covering shifts a signal by no more. Anything beyond it is an action."""
_CLOSED = 0.015
"""The lips count as closed at any smaller gap."""


@dataclass(frozen=True)
class RestingFace:
    """The shape from which a person's movements are measured."""

    shape: Tensor
    """(P, 2)"""
    signals: Tensor
    """(K,) what the probe reads of it."""
    source: str
    """Where it came from, in words."""
    held: Tensor
    """(P * 2 + K,) the part of the shape and the signals that is an expression held throughout."""


def find_resting_faces(
    clips: Sequence[Clip],
    trajectories: Sequence[Trajectory],
    tracker: FaceTracker,
    probe: Probe | None = None,
) -> list[RestingFace]:
    """Return a resting face for each clip of one person.

    A clip that names a neutral image or stretch uses that. The other clips share one resting face:
    the median of the named ones or, if none is named, an estimate from all frames. A separate
    estimate for each clip would hide the differences between conditions that a study looks for.

    Args:
        clips: The person's clips.
        trajectories: The person's face in each.
        tracker: Finds the face in a neutral image.
        probe: The one that gave the trajectories their signals, if they have any.
    """

    @cache
    def read_image(path: Path) -> tuple[Tensor, NDArray[np.bool_]]:
        """The states, and for each part whether it is hidden."""
        track = Track.concatenate([own for (own,) in tracker.track(open_video(path))])
        if not track.tracked.any():
            raise InputError(f"{path}: found no face in it")
        hidden = track.conditions["hidden"][track.tracked].min(0) > _SURELY_HIDDEN
        return states_of(track, probe)[torch.tensor(track.tracked)], hidden

    named = [
        _named(clip, trajectory, read_image, probe.aus if probe else ())
        for clip, trajectory in zip(clips, trajectories, strict=True)
    ]
    if given := [state for state, _ in filter(None, named)]:
        shared = _median(torch.stack(given)), "the neutral face named for the subject's other clips"
    else:
        whose = "the clip" if len(clips) == 1 else f"the subject's {len(clips)} clips"
        step = 1 + sum(len(trajectory.shapes) for trajectory in trajectories) // _SAMPLE
        states = torch.cat([own.states(slice(None, None, step)) for own in trajectories])
        obstacles = np.vstack([own.obstacles[own.samples.frames[::step]] for own in trajectories])
        method = "the most neutral frames" if probe else "the median"
        shared = _estimated(states, obstacles, probe), f"{method} of {whose}"
    faces = []
    for state, source in (own or shared for own in named):
        held, (shape, signals) = torch.zeros_like(state), split_states(state)
        if probe and not given:
            held = torch.cat([expression(signals) @ probe.displacement, expression(signals)])
        faces.append(RestingFace(shape, signals, source, held))
    return faces


def levelled(trajectory: Trajectory, rest: RestingFace) -> tuple[Trajectory, RestingFace]:
    """Bring the signals back to rest in each stretch in which the mouth is hidden.

    The probe reads the whole face, so a hand or a mask would otherwise raise the brows. Where it is
    there throughout, it has also raised the resting face's own signals.
    """
    mouth = trajectory.obstacles[trajectory.samples.frames, PARTS.index("mouth")]
    if not (covered := mouth == Obstacle.HIDDEN).any() or not len(rest.signals):
        return trajectory, rest
    if (mouth != Obstacle.NONE).all():
        rest = replace(rest, signals=rest.signals.clamp_max(0), held=torch.zeros_like(rest.held))
    signals = trajectory.signals.clone()
    for first, last in true_runs(covered):
        own = signals[first : last + 1]
        own -= (own.quantile(_LEAST_SHARE, 0) - rest.signals).clamp(0, _LARGEST_OFFSET)
    return replace(trajectory, signals=signals), rest


def _named(
    clip: Clip,
    trajectory: Trajectory,
    read_image: Callable[[Path], tuple[Tensor, NDArray[np.bool_]]],
    aus: Sequence[str],
) -> tuple[Tensor, str] | None:
    """Return the median state of the neutral face that a clip names, and where it came from."""
    if clip.neutral is None:
        return None
    if isinstance(clip.neutral, Path):
        states, hidden = read_image(clip.neutral)
        _check_visible(hidden, trajectory, f"{clip.neutral}: the neutral image")
        return _median(states), f"the image {clip.neutral}"
    start, end = clip.neutral
    frames = trajectory.samples.frames
    time_s = trajectory.time_s[frames]
    inside = np.flatnonzero((start <= time_s) & (time_s <= end) & trajectory.tracked[frames])
    stretch = f"seconds {start:g} to {end:g}" if end else "first frame"
    if not len(inside):
        raise InputError(f"{clip.video.path}: no face is observed in the neutral {stretch}")
    inside = inside[:: 1 + len(inside) // _SAMPLE]
    obstacles = trajectory.obstacles[frames[inside], : len(PARTS)]
    always = np.equal(obstacles, Obstacle.HIDDEN).all(0)
    _check_visible(always, trajectory, f"{clip.video.path}: the neutral stretch")
    upper, lower = _clearest(trajectory.states(torch.from_numpy(inside)), obstacles)
    return _joined(upper, lower, aus), stretch if end else f"the {stretch}"


def _check_visible(hidden: ArrayLike, trajectory: Trajectory, what: str) -> None:
    """Refuse a neutral face that lacks a part which is scored, and would be misjudged."""
    scored = (trajectory.obstacles[:, : len(PARTS)] == Obstacle.NONE).mean(0) > _LEAST_SHARE
    if lacking := list(compress(PARTS, scored & hidden)):
        raise InputError(f"{what} does not show the {' or '.join(lacking)}; name one that does")


def _estimated(states: Tensor, obstacles: Obstacles, probe: Probe | None) -> Tensor:
    """Estimate the resting state: for each half of the face, the median of its neutral frames.

    The lower half is taken from frames with closed lips, because the median mouth of someone who
    talks is open, and compared with it a closed mouth looks like a smile.
    """
    if len(states) < 2:
        return states.sum(0)
    aus, (upper, lower) = probe.aus if probe else (), _clearest(states, obstacles)
    upper, lower = _most_neutral(upper, aus, "upper"), _most_neutral(lower, aus, "lower")
    gap = lower[:, : 2 * len(POINTS)].double() @ measure_weights("lip gap").to(states.device)
    return _joined(upper, lower[gap <= gap.quantile(_LEAST_SHARE).clamp_min(_CLOSED)], aus)


def _clearest(states: Tensor, obstacles: Obstacles) -> Iterator[Tensor]:
    """Yield the states that show the most of the upper half of the face, and of the lower.

    A part that is always hidden is never scored, but those beside it still need a resting face.
    """
    for parts in _HALVES:
        own = obstacles[:, [PARTS.index(part) for part in parts]]
        unusable = (own != Obstacle.NONE) & (own != Obstacle.HIDDEN)
        lacking = (own == Obstacle.HIDDEN).sum(1) + len(PARTS) * unusable.any(1)
        yield states[torch.from_numpy(lacking == lacking.min())]


def _joined(upper: Tensor, lower: Tensor, aus: Sequence[str]) -> Tensor:
    """Return one state, whose upper half is the median of some and whose lower that of others."""
    matrix = measure_matrix().to(upper.device)
    points = matrix[:, [m.shows("upper") for m in MEASURES]].view(len(POINTS), -1).any(1)
    signals = points.new_tensor([overlap("upper", region_of(au)) for au in aus])
    is_upper = torch.cat([points.repeat_interleave(2), signals])
    return torch.where(is_upper, _median(upper), _median(lower))


def _most_neutral(states: Tensor, aus: Sequence[str], region: Region) -> Tensor:
    """Return the states with no expression in a region or, if these are few, with the least."""
    own = [overlap(region, region_of(au)) for au in aus]
    total = expression(split_states(states)[1][:, own]).sum(1)
    return states[total <= total.quantile(_LEAST_SHARE)]


def _median(states: Tensor) -> Tensor:
    return states.median(0).values
