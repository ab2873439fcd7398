import numpy as np
import pytest
import torch

from aupt.features import LPQ, LPQTOP
from tests.features.reference import GOLDEN, TIE, golden, lpq_codes, noise, responses

both_backends = pytest.mark.parametrize("backend", ["conv3d", "fused"])


@both_backends
@pytest.mark.parametrize("kernel_size", [(3, 7, 7), (3, 3, 3), (7, 5, 3)])
def test_codes_of_a_face_follow_the_equations(kernel_size, backend):
    codes = LPQTOP(kernel_size, backend=backend).codes(golden("vol"))
    agreement = (codes == lpq_codes(golden("vol"), kernel_size)).double().mean((1, 2, 3))
    assert agreement.min() >= 0.9995


@both_backends
@pytest.mark.parametrize("kernel_size", [(3, 7, 7), (7, 5, 3)])
def test_every_flat_grey_is_a_tie_in_every_bit(kernel_size, backend):
    clips = torch.arange(256, dtype=torch.uint8).view(256, 1, 1, 1).expand(256, 1, 2, 2)
    assert (LPQTOP(kernel_size, backend=backend).codes(clips) == 255).all()


@both_backends
@pytest.mark.parametrize("kernel_size", [(3, 7, 7), (7, 5, 3)])
@pytest.mark.parametrize("image", ["face", "ties", "noise"])
def test_repeated_frames_are_exact_in_the_temporal_planes(image, kernel_size, backend):
    video = golden(image).expand(3, -1, -1)
    codes = LPQTOP(kernel_size, backend=backend).codes(video)[1:]
    assert torch.equal(codes, lpq_codes(video, kernel_size)[1:])
    assert len(codes.unique()) <= 4


def test_a_kernel_may_be_one_pixel_long():
    video = noise(2, 9, 11)
    for backend in "conv3d", "fused":
        codes = LPQTOP((1, 1, 9), backend=backend).codes(video)
        assert torch.equal(codes, lpq_codes(video, (1, 1, 9)))


def test_static_lpq_is_the_xy_plane():
    video = golden("vol")
    assert torch.equal(LPQ().codes(video), LPQTOP().codes(video)[:1])


def assert_matches_oulu(codes, exact, oulu, first_axis_is_column):
    """Oulu numbers the bits otherwise, has no border, and leaves ties to rounding."""
    bits = np.unpackbits(oulu[None], axis=0, bitorder="little")
    if first_axis_is_column:
        expected = np.stack([*bits[[0, 2, 4, 6, 1, 3, 5]], 1 - bits[7]])
    else:
        expected = bits[[2, 0, 4, 6, 3, 1, 5, 7]]
    margins = (np.array(codes.shape) - oulu.shape) // 2
    valid = np.s_[:, *(slice(m, m + n) for m, n in zip(margins, oulu.shape, strict=True))]
    ours = np.unpackbits(codes.numpy()[None], axis=0, bitorder="little")[valid]
    decided = abs(exact[valid]) >= TIE
    assert decided.any()
    assert (ours == expected)[decided].all()


@pytest.mark.parametrize(("size", "backend"), [(3, "conv3d"), (5, "conv3d"), (7, "fused")])
@pytest.mark.parametrize("image", ["face", "noise", "ties"])
def test_lpq_matches_oulu_where_there_is_no_tie(image, size, backend):
    video = golden(image)[None]
    codes = LPQ((size, size), backend=backend).codes(video)[0]
    exact = responses(video, (1, size, size))[0]
    assert_matches_oulu(codes, exact, GOLDEN[f"lpq_{image}_w{size}_d0"][None], True)


@both_backends
@pytest.mark.parametrize(("name", "kernel_size"), [("333", (3, 3, 3)), ("537", (7, 5, 3))])
def test_lpq_top_matches_oulu_where_there_is_no_tie(name, kernel_size, backend):
    codes = LPQTOP(kernel_size, backend=backend).codes(golden("vol"))
    exact = responses(golden("vol"), kernel_size)
    for plane, axes in enumerate(["yx", "xt", "yt"]):
        oulu = GOLDEN[f"topcodes_vol_w{name}_{axes}"]
        assert_matches_oulu(codes[plane], exact[plane], oulu, axes == "yx")


@both_backends
def test_autocast_changes_no_code(backend):
    lpq = LPQTOP(backend=backend)
    with torch.autocast("cpu", torch.bfloat16):
        codes = lpq.codes(golden("vol"))
    assert torch.equal(codes, lpq.codes(golden("vol")))


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_reduced_convolution_precision_changes_no_code(precision):
    lpq = LPQTOP(backend="conv3d")
    expected = lpq.codes(golden("vol"))
    with torch.backends.flags(fp32_precision=precision):
        assert torch.equal(lpq.codes(golden("vol")), expected)


@both_backends
def test_a_network_in_half_precision_keeps_its_codes(backend):
    expected = LPQTOP(backend=backend).codes(golden("vol"))
    assert torch.equal(LPQTOP(backend=backend).half().codes(golden("vol")), expected)
