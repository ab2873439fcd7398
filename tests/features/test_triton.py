"""The Triton kernels without a GPU: interpreted, and compiled for an H100."""

import multiprocessing
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from packaging.version import Version

from aupt.features import LBPTOP, LPQTOP
from tests.features.reference import AWKWARD, golden, noise

triton = pytest.importorskip("triton")
cuda = pytest.importorskip("aupt.features.kernels.cuda")


@pytest.fixture(scope="module")
def interpret():
    """Calls a function in a process of its own, since Triton reads the switch on import."""
    if Version(triton.__version__) < Version("3.8") and Version(np.__version__) >= Version("2.4"):
        pytest.skip("this Triton's interpreter does not work with this NumPy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_INTERPRET", "1")
        process = multiprocessing.get_context("spawn").Pool(1)
    with process:
        yield lambda function, *args: process.apply(function, args)


@pytest.mark.parametrize(("kind", "options"), AWKWARD)
def test_interpreted_kernels_agree_with_conv3d(kind, options, interpret):
    module, video = kind(**options, backend="conv3d"), noise(2, 11, 13)
    assert torch.equal(interpret(cuda.codes, module.operator, video), module.codes(video))
    counts = interpret(cuda.counts, module.operator, video, module.blocks)
    assert torch.equal(counts, module.counts(video))


def test_interpreted_programs_share_a_clip(interpret):
    lpq, video = LPQTOP((3, 3, 3), blocks=(1, 1)), golden("vol")[:9, 10:20, 10:20]
    assert torch.equal(interpret(cuda.counts, lpq.operator, video, lpq.blocks), lpq.counts(video))


def test_interpreted_programs_share_a_block_of_ties(interpret):
    lpq, video = LPQTOP(blocks=(1, 1), backend="conv3d"), golden("ties")[None]
    assert torch.equal(interpret(cuda.counts, lpq.operator, video, lpq.blocks), lpq.counts(video))


@pytest.mark.parametrize("kind", [LPQTOP, LBPTOP])
def test_kernels_compile_for_sm_90_without_spills(kind, monkeypatch, tmp_path):
    from triton.backends.compiler import GPUTarget

    # The real launch, as far as it goes without a device.
    h100 = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        get_current_device=lambda: "h100",
        get_current_stream=lambda device: None,
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", h100)
    compiled, run = [], triton.JITFunction.run
    monkeypatch.setattr(
        triton.JITFunction,
        "run",
        lambda *args, **options: compiled.append(run(*args, **options | {"warmup": True})),
    )
    cuda.counts(kind().operator, noise(16, 200, 200), (10, 10))

    assert len(compiled) == 2
    for kernel in compiled:
        (tmp_path / "kernel.cubin").write_bytes(kernel.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", tmp_path / "kernel.cubin"]
        usage = subprocess.check_output(command, text=True)
        assert re.findall(r"(?:STACK|LOCAL):(\d+)", usage) == ["0", "0"]
