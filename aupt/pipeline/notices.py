"""What a user should be told about a video: what was left out, other faces, and damage."""

from collections.abc import Iterator, Sequence

import numpy as np

from aupt.facs import frame_edges
from aupt.facs.parts import PARTS, needs_time, parts_of
from aupt.pipeline.obstacles import Obstacle
from aupt.pipeline.trajectory import Trajectory
from aupt.video import Frame, Video

_CAUSES = {
    Obstacle.PICTURE: "only a picture of a face",
    Obstacle.OTHER_FACE: "only faces not recognised as this person's",
    Obstacle.NO_FACE: "no face found",
    Obstacle.PAUSE: "the recording pauses",
    Obstacle.TURNED: "head turned too far",
    Obstacle.FROZEN: "picture frozen",
    Obstacle.DARK: "too little light",
    Obstacle.CUT: "near a cut",
}
_LEAST_SHARE = 0.01
"""A lost frame here and there is not worth a note."""


def with_damage_notice(video: Video, notes: list[str]) -> Iterator[Frame]:
    """Yield the video's frames, and then append to ``notes`` if some were damaged."""
    damaged = []
    for frame in video:
        if frame.damaged:
            damaged.append(frame.time_s)
        yield frame
    if damaged:
        notes.append(
            f"the file is damaged, first at {damaged[0]:.1f} s, so {len(damaged)} frames were"
            " not measured; if others are lost, later frame numbers are lower than in the"
            " original, while the seconds hold"
        )


def other_faces(trajectories: Sequence[Trajectory]) -> Iterator[str]:
    """Yield a note if a video shows more faces than these."""
    time_s = trajectories[0].time_s
    # While nobody is followed, ``left_out`` mentions them.
    others = trajectories[0].others * np.any([own.tracked for own in trajectories], 0)
    if others.any():
        first, advice = (others > 0).argmax(), "see --face and --faces"
        if len(time_s) == 1:
            yield f"it shows more faces than were measured; {advice}"
        else:
            yield (
                f"other faces were seen, first at {time_s[first]:.0f} s; the timeline's thumbnail"
                f" shows who was followed; {advice}"
            )


def left_out(trajectory: Trajectory, aus: Sequence[str] = ()) -> str:
    """Say in one line how much of a face was not observed and why, or return "".

    With ``aus``, only what they need is mentioned.
    """
    obstacles = trajectory.obstacles
    needed = {part for au in aus for part in parts_of(au)} or PARTS
    if (obstacles == Obstacle.NO_FACE).all():
        return "found no face"
    frames = {cause: obstacles[:, 0] == obstacle for obstacle, cause in _CAUSES.items()}
    for column, part in enumerate(PARTS):
        if part in needed:
            frames[f"{part} hidden"] = obstacles[:, column] == Obstacle.HIDDEN
    if not aus or any(map(needs_time, aus)):
        frames["too few distinct pictures to see blinks"] = obstacles[:, -1] == Obstacle.CHOPPY
    seconds = np.diff(frame_edges(trajectory.time_s))
    total, amounts = seconds.sum(), {cause: seconds[own].sum() for cause, own in frames.items()}
    causes = [
        cause if len(seconds) == 1 else f"{cause} for {amount:.1f} s ({amount / total:.0%})"
        for cause, amount in sorted(amounts.items(), key=lambda item: -item[1])
        if amount >= min(_LEAST_SHARE * total, 1)
    ]
    return f"not observed: {'; '.join(causes)}" if causes else ""
