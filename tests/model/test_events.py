import numpy as np
import pytest

from aupt.errors import UsageError
from aupt.facs import Estimate, Event, find_events
from aupt.model.events import EventRules, observed_stretches, postprocess_events


def settled(text, **rules):
    """A phase's number per frame, or ? where none was observed, at 10 frames a second."""
    phases = np.array([int(character) for character in text.replace("?", "0")], np.int8)
    time_s = np.arange(len(text)) / 10
    stretches = observed_stretches(time_s, np.array(list(text)) != "?")
    return postprocess_events(
        phases, time_s, stretches, lambda e: (e.start,) * 2, EventRules(**rules)
    )


def test_an_event_goes_on_through_a_short_gap_and_is_cut_by_a_long_one():
    assert settled("012??230") == (Event(1, 6, (2, 5)),)
    assert settled("0123?1230") == (Event(1, 7, (2, 6)),)
    assert settled("012???230") == (Event(1, 2, (2, 2)), Event(6, 7, (6, 6)))


def test_a_renewed_onset_starts_another_event():
    assert settled("123123") == (Event(0, 2, (1, 1)), Event(3, 5, (4, 4)))


def test_events_are_merged_before_the_short_ones_are_dropped():
    assert len(settled("1230023000123", min_duration_s=0.3)) == 2
    assert settled("1230023000123", merge_gap_s=0.2, min_duration_s=0.4) == (Event(0, 6, (1, 5)),)
    assert len(settled("123???123", merge_gap_s=1)) == 2


@pytest.mark.parametrize("seed", range(10))
def test_events_can_be_read_back_from_their_phases(seed):
    events = settled("".join(map(str, np.random.default_rng(seed).integers(0, 4, 300))))
    ones = np.ones(300)
    assert tuple(find_events(Estimate(ones, events, ones).phases)) == events


@pytest.mark.parametrize(
    "rules",
    [{"threshold": 0}, {"threshold": np.nan}, {"min_duration_s": -1}, {"merge_gap_s": np.inf}],
)
def test_impossible_rules_are_refused(rules):
    with pytest.raises(UsageError):
        EventRules(**rules)
