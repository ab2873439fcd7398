"""Writes aupt's face weights from the TFLite files in MediaPipe's wheel, and the template shape.

    pip install tflite ai-edge-litert
    pip download --no-deps mediapipe==0.10.21
    python -m tools.convert_face_networks WHEEL VIDEOS

The template is the mesh's mean output on VIDEOS, a folder of avatars from `tools.render`.
"""

import argparse
import hashlib
import zipfile
from pathlib import Path

import numpy as np
import tflite
import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray
from safetensors.torch import save_file
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from aupt.face.blocks import WEIGHTS
from aupt.face.detector import BlazeFace
from aupt.face.finder import FaceFinder
from aupt.face.landmarks import CHIN, FOREHEAD, OUTER_EYE_CORNERS
from aupt.face.mesh import FaceMesh
from aupt.face.procrustes import generalised_procrustes
from aupt.video import find_videos, open_video

DETECTOR = "face_detection/face_detection_full_range_sparse.tflite"
MESH = "face_landmark/face_landmark_with_attention.tflite"
SHA256 = {
    DETECTOR: "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    MESH: "e06a804e0144f9929eda782122916b35d60c697c3c9344013ca2bbe76a6ce2b4",
}
# How each operator's weights are ordered for torch.
AXES = {"CONV_2D": (0, 3, 1, 2), "DEPTHWISE_CONV_2D": (3, 0, 1, 2), "PRELU": (2, 0, 1)}


def read_checked(wheel: Path, name: str) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        content = archive.read(f"mediapipe/modules/{name}")
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise SystemExit(f"{name} in {wheel} is not the file of mediapipe 0.10.21")
    return content


def parameters(content: bytes, outputs: list[int]) -> list[Tensor]:
    """A TFLite graph's weights, by the first of `outputs` that needs them, then as they run."""
    model = tflite.Model.GetRootAs(content)
    graph = model.Subgraphs(0)
    operators = [graph.Operators(i) for i in range(graph.OperatorsLength())]
    codes = (model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode() for operator in operators)
    kinds = [tflite.opcode2name(code) for code in codes]
    maker = {operator.Outputs(0): i for i, operator in enumerate(operators)}

    order: list[int] = []
    for output in outputs:
        needed, pending = set(), [graph.Outputs(output)]
        while pending:
            if (i := maker.get(pending.pop())) is not None and i not in needed:
                needed.add(i)
                pending.extend(operators[i].InputsAsNumpy())
        order += sorted(needed.difference(order))

    def stored(index: int) -> NDArray[np.float16]:
        tensor = graph.Tensors(operators[maker[index]].Inputs(0))
        values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(np.float16)
        return values.reshape(tensor.ShapeAsNumpy())

    # The runtime unpacks sparse weights, but cannot load the mesh, which has custom operators.
    read = after_one_run(content).get_tensor if "DENSIFY" in kinds else stored
    found = []
    for i in order:
        if kinds[i] in AXES:
            weight, *bias = (torch.tensor(read(j)) for j in operators[i].InputsAsNumpy()[1:])
            found += [weight.permute(AXES[kinds[i]]), *bias]
    return found


def after_one_run(content: bytes) -> Interpreter:
    runtime = Interpreter(
        model_content=content,
        experimental_preserve_all_tensors=True,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
    )
    runtime.allocate_tensors()
    runtime.invoke()
    return runtime


def convert(network: nn.Module, values: list[Tensor], name: str) -> None:
    """Saves `values` under the names of the network's parameters, which come in their order."""
    state = {}
    for (key, empty), value in zip(network.state_dict().items(), values, strict=True):
        if empty.ndim == 2:  # a convolution as large as its input becomes a `Readout`
            value = value.movedim(1, -1)
        # The sources are float16 too, so nothing is lost.
        state[key] = value.reshape(empty.shape).half().contiguous()
    save_file(state, WEIGHTS / f"{name}.safetensors")


def template(videos: Path) -> Tensor:
    """The mean shape of the face in the videos' first frames, frontal and symmetric."""
    finder = FaceFinder(min_confidence=0.5, device=torch.device("cpu"))
    images = (next(iter(open_video(video))).image for video in find_videos(videos))
    shapes = torch.tensor(np.array([f.landmarks for image in images for f in finder.find(image)]))
    shape = generalised_procrustes(shapes)

    # Frontal means level eyes, and the top of the forehead right above the chin.
    left, right, top, chin = shape[[*OUTER_EYE_CORNERS, FOREHEAD, CHIN]]
    frontal, _ = Rotation.align_vectors(np.eye(3)[:2], np.stack([right - left, chin - top]))
    shape = shape @ torch.tensor(frontal.as_matrix()).mT
    flip = torch.tensor([-1, 1, 1])
    _, twin = linear_sum_assignment(torch.cdist(shape, shape * flip).square())
    assert (twin[twin] == np.arange(len(twin))).all(), "each point must have one mirror image"
    shape = (shape + shape[twin] * flip) / 2
    left, right = shape[list(OUTER_EYE_CORNERS)]
    return ((shape - (left + right) / 2) / (right - left).norm()).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("videos", type=Path)
    args = parser.parse_args()
    # The outputs in the modules' order: logits, geometry; mesh, lips, each eye and iris, presence.
    convert(BlazeFace(), parameters(read_checked(args.wheel, DETECTOR), [1, 0]), "detector")
    convert(FaceMesh(), parameters(read_checked(args.wheel, MESH), [0, 1, 2, 4, 3, 5, 6]), "mesh")
    save_file({"template": template(args.videos)}, WEIGHTS / "template.safetensors")


if __name__ == "__main__":
    main()
