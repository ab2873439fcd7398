"""A person's resting face, found without labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from aupt.errors import InputError
from aupt.face import FaceTracker
from aupt.features.measures import MEASURES, POINTS, measure_matrix
from aupt.formats.clip import Clip
from aupt.pipeline.trajectory import Trajectory, shapes_of
from aupt.video import open_video

_SAMPLE = 2000
_MOST_CLOSED, _CLOSED = 0.25, 0.015
"""The lips count as closed in the 25% of frames with the least gap, and at any gap under 0.015."""


@dataclass(frozen=True)
class RestingFace:
    """The shape from which a person's movements are measured."""

    shape: Tensor
    """(P, 2)"""
    source: str
    """Where it came from, in words."""


def find_resting_faces(
    clips: Sequence[Clip], trajectories: Sequence[Trajectory], tracker: FaceTracker
) -> list[RestingFace]:
    """Return a resting face for each clip of one person.

    A clip that names a neutral image or stretch uses that. The other clips share one resting face:
    the median of the named ones or, if none is named, an estimate from all frames. A separate
    estimate for each clip would hide the differences between conditions that a study looks for.
    """
    named = [
        _named(clip, trajectory, tracker)
        for clip, trajectory in zip(clips, trajectories, strict=True)
    ]
    if given := [baseline.shape[None] for baseline in named if baseline]:
        shared = RestingFace(_median(given), "the neutral face named for the subject's other clips")
    else:
        whose = "the clip" if len(clips) == 1 else f"the subject's {len(clips)} clips"
        shared = RestingFace(
            _estimated([trajectory.shapes for trajectory in trajectories]), f"the median of {whose}"
        )
    return [baseline or shared for baseline in named]


def _named(clip: Clip, trajectory: Trajectory, tracker: FaceTracker) -> RestingFace | None:
    if clip.neutral is None:
        return None
    if isinstance(clip.neutral, Path):
        tracks = (track for (track,) in tracker.track(open_video(clip.neutral)))
        shapes = torch.cat([shapes_of(track)[torch.tensor(track.tracked)] for track in tracks])
        source, failure = f"the image {clip.neutral}", f"{clip.neutral}: found no face in it"
    else:
        start, end = clip.neutral
        time_s = trajectory.time_s[trajectory.samples.frames]
        shapes = trajectory.shapes[
            torch.from_numpy(np.flatnonzero((start <= time_s) & (time_s <= end)))
        ]
        stretch = f"seconds {start:g} to {end:g}" if end else "first frame"
        source = stretch if end else f"the {stretch}"
        failure = f"{clip.video.path}: no face is observed in the neutral {stretch}"
    if not len(shapes):
        raise InputError(failure)
    return RestingFace(_median([shapes]), source)


def _estimated(parts: Sequence[Tensor]) -> Tensor:
    """Estimate the resting shape as the median, taking the lower face from closed-mouth frames.

    The median mouth of someone who talks is open, and compared with it a closed mouth looks like a
    smile.
    """
    if not len(shapes := _sampled(parts)):
        return shapes.new_zeros(len(POINTS), 2)
    matrix = measure_matrix().to(shapes.device)
    gap = shapes.flatten(1).double() @ matrix[:, [m.name for m in MEASURES].index("lip gap")]
    closed = shapes[gap <= gap.quantile(_MOST_CLOSED).clamp_min(_CLOSED)]
    upper = matrix[:, [m.shows("upper") for m in MEASURES]].view(len(POINTS), -1).any(1)
    return torch.where(upper[:, None], _median([shapes]), _median([closed]))


def _median(parts: Sequence[Tensor]) -> Tensor:
    return _sampled(parts).median(0).values


def _sampled(parts: Sequence[Tensor]) -> Tensor:
    """Evenly spaced frames, so that the cost is bounded."""
    step = 1 + sum(map(len, parts)) // _SAMPLE
    return torch.cat([part[::step] for part in parts])
