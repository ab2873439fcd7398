from importlib.util import find_spec

import pytest
import torch

from aupt.features import LPQTOP
from tests.features.reference import AWKWARD, golden, lpq_codes, noise

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    # Not "auto", under which broken Triton kernels would give way to conv3d and pass.
    pytest.mark.parametrize("backend", ["conv3d", *(["fused"] if find_spec("triton") else [])]),
]


@pytest.mark.parametrize(("kind", "options"), AWKWARD)
@pytest.mark.parametrize("shape", [(1, 3, 3), (2, 35, 17), (70, 5, 9), (1, 7, 531)])
def test_cuda_agrees_with_the_cpu(kind, options, shape, backend):
    module, video = kind(**options, backend=backend), noise(*shape)
    for method in module.codes, module.counts, module.forward:
        assert torch.equal(method(video.cuda()).cpu(), method(video))


def test_codes_of_a_face_follow_the_equations(backend):
    codes = LPQTOP(backend=backend).cuda().codes(golden("vol").cuda()).cpu()
    assert (codes == lpq_codes(golden("vol"), (3, 7, 7))).double().mean() >= 0.9995


def test_flat_frames_are_ties(backend):
    clips = torch.arange(256, dtype=torch.uint8).view(256, 1, 1, 1).expand(256, 1, 2, 2)
    assert (LPQTOP(backend=backend).codes(clips.cuda()) == 255).all()


def test_tf32_and_autocast_change_no_code(backend):
    lpq, video = LPQTOP(backend=backend).cuda(), golden("vol").cuda()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = lpq.codes(video)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=True), torch.autocast("cuda"):
        assert torch.equal(lpq.codes(video), expected)


def test_pooling_a_few_frames_and_bins(backend):
    lpq, video = LPQTOP(backend=backend), noise(40, 20, 20).cuda()
    frames, bins = torch.tensor([39, 2]), torch.tensor([70000, 3, 300])
    pooled = lpq.pool(lpq.counts(video), frames=frames, bins=bins)
    assert torch.equal(pooled, lpq(video)[frames][:, bins])
