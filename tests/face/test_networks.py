"""reference.npz holds a rendered avatar, and what Google's runtimes make of it.

The landmarks are mediapipe 0.10.14's, with the whole picture as the crop. The detector's eight
surest cells are ai-edge-litert's.
"""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from aupt.face.blocks import BlazeBlock, Squeeze, Stack, Stem
from aupt.face.detector import BlazeFace
from aupt.face.finder import FaceFinder, load_network
from aupt.face.fused import FusedStack, fuse
from aupt.face.mesh import FaceMesh

with np.load(Path(__file__).with_name("reference.npz")) as file:
    REFERENCE = {name: torch.from_numpy(values) for name, values in file.items()}
PICTURE = REFERENCE["picture"].permute(2, 0, 1)[None] / 255


@pytest.mark.parametrize("fused", [False, True])
def test_mesh_matches_mediapipe(fused):
    mesh = load_network(FaceMesh(), "mesh")
    if fused:
        fuse(mesh)
    landmarks, presence, _ = mesh(torch.cat([torch.zeros_like(PICTURE), PICTURE]))
    assert_close(landmarks[1], REFERENCE["landmarks"], atol=2e-3, rtol=0)
    assert presence[0] < 0.5 < presence[1]


def test_detector_matches_litert():
    scores, geometry = load_network(BlazeFace(), "detector")(PICTURE * 2 - 1)
    cells = REFERENCE["cells"]
    expected = REFERENCE["offsets"].view(8, 8, 2).clone()
    centres = torch.stack([cells % 48, cells // 48], dim=1) * 4 + 2
    expected[:, [0, *range(2, 8)]] += centres[:, None]
    assert_close(scores[0].topk(8).values, REFERENCE["logits"].sigmoid(), atol=1e-4, rtol=0)
    assert_close(geometry[0, cells], expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("make", "channels", "side"),
    [
        (lambda: [Stem(32), BlazeBlock(32, 48, stride=2)], 3, 48),
        (lambda: [BlazeBlock(16, 16, stride=2), BlazeBlock(16, 32)], 16, 6),
        (lambda: [BlazeBlock(48, 48), Squeeze(48, 16), BlazeBlock(16, 16)], 48, 5),
        (lambda: [BlazeBlock(16, 64)], 16, 2),
    ],
)
@torch.no_grad()
def test_fused_stack_matches_torch(make, channels, side):
    torch.manual_seed(0)
    stack = Stack(*make())
    for block in stack:
        block.activation.weight.normal_()
    x = torch.randn(3, channels, side, side)
    assert_close(FusedStack(stack)(x), stack(x), atol=1e-5, rtol=1e-5)


def test_fused_stack_refuses_what_it_would_read_out_of_bounds():
    with pytest.raises(ValueError, match="16"):
        FusedStack(Stack(BlazeBlock(16, 24)))
    stack = FusedStack(Stack(BlazeBlock(16, 16, stride=2)))
    for shape in [(1, 32, 8, 8), (1, 16, 4, 8), (1, 16, 2, 2)]:
        with pytest.raises(ValueError, match="square maps"):
            stack(torch.zeros(shape))


def test_networks_make_no_tensors_on_another_device():
    crops = torch.empty(2, 3, 192, 192, device="meta")
    assert FaceMesh().to("meta")(crops)[0].shape == (2, 478, 3)
    assert BlazeFace().to("meta")(crops)[1].shape == (2, 2304, 8, 2)


def test_torch_takes_over_if_the_kernel_does_not_compile(monkeypatch, demo):
    def broken(*arguments):
        raise AttributeError("an internal of Numba has gone")

    (expected,) = FaceFinder(0.5, torch.device("cpu")).find(demo[0])
    monkeypatch.setattr("aupt.face.fused._run", broken)
    with pytest.warns(UserWarning, match="tracking is slower"):
        (found,) = FaceFinder(0.5, torch.device("cpu")).find(demo[0])
    assert found.landmarks == pytest.approx(expected.landmarks, abs=1e-4)
