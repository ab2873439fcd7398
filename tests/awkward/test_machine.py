"""Too little memory, a GPU that cannot be used, nowhere to keep compiled code."""

import shutil
import subprocess
import sys
import warnings
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from aupt import DEMO_CLIP, load_features
from aupt.errors import Problems, UsageError
from aupt.face.batches import in_fitting_parts
from aupt.face.finder import FaceFinder
from aupt.face.mesh import FaceMesh
from aupt.features import Descriptor
from aupt.model.storage import STARTER, load_model
from aupt.pipeline.clip_features import ClipFeatures, FeatureSubset, open_spool
from aupt.pipeline.devices import _try_out, choose_device
from aupt.pipeline.extraction import write_feature_file
from aupt.pipeline.feature_space import FeatureSpace, make_descriptor
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.stream import Stream
from aupt.video import open_video
from tests.media import write_video
from tests.scoring import gather, rest_of


def hold_at_most(monkeypatch, module, method, rows):
    """As on a GPU that is nearly full. Gives the list of the batches that were too long."""
    original, refused = getattr(module, method), []

    def limited(self, batch, **options):
        if len(batch) > rows:
            refused.append(len(batch))
            raise torch.OutOfMemoryError
        return original(self, batch, **options)

    monkeypatch.setattr(module, method, limited)
    return refused


@pytest.fixture(scope="module")
def subset():
    model = load_model(STARTER).select("12")
    return FeatureSubset(
        FeatureSpace(model.features, model.fps, torch.device("cpu")), model.classifiers
    )


def matrix(features, trajectory):
    return torch.cat(list(features.blocks(trajectory, rest_of(trajectory))))


def test_the_mesh_takes_smaller_batches(monkeypatch):
    finder, image = FaceFinder(0.5, torch.device("cpu")), next(iter(open_video(DEMO_CLIP))).image
    crops = finder.find(image)[0].roi + np.linspace(0, 0.01, 5)[:, None]
    whole = finder.fit([image] * 5, crops)
    refused = hold_at_most(monkeypatch, FaceMesh, "forward", 2)
    for face, expected in zip(finder.fit([image] * 5, crops), whole, strict=True):
        assert np.allclose(face.landmarks, expected.landmarks, atol=1e-5)
    assert refused


def test_predicting_takes_smaller_batches(demo_track, subset, monkeypatch):
    stretches = [(demo_track[: 2 * subset.context + 30],)]
    with open_spool() as spool:
        whole = matrix(*gather(stretches, subset, spool))
        refused = hold_at_most(monkeypatch, Descriptor, "counts", 2 * subset.context + 10)
        assert torch.equal(matrix(*gather(stretches, subset, spool)), whole)
    assert refused


def test_extracting_takes_smaller_batches(demo_track, tmp_path, monkeypatch):
    settings = FeatureSettings(blocks=(2, 2))
    job = [(demo_track[:20],)], make_descriptor(settings), settings
    write_feature_file(tmp_path / "whole.h5", *job)
    refused = hold_at_most(monkeypatch, Descriptor, "counts", 7)
    write_feature_file(tmp_path / "parts.h5", *job)
    assert refused
    assert np.array_equal(
        load_features(tmp_path / "parts.h5"), load_features(tmp_path / "whole.h5")
    )


def test_clips_and_faces_share_one_spool(demo_track, subset):
    a, b, c = demo_track[:20], demo_track[100:120], demo_track[150:160]
    with open_spool() as spool:
        stretches = [(a[:10], b[:10]), (a[10:], b[10:])]
        stream = Stream(stretches, subset.space.settings, 25, subset.context, 1)
        pair = [ClipFeatures(subset, spool) for _ in range(2)]
        for chunk in stream:
            pair[chunk.face].add(chunk)
        shared = [*zip(pair, stream.trajectories, strict=True), gather([(c,)], subset, spool)]
        for track, own in zip((a, b, c), shared, strict=True):
            with open_spool() as other:
                alone = matrix(*gather([(track,)], subset, other))
            assert torch.allclose(matrix(*own), alone, atol=1e-5)


