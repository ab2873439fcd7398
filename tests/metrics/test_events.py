"""The measures of events, on cases worked on paper."""

import numpy as np
import pytest

from aupt.facs import Estimate, Event
from aupt.metrics import ClipPrediction, match_events
from aupt.metrics.measures import SubjectMetrics


def known(frames=100, unknown=()):
    return ~np.isin(np.arange(frames), unknown)


def measured(labels, events, judge_phases=True):
    """``labels`` has a character per frame of 0.1 s."""
    truth = np.array(["?.oaf".index(letter) - 1 for letter in labels], np.int8)
    estimate = Estimate(np.zeros(len(truth)), tuple(events), np.zeros(len(truth)))
    prediction = ClipPrediction(
        "a", np.arange(len(truth)) / 10, truth, truth * 0, estimate, judge_phases
    )
    return SubjectMetrics([prediction], ["a"]).measures(np.ones((1, 1))).iloc[0]


@pytest.mark.parametrize(
    ("guess", "pairs"), [((7, 9), 1), ((8, 9), 0), ((7, 10), 0), ((10, 12), 0)]
)
def test_a_match_needs_three_tenths_of_the_union(guess, pairs):
    matching = match_events([Event(0, 9)], [Event(*guess)], known())
    assert (len(matching.pairs), matching.missed, matching.false) == (pairs, 1 - pairs, 1 - pairs)


def test_matching_is_one_to_one_with_the_best_overlap_first():
    long, short, longer = Event(0, 9), Event(0, 3), Event(4, 9)
    split = match_events([long], [short, longer], known())
    assert (split.pairs, split.missed, split.false) == ([(long, longer)], 0, 1)
    merged = match_events([short, longer], [long], known())
    assert (merged.pairs, merged.missed, merged.false) == ([(longer, long)], 1, 0)


def test_unknown_frames_leave_the_union():
    labelled, predicted = [Event(0, 3)], [Event(0, 19)]
    assert not match_events(labelled, predicted, known()).pairs
    assert match_events(labelled, predicted, known(unknown=range(4, 14))).pairs


@pytest.mark.parametrize(("hidden", "false"), [(4, 1), (5, 1), (6, 0), (10, 0)])
def test_a_prediction_mostly_in_unknown_frames_is_not_false(hidden, false):
    assert match_events([], [Event(0, 9)], known(unknown=range(hidden))).false == false


def test_events_transitions_and_durations():
    #         0123456789012345678901234567890123456789
    labels = "..ooaaaff...ooaaff....oaf.....????......"
    found = measured(
        labels, [Event(1, 8, (4, 7)), Event(14, 18, (15, 15)), Event(36, 38, (37, 37))]
    )
    expected = {
        "events": 3,
        "event_precision": 2 / 3,
        "event_recall": 2 / 3,
        "event_f1": 2 / 3,
        "event_f1_always_on": 0,
        "onset_error_ms": (100 + 200) / 2,
        "false_events_per_min": 60 / 3.6,
        # The labels turn at 2, 4, 7, 9 and 12, 14, 16, 18; the guesses at 1, 4, 8, 9 and 14, 15,
        # 16, 19.
        "neutral_onset_early": 0.5,
        "neutral_onset_on_time": 0,
        "neutral_onset_late": 0.5,
        "onset_apex_on_time": 0.5,
        "onset_apex_late": 0.5,
        "apex_offset_on_time": 0.5,
        "apex_offset_late": 0.5,
        "offset_neutral_on_time": 0.5,
        "offset_neutral_late": 0.5,
        "onset_duration_error_frames": 1,
        "apex_duration_error_frames": 1,
        "offset_duration_error_frames": 1,
        "total_duration_error_frames": 1,
    }
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_always_on_scores_where_an_event_fills_much_of_the_clip():
    assert measured("..oaaf..", [])["event_f1_always_on"] == 1


@pytest.mark.parametrize("labels", ["ooaaff..", "?oaaff.."])
def test_a_start_that_was_not_seen_is_not_timed(labels):
    found = measured(labels, [Event(1, 5, (2, 3))])
    unseen = ["onset_error_ms", "neutral_onset_late", "total_duration_error_frames"]
    assert found[unseen].isna().all()
    assert (found["onset_apex_on_time"], found["offset_duration_error_frames"]) == (1, 0)


def test_a_clip_left_out_of_the_phases_still_counts_its_false_events():
    found = measured("...oaf", [Event(0, 2, (1, 1))], judge_phases=False)
    assert found[["f1_act", "f1_neutral"]].isna().all()
    assert (found["event_f1"], found["false_events_per_min"]) == pytest.approx((0, 100))
