import numpy as np
import pytest

from aupt.facs import Event
from aupt.model.apex import peak_of, plateau_of


def trapezoid(rise, top, fall, margin=10):
    """From 0 to 1 and back, and its event."""
    first, last = margin + rise, margin + rise + top - 1
    corners = [margin - 1, first, last, last + fall + 1]
    values = np.interp(np.arange(last + fall + margin + 1), corners, [0, 1, 1, 0])
    return values, Event(margin, last + fall, (first, last))


def test_the_peak_is_the_strongest_observed_frame_of_the_event():
    assert peak_of(np.array([9, 1, np.nan, 3, 2, 9]), Event(1, 4)) == (3, 3)


@pytest.mark.parametrize("lengths", [(6, 20, 9), (0, 12, 5), (4, 30, 0), (0, 1, 0)])
def test_a_plateau_is_found_to_the_frame(lengths):
    values, event = trapezoid(*lengths)
    assert plateau_of(values, Event(event.start, event.end)) == event.apex


def test_a_plateau_spans_a_frame_that_was_not_observed():
    values, event = trapezoid(6, 20, 9)
    values[25] = np.nan
    assert plateau_of(values, event) == event.apex
