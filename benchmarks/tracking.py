"""Inside the tracker: the mesh's engines, and what a GPU would leave to the host."""

import cProfile
import io
import tempfile
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aupt import Predictor
from aupt.face.blocks import BlazeBlock, Stack
from aupt.face.finder import FaceFinder, load_network
from aupt.face.fused import FusedStack
from aupt.face.mesh import CROP_SIZE, FaceMesh
from aupt.model.classifier import margins
from aupt.pipeline.clip_features import FeatureSubset
from aupt.video import open_video
from benchmarks.footage import remade
from benchmarks.predict import longest
from benchmarks.table import Row, check_agreement
from benchmarks.timing import race

BATCH = 16


class _Exportable(nn.Module):
    """A `BlazeBlock` without its addition in place, which ONNX would turn into a slow scatter."""

    def __init__(self, block: BlazeBlock) -> None:
        super().__init__()
        self.block = block

    def forward(self, x: Tensor) -> Tensor:
        block, halve = self.block, self.block.stride == 2
        y = block.pointwise(block.depthwise(F.pad(x, (0, 1, 0, 1)) if halve else x))
        shortcut = F.max_pool2d(x, 2) if halve else x
        if extra := block.pointwise.out_channels - block.pointwise.in_channels:
            shortcut = F.pad(shortcut, (0, 0, 0, 0, 0, extra))
        return block.activation(y + shortcut)


def rows(args: Namespace) -> Iterator[Row]:
    yield from _engines()
    work = "The host's share of `predict`, 720p"
    yield _host(longest(args.videos), work) if args.videos else Row(work, target="0.5x")


def _engines() -> Iterator[Row]:
    """The mesh's convolutions, each stack on the input that it gets in the network."""
    mesh, inputs = load_network(FaceMesh(), "mesh"), dict[Stack, Tensor]()
    stacks = [module for module in mesh.modules() if isinstance(module, Stack)]
    hooks = [s.register_forward_pre_hook(lambda own, x: inputs.update({own: x[0]})) for s in stacks]
    mesh(torch.rand(BATCH, CROP_SIZE, CROP_SIZE, 3).permute(0, 3, 1, 2))
    for hook in hooks:
        hook.remove()
    fused = [(FusedStack(stack), x) for stack, x in inputs.items()]
    sessions = [_onnx(stack, x.contiguous()) for stack, x in inputs.items()]
    gaps = ((run() - own(x)).abs().max() for run, (own, x) in zip(sessions, fused, strict=True))
    check_agreement("The mesh's feature maps", float(max(gaps)), 1e-3)
    runners: dict[str, Callable[[], object]] = {
        "aupt": lambda: [own(x) for own, x in fused],
        "torch": lambda: [own(x) for own, x in inputs.items()],
        "ONNX Runtime": lambda: [run() for run in sessions],
    }
    seconds = race(runners, 7)
    for peer in ("torch", "ONNX Runtime"):
        yield Row("The mesh's convolutions", seconds["aupt"], peer, seconds[peer], frames=BATCH)


def _onnx(stack: Stack, x: Tensor) -> Callable[[], Tensor]:
    import onnxruntime

    blocks = (_Exportable(block) if isinstance(block, BlazeBlock) else block for block in stack)
    file, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(nn.Sequential(*blocks), (x,), file, input_names=["x"], dynamo=False)  # type: ignore[arg-type]
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda: torch.from_numpy(session.run(None, {"x": x.numpy()})[0])


def _host(source: Path, work: str) -> Row:
    """All but the networks, the descriptor and the classifiers, against decoding alone."""
    on_device = {step.__code__ for step in (FaceFinder._run, FeatureSubset.bins, margins)}
    with tempfile.TemporaryDirectory() as scratch:
        video, predictor = remade(source, Path(scratch, "a.mp4"), 720, seconds=10), Predictor()
        frames = len(predictor(video).frames)
        with cProfile.Profile() as profile:
            predictor(video)
        decoding = race({"": open_video(video).timestamps})[""]
    entries = profile.getstats()
    host = sum(entry.inlinetime - entry.totaltime * (entry.code in on_device) for entry in entries)
    return Row(work, host, "decoding alone", decoding, "0.5x", frames)
