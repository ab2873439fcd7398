import numpy as np
import pytest

from aupt.facs import (
    Coding,
    Event,
    Level,
    Phase,
    Segment,
    find_events,
    parse_au,
    parse_level,
    sort_aus,
    to_scale,
)


@pytest.mark.parametrize("text", [12, "12", "AU12", " au 12 ", "AU012", "AU_12", "12.0"])
def test_spellings_of_one_au(text):
    assert parse_au(text) == "AU12"


@pytest.mark.parametrize("text", ["", "smile", "AU0", "AU123", "1+2", "12.5", "12C"])
def test_what_is_no_au(text):
    with pytest.raises(ValueError, match="not an Action Unit"):
        parse_au(text)


def test_aus_sort_by_number():
    assert sort_aus(["AU46R", "AU12", "AU2", "AU46L", "AU2"]) == ("AU2", "AU12", "AU46L", "AU46R")


def test_levels_fold_to_three_but_three_do_not_unfold():
    texts = ["", "a", "2", "C", "4.0", "E", "Low", "medium", "HIGH"]
    levels = np.array([parse_level(text) for text in texts], np.int8)
    assert to_scale(levels, 3).tolist() == [-1, 0, 0, 1, 2, 2, 0, 1, 2]
    assert to_scale(levels, 5).tolist() == [-1, 0, 1, 2, 3, 4, -1, -1, -1]
    with pytest.raises(ValueError, match="not a level"):
        parse_level("6")


@pytest.mark.parametrize("seed", range(20))
def test_events_to_frames_and_back(seed):
    rng = np.random.default_rng(seed)
    events, start = [], 0
    for _ in range(8):
        gap, onset, apex, offset = rng.integers(0, 3, 4).tolist()
        first = start + gap + onset + (gap == 0)
        events.append(Event(start + gap, first + apex + offset, (first, first + apex)))
        start = events[-1].end + 1
    segments = tuple(Segment("AU1", *span) for event in events for span in event.spans())
    assert find_events(Coding(start, segments).phases("AU1")) == events


def test_unknown_prevails_and_uncoded_aus_are_unknown():
    segments = (Segment("AU1", Phase.UNKNOWN, 2, 3), Segment("AU1", Phase.APEX, 1, 2, Level.C))
    coding = Coding(5, segments).only(["AU1", "AU2"])
    assert coding.phases("AU1").tolist() == [0, 2, -1, -1, 0]
    assert coding.levels("AU1").tolist() == [0, 3, 0, 0, 0]
    assert coding.phases("AU2").tolist() == [0] * 5
    assert coding.phases("AU4").tolist() == [-1] * 5
    assert coding.within(1, 3).phases("AU2").tolist() == [-1, 0, 0, 0, -1]


def test_a_combination_is_active_where_all_its_aus_are():
    inner = [Segment("AU1", Phase.ONSET, 0, 1), Segment("AU1", Phase.APEX, 2, 5, Level.D)]
    outer = [Segment("AU2", Phase.APEX, 1, 3, Level.B), Segment("AU2", Phase.OFFSET, 4, 4)]
    coding = Coding(6, (*inner, *outer))
    assert coding.phases("AU1+2").tolist() == [0, 1, 2, 2, 3, 0]
    assert coding.levels("AU1+2").tolist() == [0, 0, 2, 2, 0, 0]


def test_an_unknown_side_is_no_negative_example_of_the_plain_au():
    segments = (Segment("AU12L", Phase.APEX, 0, 0), Segment("AU12L", Phase.UNKNOWN, 1, 1))
    assert Coding(3, segments).phases("AU12").tolist() == [2, -1, 0]
    assert Coding(3, segments, frozenset({"AU12", "AU12L"})).phases("AU12").tolist() == [2, 0, 0]
