from types import SimpleNamespace

import numpy as np
import pytest
import torch

from aupt.features.measures import POINTS
from aupt.pipeline.probe import Probe
from tests.scoring import rest_of

LOWER_LIP, CHIN = [POINTS.index(p) for p in (14, 87, 317)], POINTS.index(152)
BROW, LIP_CORNER = POINTS.index(105), POINTS.index(61)


def resting(shapes, signals=None):
    """The signals are those of AU2 and AU12, which lift a brow and a lip corner by 0.1."""
    probe, states = None, shapes.flatten(1)
    if signals is not None:
        displacement = torch.zeros(2, len(POINTS), 2)
        displacement[0, BROW, 1] = displacement[1, LIP_CORNER, 1] = -0.1
        probe = Probe(("AU2", "AU12"), None, None, displacement.flatten(1))
        states = torch.cat([states + signals @ probe.displacement, signals], 1)
    trajectory = SimpleNamespace(
        shapes=shapes,
        states=states.__getitem__,
        samples=SimpleNamespace(frames=np.arange(len(shapes))),
        obstacles=np.zeros((len(shapes), 5), np.int8),
    )
    return rest_of(trajectory, probe)


def test_a_talker_rests_with_a_closed_mouth_and_their_usual_brows():
    shapes = torch.zeros(100, len(POINTS), 2)
    shapes[30:, [*LOWER_LIP, CHIN], 1] = 0.1
    shapes[30:, BROW, 1] = -0.3
    rest = resting(shapes).shape
    assert not rest[[*LOWER_LIP, CHIN]].any()
    assert rest[BROW, 1] == pytest.approx(-0.3)


def test_a_face_that_was_never_seen_rests_at_zero():
    assert torch.equal(resting(torch.empty(0, len(POINTS), 2)).shape, torch.zeros(len(POINTS), 2))


def test_each_half_of_the_face_rests_in_frames_of_its_own():
    signals = torch.zeros(100, 2)
    signals[:70, 0] = signals[30:, 1] = 0.8  # No frame is neutral in both halves.
    rest = resting(torch.zeros(100, len(POINTS), 2), signals)
    assert not rest.shape.any()
    assert not rest.signals.any()
    assert not rest.held.any()


def test_a_smile_held_throughout_is_known_as_one_and_a_faces_build_is_not():
    rest = resting(torch.zeros(50, len(POINTS), 2), torch.tensor([[0.1, 0.8]]).repeat(50, 1))
    relaxed = torch.cat([rest.shape.flatten(), rest.signals]) - rest.held
    assert relaxed[-2:].tolist() == pytest.approx([0.1, 0])
    heights = relaxed[:-2].view(-1, 2)[[BROW, LIP_CORNER], 1]
    assert heights.tolist() == pytest.approx([-0.01, 0])
