import pickle

import pytest
import torch

from aupt.errors import UsageError
from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, windows
from aupt.features.convolution import FilterBank
from tests.features.reference import AWKWARD, histograms, noise


@pytest.mark.parametrize(
    ("kind", "planes", "n_features"),
    [
        (LPQTOP, ("XY", "XT", "YT"), 76800),
        (LPQ, ("XY",), 25600),
        (LBPTOP, ("XY", "XT", "YT"), 17700),
        (LBP, ("XY",), 5900),
    ],
)
def test_defaults(kind, planes, n_features):
    module, video = kind(), noise(2, 200, 200)
    assert (module.planes, module.blocks, module.n_features) == (planes, (10, 10), n_features)
    assert module.codes(video).shape == (len(planes), 2, 200, 200)
    assert module.counts(video).dtype == torch.int16
    features = module(video)
    assert (features.shape, features.dtype) == ((2, n_features), torch.float32)
    sums = features.view(-1, module.n_codes).sum(1)
    torch.testing.assert_close(sums, torch.ones_like(sums))


@pytest.mark.parametrize(("kind", "options"), AWKWARD)
@pytest.mark.parametrize("shape", [(1, 3, 3), (2, 35, 17), (70, 5, 9), (1, 7, 531)])
def test_backends_agree_and_count_their_codes(kind, options, shape):
    video = noise(*shape)
    definition, fused = (kind(**options, backend=backend) for backend in ("conv3d", "fused"))
    codes = definition.codes(video)
    assert torch.equal(fused.codes(video), codes)
    expected = histograms(codes, fused.blocks, fused.n_codes).short()
    assert torch.equal(definition.counts(video), expected)
    assert torch.equal(fused.counts(video), expected)


@pytest.mark.parametrize("blocks", [(1, 1), (2, 300), (67, 2), (5, 7), (67, 300)])
def test_any_grid(blocks):
    lbp, video = LBP(blocks=blocks), noise(2, 67, 300)
    assert torch.equal(lbp.counts(video), histograms(lbp.codes(video), blocks, 59).short())


@pytest.mark.parametrize("backend", ["conv3d", "fused"])
def test_a_large_block_does_not_overflow(backend):
    lpq, video = LPQ(blocks=(1, 1), backend=backend), torch.zeros(1, 128, 256, dtype=torch.uint8)
    assert lpq.counts(video)[0, 0, 0, 255] == 2**15
    assert lpq(video)[0, 255] == 1


def test_leading_dimensions_are_separate_clips():
    lpq, clips = LPQTOP(blocks=(2, 2)), noise(2, 3, 4, 9, 8)
    for method in lpq.codes, lpq.counts, lpq.forward:
        assert torch.equal(method(clips)[1, 2], method(clips[1, 2]))
        assert method(clips[:0]).shape == (0, *method(clips).shape[1:])


def test_a_clip_without_frames():
    lpq, video = LPQTOP(), noise(0, 20, 20)
    assert lpq.codes(video).shape == (3, 0, 20, 20)
    assert lpq(video).shape == (0, 76800)
    assert lpq.pool(lpq.counts(video), bins=torch.tensor([5, 70000])).shape == (0, 2)


def test_strided_input():
    lpq, video = LPQTOP(), noise(24, 30, 6).permute(2, 0, 1)[::2]
    assert torch.equal(lpq(video), lpq(video.contiguous()))


def test_a_used_module_can_be_pickled():
    lpq, video = LPQTOP(), noise(3, 10, 10)
    expected = lpq(video)
    assert torch.equal(pickle.loads(pickle.dumps(lpq))(video), expected)


def test_conv3d_keeps_every_tensor_on_the_videos_device():
    counts = FilterBank(LPQTOP().operator).counts(noise(3, 20, 20).to("meta"), (10, 10))
    features = windows.pool(counts, 11, 3, None, None)
    assert (features.device.type, features.shape) == ("meta", (3, 76800))


@pytest.mark.parametrize(
    "options",
    [
        {"kernel_size": (3, 6, 7)},
        {"kernel_size": (7, 7)},
        {"kernel_size": 7},
        {"kernel_size": (-3, 7, 7)},
        {"blocks": (0, 10)},
        {"blocks": (2.5, 10)},
        {"window": 2},
        {"window": "auto"},
        {"backend": "triton"},
    ],
)
def test_a_wrong_setting_is_named(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        LPQTOP(**options)


@pytest.mark.parametrize(
    ("video", "error", "message"),
    [
        (torch.zeros(3, 20, 20), TypeError, "uint8"),
        (noise(3, 20, 20).numpy(), TypeError, "ndarray"),
        (noise(20, 20), ValueError, "T, H, W"),
        (noise(3, 20, 9), ValueError, "too small"),
    ],
)
def test_a_wrong_video_is_refused(video, error, message):
    with pytest.raises(error, match=message):
        LPQTOP()(video)
