"""Why a part of a face cannot be read in a frame. Whatever has an obstacle is not observed."""

from enum import IntEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aupt.facs import Times, before_pause, frame_edges, frame_period
from aupt.facs.parts import PARTS, needs_time, parts_of
from aupt.pipeline.cuts import around, before_leap, jumps

Obstacles = NDArray[np.int8]
"""(T, len(PARTS) + 1) each frame's ``Obstacle`` for each part, and last for quick movements."""
Conditions = NDArray[np.void]
Mask = NDArray[np.bool_]


class Obstacle(IntEnum):
    """Where several apply, the first one counts."""

    NONE = 0
    PICTURE = 1
    OTHER_FACE = 2
    NO_FACE = 3
    PAUSE = 4
    CUT = 5
    TURNED = 6
    FROZEN = 7
    DARK = 8
    HIDDEN = 9
    CHOPPY = 10


_MAYBE_HIDDEN = 0.35
_SURELY_HIDDEN = {"brows": 0.7, "eyes": 0.7, "nose": 0.7, "mouth": 0.55}
"""A stretch above the first probability is hidden if it reaches its part's. A mask's folds are
easily taken for a smile, so the mouth needs less."""
_SMOOTHING_S, _MARGIN_S = 0.2, 0.08

# Grey levels.
_LEAST_LIGHT = 12
_IDENTICAL = 0.05
_NOISE, _JUMP = 4, 12
"""An encoder changes a repeated picture by less than the first, or at key frames the second."""
_MOVING, _LEAP = 0.2, 1.5
"""The median change of a head that moves, and of one that is suddenly elsewhere."""

_LONGEST_FREEZE_S, _BORDER_S = 1.0, 0.4
_LONGEST_STEP_S = 1 / 8 + 2e-3  # Timestamps are rounded.
_JUMPS_COMPARED = 7


def find_obstacles(
    time_s: Times,
    tracked: Mask,
    facing: Mask,
    placement: NDArray[np.float32],
    conditions: Conditions,
    visibility: bool,
) -> Obstacles:
    """Judge every frame of one face's track.

    Args:
        time_s: (T,) the frames' times.
        tracked: (T,) whether the face was found.
        facing: (T,) whether it is turned no further than the model allows.
        placement: (T, 3 or more) its x, y and size.
        conditions: (T,) what the tracker noted.
        visibility: If false, a face that is found counts as readable, whatever its conditions.
    """
    cuts = jumps(tracked & facing, placement)
    found: dict[Obstacle, Mask] = {
        Obstacle.PICTURE: tracked & _before_last(conditions["takes_over"]),
        Obstacle.OTHER_FACE: _runs_with(~tracked, conditions["others"] > 0),
        Obstacle.NO_FACE: ~tracked,
        Obstacle.PAUSE: before_pause(time_s),
        Obstacle.TURNED: ~facing,
    }
    if visibility:
        period, never = frame_period(time_s), np.zeros((len(time_s), len(PARTS)), bool)
        light = _running_median(conditions["light"], tracked, period)
        hidden = [
            _hidden(own, _SURELY_HIDDEN[part], tracked, period)
            for part, own in zip(PARTS, conditions["hidden"].T, strict=True)
        ]
        choppy = _choppy(time_s, conditions["peak_change"])
        leaps = before_leap(time_s, conditions["median_change"] * np.roll(tracked, -1)) & ~choppy
        cuts = np.union1d(cuts, np.flatnonzero(leaps[:-1]) + 1)
        found |= {
            Obstacle.FROZEN: _frozen(time_s, tracked, conditions),
            Obstacle.DARK: light < _LEAST_LIGHT,
            Obstacle.HIDDEN: np.column_stack([*hidden, never[:, 0]]),
            Obstacle.CHOPPY: np.column_stack([never, choppy]),
        }
    found[Obstacle.CUT] = around(time_s, cuts)
    masks = [found[obstacle].reshape(len(time_s), -1) for obstacle in sorted(found)]
    shape = len(time_s), len(PARTS) + 1
    return np.broadcast_to(np.select(masks, sorted(found)), shape).astype(np.int8)


def readable(obstacles: Obstacles, au: str) -> Mask:
    """Return (T,) whether an AU or a combination can be coded in each frame."""
    columns = [PARTS.index(part) for part in parts_of(au)] + [len(PARTS)] * needs_time(au)
    return obstacles[:, columns].max(1) == Obstacle.NONE