def test_a_model_outlives_its_file(tmp_path):
    path = Path(shutil.copy(STARTER, tmp_path))
    model = load_model(path)
    with path.open("r+b") as file:
        file.write(bytes(STARTER.stat().st_size))
    assert torch.equal(model.mean_shape, load_model(STARTER).mean_shape)


@pytest.fixture
def gpu_faults(monkeypatch):
    """Pretends that there is one GPU, which raises whatever the list holds when it is used."""
    faults, ones = [], torch.ones

    def ones_or_fault(*size, device=None, **options):
        if faults and str(device).startswith("cuda"):
            raise faults[0]
        return ones(*size, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones_or_fault)
    _try_out.cache_clear()
    yield faults
    _try_out.cache_clear()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate"), "its memory is full"),
        (RuntimeError("CUDA error: out of memory\nFor debugging..."), "its memory is full"),
        (RuntimeError("CUDA error: no kernel image is available for execution"), "too old"),
        (RuntimeError("CUDA error: device is busy\nFor debugging..."), r"device is busy\. "),
    ],
)
def test_an_unusable_gpu_is_avoided_or_refused_with_its_cause(gpu_faults, fault, cause):
    gpu_faults.append(fault)
    with pytest.warns(UserWarning, match=f"{cause}.*on the CPU"):
        assert choose_device("auto") == torch.device("cpu")
    with pytest.raises(UsageError, match=f"'cuda:0' cannot be used: .*{cause}"):
        choose_device("cuda:0")
    gpu_faults.clear()
    assert choose_device("auto") == torch.device("cuda")


@pytest.mark.filterwarnings("default")
def test_a_command_gives_the_same_result_beside_a_full_gpu(aupt_cli, gpu_faults, tmp_path):
    gpu_faults.append(torch.OutOfMemoryError("CUDA out of memory."))
    clip = write_video(tmp_path / "a.mp4", [f.image for f in islice(open_video(DEMO_CLIP), 8)])
    assert aupt_cli("predict", clip, "-o", tmp_path / "cpu", "--device", "cpu").status == 0
    run = aupt_cli("predict", clip, "-o", tmp_path / "auto")
    assert run.status == 0
    assert [line for line in run.err.splitlines() if "GPU" in line] == [
        "warning: GPU 'cuda' cannot be used: its memory is full. Running on the CPU instead."
    ]
    auto, cpu = (tmp_path / folder / "a.frames.csv" for folder in ("auto", "cpu"))
    assert auto.read_text() == cpu.read_text()


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_plain_line(aupt_cli, monkeypatch):
    def command(*_, **__):
        warnings.warn("Something is\n  amiss.", stacklevel=1)
        sys.exit(0)

    monkeypatch.setattr("aupt.cli.app", command)
    assert aupt_cli().err == "warning: Something is amiss.\n"


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_a_command_that_loads_triton_ends_in_silence():
    program = "from aupt.cli.importing import importing\nwith importing(): import triton"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


def no_room_on_the_gpu():
    def work(rows):
        raise torch.OutOfMemoryError

    in_fitting_parts(work, 5)


def no_room_for_cublas():
    raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


def no_room_for_compiled_code():
    # Numba finds no folder for a function without a file, just as when none can be written.
    numba.njit(cache=True)(eval("lambda: 0"))


def wrong_usage_amid_the_files():
    with Problems().at("clip.mp4"):
        raise UsageError("no such fold")


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        (no_room_on_the_gpu, 1, "the GPU is out of memory"),
        (no_room_for_cublas, 1, "the GPU is out of memory"),
        (lambda: torch.empty(1 << 60, dtype=torch.uint8), 1, "out of memory"),
        (lambda: np.empty(1 << 60, np.uint8), 1, "out of memory"),
        (no_room_for_compiled_code, 1, "NUMBA_CACHE_DIR"),
        (wrong_usage_amid_the_files, 2, "no such fold"),
    ],
)
def test_a_fault_is_one_line(aupt_cli, monkeypatch, fault, status, words):
    monkeypatch.setattr("aupt.cli.app", lambda *_, **__: fault())
    run = aupt_cli("predict", "clip.mp4")
    (line,) = run.err.splitlines()
    assert run.status == status
    assert words in line
