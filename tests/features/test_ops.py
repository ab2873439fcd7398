"""The custom operators: compiling, exporting and tracing, and what happens when Triton fails."""

import io
import subprocess
import sys
from unittest.mock import Mock

import pytest
import torch
from torch import nn
from torch.export import Dim

from aupt.errors import UsageError
from aupt.features import LBP, LBPTOP, LPQ, LPQTOP, ops
from aupt.features.convolution import filter_bank
from tests.features.reference import noise

EXAMPLE = torch.zeros(2, 6, 12, 14, dtype=torch.uint8)
OTHERS = [noise(2, 6, 12, 14), noise(3, 13, 12, 14), noise(1, 1, 12, 14)]

pytestmark = pytest.mark.filterwarnings(
    "error:.*cause the trace to be incorrect", "ignore:`torch.jit.* is deprecated"
)


class Network(nn.Module):
    """Uses a descriptor's three steps, as a user's network may."""

    def __init__(self):
        super().__init__()
        self.lpq = LPQTOP(blocks=(2, 2))
        self.register_buffer("bins", torch.tensor([255, 3, -1]))

    def forward(self, video):
        last = self.lpq.pool(self.lpq.counts(video), 5, frames=slice(-1, None), bins=self.bins)
        return last * self.lpq.codes(video).amin((1, 2, 3, 4))[:, None, None].add(1.0)


def compiled(module):
    torch.compiler.reset()
    program = torch.compile(module, backend="aot_eager", fullgraph=True)
    program(EXAMPLE)
    return program


def exported(module):
    sizes = ({0: Dim("clips"), 1: Dim("frames")},)
    torch.export.save(
        torch.export.export(module, (EXAMPLE,), dynamic_shapes=sizes), file := io.BytesIO()
    )
    file.seek(0)
    return torch.export.load(file).module()


def traced(module):
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this torch no longer has torch.jit.trace")
    return torch.jit.trace(module, EXAMPLE)


@pytest.mark.parametrize("record", [compiled, exported, traced])
@pytest.mark.parametrize(
    "module",
    [LPQTOP(), LPQ(), LBPTOP(uniform=False), LBP(), LPQTOP(backend="conv3d"), Network()],
    ids=["LPQTOP", "LPQ", "LBPTOP", "LBP", "conv3d", "network"],
)
def test_a_recorded_module_gives_the_eager_result_on_new_clips(module, record):
    expected = [module(video) for video in OTHERS]
    filter_bank.cache_clear()  # The filters must also be right when a graph is the first to ask.
    program = record(module)
    for video, features in zip(OTHERS, expected, strict=True):
        assert torch.equal(program(video), features)


@pytest.mark.parametrize(
    ("video", "kind", "kernel_size", "n_planes", "backend"),
    [
        (noise(4, 9, 11), "lpq", (3, 7, 7), 3, "fused"),
        (noise(11, 9, 4, 2).permute(3, 2, 1, 0), "uniform_lbp", (3, 3, 3), 3, "conv3d"),
        (noise(1, 200, 400), "lbp", (1, 3, 3), 1, "fused"),  # Its counts are int32.
    ],
)
def test_opcheck(video, kind, kernel_size, n_planes, backend):
    torch.library.opcheck(ops.codes, (video, kind, kernel_size, n_planes, backend))
    arguments = (video, kind, kernel_size, n_planes, (2, 1), backend)
    torch.library.opcheck(ops.counts, arguments)
    counts = ops.counts(*arguments)
    for chosen in (None, None), (torch.tensor([0, -1]), torch.tensor([70, 2, 3])):
        torch.library.opcheck(ops.pool, (counts, counts.shape[-3:], 5, kernel_size[0], *chosen))


@pytest.fixture
def triton_kernels(monkeypatch):
    """A mock of the CUDA kernels, to which CPU tensors are sent."""
    monkeypatch.setitem(sys.modules, "aupt.features.kernels.cuda", kernels := Mock())
    monkeypatch.setitem(ops._FUSED, "cpu", ops._FUSED["cuda"])
    monkeypatch.setattr(ops, "_triton_failure", None)
    ops._warn_once.cache_clear()
    return kernels


@pytest.mark.parametrize(
    "error",
    [
        subprocess.CalledProcessError(1, ["gcc", "main.c"]),  # As without Python.h.
        RuntimeError("Failed to find C compiler"),
        AssertionError("libcuda.so cannot found!"),
    ],
)
def test_where_triton_cannot_build_conv3d_runs_with_one_warning(error, triton_kernels):
    triton_kernels.counts.side_effect = error
    video, definition = noise(4, 12, 14), LPQTOP(backend="conv3d")
    with pytest.warns(UserWarning, match=f"{type(error).__name__}.*Python.h.*conv3d") as caught:
        results = LPQTOP()(video), LPQTOP().codes(video)
    assert torch.equal(results[0], definition(video))
    assert torch.equal(results[1], definition.codes(video))
    assert len(caught) == len(triton_kernels.method_calls) == 1


@pytest.mark.usefixtures("triton_kernels")
def test_the_fused_backend_names_the_cause_instead_of_falling_back():
    sys.modules["aupt.features.kernels.cuda"] = None  # Importing it fails, as without Triton.
    with pytest.raises(UsageError, match=r"Triton cannot run here \(ModuleNotFoundError"):
        LPQTOP(backend="fused")(noise(4, 12, 14))


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("Triton Error [CUDA]: out of memory")]
)
def test_a_full_gpu_is_reported_and_triton_stays_in_use(error, triton_kernels):
    video = noise(4, 12, 14)
    triton_kernels.codes.side_effect = [error, video[None]]
    with pytest.raises(type(error)):
        LPQ().codes(video)
    assert torch.equal(LPQ().codes(video), video[None])
