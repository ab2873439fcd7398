"""The ``.aupt`` file: safetensors, with the model's structure as JSON in its metadata.

Loading fills dataclasses whose types are fixed here in the code. Nothing in a file is unpickled,
imported or instantiated by name.

Fields are stored by name. So removing or renaming one makes a new format, which earlier releases
refuse as too new, and adds a step to `_upgrade`.
"""

import hashlib
import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from aupt.errors import InputError, UsageError
from aupt.face.mesh import EMBEDDING_SIZE
from aupt.features.measures import POINTS
from aupt.formats.atomic import atomic_write, check_writable
from aupt.learn.viterbi import Viterbi
from aupt.model.model import Model

FORMAT_VERSION = 2
STARTER = Path(__file__).with_name("starter.aupt")
MAX_BYTES = 1 << 30


def _model_path(name: str | os.PathLike[str]) -> Path:
    """The file that ``--model`` means."""
    return STARTER if name == "starter" else Path(name)


def open_model(model: str | os.PathLike[str] | Model) -> Model:
    """Return the model that a user means by "starter", by a path, or by the model itself."""
    return model if isinstance(model, Model) else load_model(_model_path(model))


def identify_model(model: str | os.PathLike[str] | Model) -> dict[str, str]:
    """Return the name and the SHA-256 of a model's file. A ``Model`` is hashed as if saved."""
    if isinstance(model, Model):
        return {"name": "in memory", "sha256": hashlib.sha256(serialize(model)).hexdigest()}
    path = _model_path(model)
    return {"name": path.name, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def check_replaceable(path: Path) -> None:
    """Raise ``UsageError`` if a model cannot be saved at ``path``, or would replace a non-model."""
    if path.exists():
        try:
            load_model(path)
        except InputError:
            raise UsageError(f"{path} exists and is not a model; choose another -o") from None
    check_writable(path.parent)


def save_model(model: Model, path: Path) -> None:
    """Write a model file, whole or not at all."""
    with atomic_write(path) as draft:
        draft.write_bytes(serialize(model))


def serialize(model: Model) -> bytes:
    """Return the content of the model's file."""
    tensors: dict[str, Tensor] = {}

    def encode(value: Any) -> dict[str, Any]:
        if not isinstance(value, Tensor):
            return {field.name: getattr(value, field.name) for field in fields(value)}
        tensors[name := str(len(tensors))] = value.cpu().clone(
            memory_format=torch.contiguous_format
        )
        return {"$tensor": name}

    structure = json.loads(json.dumps(model, default=encode))
    header = {"format": FORMAT_VERSION, "sha256": _digest(structure, tensors), "model": structure}
    # One entry, as safetensors writes several in a random order and equal models should be equal.
    return save(tensors, {"aupt": json.dumps(header, separators=(",", ":"))})


def load_model(path: Path, device: torch.device | str = "cpu") -> Model:
    """Read a model file, and put its tensors on ``device``.

    Raises:
        InputError: If the file is missing, damaged, no model, or from a newer aupt.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["aupt"])
            # Copies, or they would change when the file is overwritten during a long job.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if header["format"] > FORMAT_VERSION:
            raise InputError(f"{path}: this model is from a newer aupt; upgrade aupt to use it")
        if header["sha256"] != _digest(header["model"], tensors):
            raise ValueError
        structure = _upgrade(header["model"], header["format"])
        model = _assemble(structure, tensors)
        _validate(model)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except (SafetensorError, OSError, LookupError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path}: not an aupt model, or a damaged one") from None
    if torch.device(device).type == "cpu":
        return model
    # The file has passed on the CPU, so an error from here on is the device's and says so itself.
    return _assemble(structure, {name: value.to(device) for name, value in tensors.items()})


def _upgrade(structure: dict[str, Any], version: int) -> dict[str, Any]:
    """Bring the structure of a model of an earlier format up to date, in place."""
    if version < 2:
        # Format 1 held each level's mean intensity and its deviation, which nothing read.
        for detector in structure["detectors"]:
            intensity = detector["gauge"]["intensity"]
            del intensity["means"], intensity["deviations"]
    return structure


def _assemble(structure: object, tensors: dict[str, Tensor]) -> Model:
    def decode(node: dict[str, Any]) -> object:
        return tensors[node["$tensor"]] if "$tensor" in node else node

    return TypeAdapter(Model).validate_python(json.loads(json.dumps(structure), object_hook=decode))


def _validate(model: Model) -> None:
    """Run a row of zeros through the model, so that inconsistent shapes fail while loading."""
    zeros = model.mean_shape.new_zeros
    space, shapes, signals = model.feature_space(), zeros(1, len(POINTS), 2), zeros(1, 0)
    if model.probe:
        signals = model.probe(shapes, zeros(1, EMBEDDING_SIZE))
        shapes = shapes + (signals @ model.probe.displacement).view_as(shapes)
    differences = torch.cat([shapes.flatten(1), signals.view(1, len(space.signals))], 1)
    for detector in model.detectors + model.partners:
        # The fused kernels do not check their indices, so a wrong one would read past the end.
        numbers = torch.cat([classifier.features for classifier in detector.classifiers])
        if (
            numbers.dtype != torch.int64
            or not 0 <= numbers.min() <= numbers.max() < space.n_features
        ):
            raise ValueError
        margins = torch.stack([c(zeros(1, len(c.features))) for c in detector.classifiers], 1)
        detector.log_odds(margins)
        detector.gauge(differences)
        Viterbi(detector.chain.log_start, detector.chain.log_transition)(
            detector.chain.log_emission(margins, 0)
        )


def _digest(structure: object, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(structure).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()
