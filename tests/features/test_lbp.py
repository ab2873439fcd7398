import numpy as np
import pytest
import torch

from aupt.features import LBP, LBPTOP
from tests.features.reference import GOLDEN, golden, noise


@pytest.mark.parametrize("backend", ["conv3d", "fused"])
@pytest.mark.parametrize("volume", ["vol", "volnoise"])
@pytest.mark.parametrize(("radius", "rt", "n_codes"), [(1, 1, 256), (1, 1, 59), (3, 2, 59)])
def test_lbp_top_equals_oulu(volume, radius, rt, n_codes, backend):
    size = 2 * radius + 1
    lbp = LBPTOP((2 * rt + 1, size, size), backend=backend, uniform=n_codes == 59)
    inner = lbp.codes(golden(volume))[:, rt:-rt, radius:-radius, radius:-radius].flatten(1)
    shares = [np.bincount(plane, minlength=n_codes) / len(plane) for plane in inner.numpy()]
    expected = GOLDEN[f"lbptop_{volume}_r{radius}{radius}{rt}_i0_b{n_codes}"]
    np.testing.assert_allclose(shares, expected, rtol=0, atol=1e-12)


def test_bits_run_anticlockwise_from_the_right():
    image = torch.tensor([[[0, 9, 0], [0, 5, 5], [0, 0, 0]]], dtype=torch.uint8)
    assert LBP((3, 3), uniform=False).codes(image)[0, 0, 1, 1] == 0b101


def test_static_lbp_is_the_xy_plane():
    video = noise(4, 13, 10)
    assert torch.equal(LBP().codes(video), LBPTOP().codes(video)[:1])
