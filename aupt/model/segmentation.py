"""Finding events and their phases in another program's AU scores, without a trained model."""

from functools import partial

import numpy as np

from aupt.facs import Estimate, Times, before_pause, frame_period
from aupt.formats.scores.signals import AUSignal
from aupt.model.apex import peak_of
from aupt.model.events import EventRules, observed_stretches, postprocess_events
from aupt.model.timing import movements

_GRADE_A = 0.2
_SURE_ODDS = 2
"""A frame whose odds are this many times the threshold's lies in an event in any case."""
_LEAST_RISE = 0.75
"""As a share of the way from rest to the threshold."""
_RESTING_SHARE = 0.1


def segment(signal: AUSignal, time_s: Times, rules: EventRules) -> Estimate:
    """Find the events of one AU in its scores over time.

    An event is a stretch in which the smoothed signal passes the threshold. It lasts until the
    signal dips or is halfway back to rest, and the slopes fitted to it are its onset and offset.

    Args:
        signal: The AU's probability or intensity in each frame.
        time_s: (T,) the times of the frames.
        rules: The threshold, the shortest event to keep and the longest gap to merge.

    Returns:
        The events, with a score per frame. An intensity of A has the score 0.5.
    """
    values, period = np.where(before_pause(time_s), np.nan, signal.values), frame_period(time_s)
    score, intensity, threshold = values, np.full(len(values), np.nan), rules.threshold
    if signal.is_intensity:
        score, intensity = values / (values + _GRADE_A), values
        threshold = _GRADE_A * threshold / (1 - threshold)
    stretches = observed_stretches(time_s, ~np.isnan(values))
    seen = values[~np.isnan(values)]
    # Some programs read an AU above the threshold even at rest.
    low = seen[(seen < threshold) | (seen <= np.quantile(seen, _RESTING_SHARE))] if len(seen) else 0
    rest = float(np.median(low))
    height = max(threshold - rest, threshold / 2)
    odds = _SURE_ODDS * rules.threshold / (1 - rules.threshold)
    sure = _GRADE_A * odds if signal.is_intensity else odds / (1 + odds)

    phases = np.zeros(len(values), np.int8)
    for frames, movement in movements(values - rest, stretches, _LEAST_RISE * height, period):
        levels = threshold, (threshold + rest) / 2, sure
        phases[frames] = movement.phases(*(movement.smoothed + rest >= level for level in levels))
    events = postprocess_events(phases, time_s, stretches, partial(peak_of, values), rules)
    return Estimate(score, events, intensity)
