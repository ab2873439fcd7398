from types import SimpleNamespace

import pytest
import torch

from aupt.features.measures import POINTS
from aupt.pipeline.resting_face import find_resting_faces

LOWER_LIP, CHIN, BROW = (
    [POINTS.index(p) for p in (14, 87, 317)],
    POINTS.index(152),
    POINTS.index(105),
)


def resting(shapes):
    (baseline,) = find_resting_faces(
        [SimpleNamespace(neutral=None)], [SimpleNamespace(shapes=shapes)], None
    )
    return baseline.shape


def test_a_talker_rests_with_a_closed_mouth_and_their_usual_brows():
    shapes = torch.zeros(100, len(POINTS), 2)
    shapes[30:, [*LOWER_LIP, CHIN], 1] = 0.1
    shapes[30:, BROW, 1] = -0.3
    rest = resting(shapes)
    assert not rest[[*LOWER_LIP, CHIN]].any()
    assert rest[BROW, 1] == pytest.approx(-0.3)


def test_a_face_that_was_never_seen_rests_at_zero():
    assert torch.equal(resting(torch.empty(0, len(POINTS), 2)), torch.zeros(len(POINTS), 2))