def _hidden(probability: NDArray[np.float32], sure: float, tracked: Mask, period: float) -> Mask:
    """With a margin, because a hand bends the mesh before it hides much."""
    smooth = _running_median(probability, tracked, period)
    hidden = _runs_with(smooth > _MAYBE_HIDDEN, smooth > sure)
    reach = round(_MARGIN_S / period)
    return sliding_window_view(np.pad(hidden, reach), 2 * reach + 1).max(1)


def _frozen(time_s: Times, tracked: Mask, conditions: Conditions) -> Mask:
    """Long stretches of one picture, which interrupt a movement of the whole face or end in a leap.

    The sensor's noise changes the picture of somebody who sits still. Where an encoder has removed
    that noise, it is the smooth start and end of their stillness that tells it from a freeze.
    """
    change, period = conditions["peak_change"], frame_period(time_s)
    quiet = tracked & (change < _JUMP) & (_running_median(change, tracked, period) < _NOISE)
    repeated, reach = quiet & (change < _IDENTICAL), max(round(_BORDER_S / period), 1)
    repeats, median = np.flatnonzero(repeated), conditions["median_change"]
    # The encoder's touches to a repeated picture do not end the repetition.
    apart = (np.diff(repeats) > reach) | (np.diff(np.cumsum(~quiet)[repeats]) > 0)
    frozen, edges = np.zeros(len(time_s), bool), frame_edges(time_s)
    for own in np.split(repeats, np.flatnonzero(apart) + 1) if len(repeats) else ():
        first, stop = own[0], own[-1] + 1
        if edges[stop] - edges[first] >= _LONGEST_FREEZE_S and len(own) > (stop - first) / 3:
            sides = median[max(first - reach, 0) : first], median[stop : stop + reach]
            if any((side > _MOVING).sum() > reach / 2 for side in sides) or any(
                median[stop : stop + 2] > _LEAP
            ):
                # An encoder takes a few frames to settle on the picture.
                settling = np.cumprod(quiet[max(first - reach, 0) : first][::-1]).sum()
                frozen[first - settling : stop + 1] = True
    return frozen


def _choppy(time_s: Times, change: NDArray[np.float32]) -> Mask:
    """Frames among which new pictures come too seldom for a blink to show.

    A still face says nothing of the rate. So this judges by the nearest large changes: in smooth
    video they come in bursts, and among repeated frames each stands alone.
    """
    if len(time_s) < 2:
        return np.zeros(len(time_s), bool)
    steps = np.diff(frame_edges(time_s))
    choppy = _median_of(steps, _JUMPS_COMPARED) > _LONGEST_STEP_S
    if not len(jumps := np.flatnonzero(change >= _JUMP)):
        return choppy
    alone = np.ones(len(jumps), bool)
    reach = int(_LONGEST_STEP_S / frame_period(time_s)) + 1
    for lag in (*range(-reach, 0), *range(1, reach + 1)):
        other = (jumps + lag).clip(0, len(change) - 1)
        near = (other != jumps) & (np.abs(time_s[other] - time_s[jumps]) <= _LONGEST_STEP_S)
        alone &= ~(near & (change[other] > np.minimum(change[jumps] / 4, 2 * _NOISE)))
    votes = np.convolve(alone, np.ones(_JUMPS_COMPARED))[_JUMPS_COMPARED // 2 :][: len(alone)]
    return choppy | (np.interp(time_s, time_s[jumps], votes) > _JUMPS_COMPARED / 2)


def _running_median(values: NDArray[np.float32], tracked: Mask, period: float) -> NDArray:
    """Over the tracked frames. The others keep their values."""
    smooth = values.copy()
    smooth[tracked] = _median_of(values[tracked], round(_SMOOTHING_S / period) | 1)
    return smooth


def _median_of(values: NDArray, size: int) -> NDArray:
    """Each value's median with its neighbours, ``size`` in all."""
    if not len(values):
        return values
    return np.median(sliding_window_view(np.pad(values, size // 2, "reflect"), size), 1)


def _runs_with(mask: Mask, seeds: Mask) -> Mask:
    """The unbroken runs of a mask that hold a seed."""
    run = np.cumsum(~mask)
    return mask & np.isin(run, run[mask & seeds])


def _before_last(marks: Mask) -> Mask:
    return np.cumsum(marks) < marks.sum()
