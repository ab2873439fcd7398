import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

from aupt.face import face_box, frontalise, head_pose
from aupt.face.landmarks import CHIN, FOREHEAD, LIPS, NOSE_TIP, OUTER_EYE_CORNERS, template

TEMPLATE = template(torch.device("cpu"))


def posed(shape, yaw, pitch, roll):
    turn = Rotation.from_euler("xyz", (-pitch, -yaw, roll), degrees=True).as_matrix()
    return (90 * shape @ torch.tensor(turn).float().T + torch.tensor([300, 200, 0]))[None]


def test_template_is_symmetric_with_the_eye_corners_one_apart():
    mirrored = TEMPLATE * torch.tensor([-1, 1, 1])
    assert (TEMPLATE[:, None] - mirrored).norm(dim=2).amin(1).max() < 1e-6
    assert_close(TEMPLATE[OUTER_EYE_CORNERS, :], torch.tensor([[-0.5, 0, 0], [0.5, 0, 0]]))


@pytest.mark.parametrize("angles", [(0, 0, 0), (25, -10, 40), (-50, 30, -120)])
def test_pose_is_recovered_and_removed_while_the_expression_stays(angles):
    smiling = TEMPLATE.clone()
    smiling[LIPS, 0] *= 1.4
    landmarks = posed(smiling, *angles)
    assert head_pose(landmarks)[0].tolist() == pytest.approx(angles, abs=1e-3)
    assert_close(frontalise(landmarks)[0], smiling, atol=1e-5, rtol=0)


def test_the_angles_signs_are_as_documented():
    nose = posed(TEMPLATE, 0, 0, 0)[0, NOSE_TIP]
    assert posed(TEMPLATE, 20, 0, 0)[0, NOSE_TIP, 0] > nose[0]
    assert posed(TEMPLATE, 0, 20, 0)[0, NOSE_TIP, 1] < nose[1]
    leaning = posed(TEMPLATE, 0, 0, 20)[0]
    assert leaning[FOREHEAD, 0] > leaning[CHIN, 0]


def test_face_box():
    landmarks = torch.full((1, 478, 3), 50.0)
    landmarks[0, :2] = torch.tensor([[10, 20, -900], [70, 120, 900]])
    assert face_box(landmarks).tolist() == [[40, 70, 100]]


@pytest.mark.parametrize("function", [frontalise, head_pose, face_box])
@pytest.mark.parametrize("frames", [0, 2])
def test_untracked_rows_give_zeros(function, frames):
    result = function(torch.zeros(frames, 478, 3))
    assert len(result) == frames
    assert not result.any()
