"""Events of known timing in made-up signals."""

from itertools import combinations

import numpy as np
import pytest

from aupt.facs import Event, Phase, find_events
from aupt.model.closures import name_closures
from aupt.model.evidence import Evidence
from aupt.model.slope import fit_slope
from aupt.model.timing import retimed


def trapezoid(rise, top, fall, margin=30):
    """From 0 to 1 and back, and its event."""
    first, last = margin + rise, margin + rise + top - 1
    corners = [margin - 1, first, last, last + fall + 1]
    values = np.interp(np.arange(last + fall + margin + 1), corners, [0, 1, 1, 0])
    return values, Event(margin, last + fall, (first, last))


def timed(signal, detected=None, log_odds=0, fps=25):
    """By default the detector sees only the upper half of the movement."""
    detected = signal > signal.max() / 2 if detected is None else detected
    frames = np.arange(len(signal))
    phases = retimed(detected.astype(np.int8), frames * 0 + log_odds, signal, [frames], 1 / fps)
    return find_events(phases)


@pytest.mark.parametrize("seed", range(10))
def test_a_slope_is_at_least_as_good_as_the_best_straight_one(seed):
    rng = np.random.default_rng(seed)
    values, frames = np.sort(rng.random(12)) + rng.normal(0, 0.05, 12), np.arange(12)

    def fit(foot, top, easings=(0,)):
        straight = np.interp(frames, [foot, top], [0, 1])
        curves = (straight + e * (3 * straight**2 - 2 * straight**3 - straight) for e in easings)
        return max(np.corrcoef(curve, values)[0, 1] for curve in curves)

    start, top = fit_slope(values)
    best = max(fit(*corners) for corners in combinations(frames, 2))
    assert fit(start - 1, top, np.linspace(0, 1, 21)) >= best - 1e-9


@pytest.mark.parametrize("lengths", [(6, 20, 9), (0, 12, 5), (15, 8, 0), (2, 1, 3), (25, 1, 25)])
@pytest.mark.parametrize("rest", [0, 0.2])
def test_a_trapezoid_is_found_to_the_frame(lengths, rest):
    values, event = trapezoid(*lengths)
    assert timed(rest + 0.7 * values) == [event]


def test_a_detection_that_starts_early_and_ends_late_is_trimmed():
    values, event = trapezoid(3, 6, 4)
    assert timed(values, np.convolve(values, np.ones(9), "same") > 0) == [event]


@pytest.mark.parametrize("fps", [15, 25, 60, 200])
def test_lengths_follow_the_truth_under_noise_at_any_frame_rate(fps):
    rng, true, found = np.random.default_rng(fps), [], []
    for _ in range(30):
        rise, top, fall = (rng.uniform([0.2, 0.4, 0.2], 1.4) * fps).astype(int)
        values, _ = trapezoid(rise, top, fall, fps)
        (event,) = timed(0.6 * values + rng.normal(0, 0.03, len(values)), values > 0.5, fps=fps)
        true += [rise, fall]
        found += [event.apex[0] - event.start, event.end - event.apex[1]]
    assert np.corrcoef(true, found)[0, 1] > 0.9
    assert np.median(abs(np.divide(found, true) - 1)) < 0.15


@pytest.mark.parametrize("peak", [0.3, 0.7])
def test_a_peak_in_a_long_smile_is_part_of_its_apex(peak):
    values, event = trapezoid(8, 600, 10)
    signal = 0.35 * values + peak * np.exp(-(((np.arange(len(values)) - 400) / 10) ** 2))
    assert timed(signal, values > 0.5, np.where(values > 0.9, 5, -1)) == [event]
    assert timed(signal, values > 0.5) == [event]


def test_a_dip_parts_two_events_and_a_gap_in_the_detections_does_not():
    values, event = trapezoid(4, 20, 4, margin=10)
    twice = np.maximum(np.tile(values, 2), np.pad(np.full(40, 0.3), 28))
    assert [own.apex[0] for own in timed(twice, twice > 0.2)] == [14, 62]
    assert timed(values, (values > 0.5) & (abs(np.arange(48) - 24) > 2)) == [event]


def test_an_expression_held_past_the_clips_edges_has_no_slopes_there():
    values, event = trapezoid(5, 40, 6)
    assert timed(values[40:60]) == [Event(0, 19, (0, 19))]
    assert timed(values[40:]) == [Event(0, event.end - 40, (0, event.apex[1] - 40))]


@pytest.mark.parametrize("seed", range(30))
def test_every_sure_frame_lies_in_an_event_whatever_the_signal_does(seed):
    rng = np.random.default_rng(seed)
    length = rng.choice([1, 2, 3, 200])
    signal, log_odds = rng.normal(0, [[0.1], [1]], (2, length)).cumsum(1) * rng.choice(
        [0, 1], (2, 1)
    )
    covered = np.zeros(length, bool)
    for event in timed(signal, rng.random(length) < 0.2, log_odds):
        covered[event.frames] = True
    assert covered[log_odds > 2].all()


@pytest.mark.parametrize(
    ("closed_frames", "other_eye", "seen_by", "au"),
    [
        *((2, 1, seen_by, 45) for seen_by in ("AU43", "AU45", "edges")),
        *((12, 1, seen_by, 45) for seen_by in ("AU43", "AU45", "edges")),
        *((frames, 1, seen_by, 43) for frames in (13, 70) for seen_by in ("AU43", "AU45", "edges")),
        (3, 0.1, "AU43", 43),
        (3, 0.1, "AU45", 45),  # The mesh often misses one of two closing lids.
    ],
)
def test_a_closure_is_one_event_whichever_detector_sees_it(closed_frames, other_eye, seen_by, au):
    values, event = trapezoid(2, closed_frames, 4)
    frames, path = np.arange(len(values)), np.zeros(len(values), np.int8)
    for phase, first, last in event.spans():
        path[first : last + 1] = 0 if (seen_by, phase) == ("edges", Phase.APEX) else phase
    seen = Evidence(np.where(path, 4.0, -4), path, values, values, None, None)
    unsure = Evidence(np.where(values == 1, -0.5, -4), path * 0, values, values, None, None)
    before = (seen, unsure) if seen_by == "AU43" else (unsure, seen)
    closed, blink = name_closures(
        *before, values[:, None] * [1, other_eye], frames / 25, [frames], 0
    )
    own, other = (closed, blink) if au == 43 else (blink, closed)
    assert (find_events(own.phases), find_events(other.phases)) == ([event], [])
    assert other.log_odds.max() < 0 < own.log_odds.max()


def test_a_blink_before_a_long_look_down_is_only_a_blink():
    values, event = trapezoid(2, 2, 3)
    frames, path = np.arange(len(values)), Phase.APEX * (values > 0).astype(np.int8)
    eyes = np.maximum(values, 0.7 * (frames > event.end - 2))[:, None] * [1, 1]
    closed, blink = (Evidence(4.0 * p - 4, p, values, values, None, None) for p in (path * 0, path))
    closed, blink = name_closures(closed, blink, eyes, frames / 25, [frames], 0)
    assert not closed.phases.any()
    assert np.array_equal(blink.phases, path)
