"""Writes aupt's face weights from the TFLite files in MediaPipe's wheel.

pip install tflite ai-edge-litert
pip download --no-deps mediapipe==0.10.21
python -m tools.convert_face_networks mediapipe-0.10.21-*.whl
"""

import argparse
import hashlib
import zipfile
from pathlib import Path

import numpy as np
import tflite
import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from safetensors.torch import save_file
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from aupt.face import points
from aupt.face.blocks import WEIGHTS
from aupt.face.detector import BlazeFace
from aupt.face.mesh import CROP_SIZE, FaceMesh
from aupt.face.procrustes import generalised_procrustes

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
    kinds = [
        tflite.opcode2name(model.OperatorCodes(o.OpcodeIndex()).BuiltinCode()) for o in operators
    ]
    maker = {operator.Outputs(0): i for i, operator in enumerate(operators)}
    if "DENSIFY" in kinds:
        runtime = Interpreter(
            model_content=content,
            experimental_preserve_all_tensors=True,
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        )
        runtime.allocate_tensors()
        runtime.invoke()

    def constant(index: int) -> Tensor:
        if "DENSIFY" in kinds:
            return torch.tensor(runtime.get_tensor(index))
        stored = graph.Tensors(operators[maker[index]].Inputs(0))
        values = model.Buffers(stored.Buffer()).DataAsNumpy().view(np.float16)
        return torch.tensor(values.reshape(stored.ShapeAsNumpy()))

    order: list[int] = []
    for output in outputs:
        needed, pending = set(), [graph.Outputs(output)]
        while pending:
            if (i := maker.get(pending.pop())) is not None and i not in needed:
                needed.add(i)
                pending.extend(operators[i].InputsAsNumpy())
        order += sorted(needed.difference(order))

    found = []
    for i in order:
        if kinds[i] in AXES:
            weight, *bias = map(constant, operators[i].InputsAsNumpy()[1:])
            found += [weight.permute(AXES[kinds[i]]), *bias]
    return found


def convert(network: nn.Module, values: list[Tensor], name: str) -> None:
    """Fills `network`, whose parameters are declared in the order of `values`, and saves it."""
    state = {
        key: value
        if empty.ndim == 4
        else value.movedim(1, -1).reshape(empty.shape)
        if value.ndim == 4
        else value.flatten()
        for (key, empty), value in zip(network.state_dict().items(), values, strict=True)
    }
    network.load_state_dict(state)
    # The sources are float16 too, so nothing is lost.
    halves = {key: value.half().contiguous() for key, value in state.items()}
    save_file(halves, WEIGHTS / f"{name}.safetensors")


@torch.no_grad()
def template(mesh: FaceMesh) -> Tensor:
    """The face that the mesh draws when it is shown none, made symmetric."""
    greys = torch.linspace(0.2, 0.8, 7).view(-1, 1, 1, 1).expand(-1, 3, CROP_SIZE, CROP_SIZE)
    shape = generalised_procrustes(mesh(greys)[0].double())
    flip = torch.tensor([-1, 1, 1])
    _, twin = linear_sum_assignment(torch.cdist(shape, shape * flip).square())
    shape = (shape + shape[twin] * flip) / 2
    left, right = shape[list(points.OUTER_EYE_CORNERS)]
    return ((shape - (left + right) / 2) / (right - left).norm()).float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel
    convert(BlazeFace(), parameters(read_checked(wheel, DETECTOR), [1, 0]), "detector")
    mesh = FaceMesh()
    convert(mesh, parameters(read_checked(wheel, MESH), [0, 1, 2, 4, 3, 5, 6]), "mesh")
    save_file({"template": template(mesh)}, WEIGHTS / "template.safetensors")


if __name__ == "__main__":
    main()
