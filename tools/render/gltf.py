"""Read the skinned, meshopt-compressed meshes of a binary glTF file, in their rest pose."""

import io
import json
import struct
from pathlib import Path
from typing import Any

import meshoptimizer
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tools.render.avatar import Mesh

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def read_meshes(path: Path) -> dict[str, Mesh]:
    """The file's meshes by name."""
    file = _File(path.read_bytes())
    return {node["name"]: file.mesh(node) for node in file.json["nodes"] if "mesh" in node}


class _File:
    def __init__(self, data: bytes) -> None:
        (length,) = struct.unpack_from("<I", data, 12)
        self.json = json.loads(data[20 : 20 + length])
        binary = data[28 + length :]
        self.views = [_decode(view, binary) for view in self.json["bufferViews"]]
        self.images = [
            Image.open(io.BytesIO(self.views[image["bufferView"]])) for image in self.json["images"]
        ]
        self.world: dict[int, np.ndarray] = {}
        for root in self.json["scenes"][0]["nodes"]:
            self._place(root, np.eye(4))

    def _place(self, index: int, parent: np.ndarray) -> None:
        node, local = self.json["nodes"][index], np.eye(4)
        rotation = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
        local[:3, :3] = rotation * node.get("scale", 1)
        local[:3, 3] = node.get("translation", 0)
        self.world[index] = parent @ local
        for child in node.get("children", ()):
            self._place(child, self.world[index])

    def accessor(self, index: int) -> np.ndarray:
        accessor = self.json["accessors"][index]
        dtype, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        view = accessor["bufferView"]
        stride = self.json["bufferViews"][view].get("byteStride", width * dtype.itemsize)
        values: np.ndarray = np.ndarray(
            (accessor["count"], width),
            dtype,
            self.views[view],
            accessor.get("byteOffset", 0),
            (stride, dtype.itemsize),
        )
        return values / np.float32(np.iinfo(dtype).max) if accessor.get("normalized") else values

    def mesh(self, node: dict[str, Any]) -> Mesh:
        mesh, skin = self.json["meshes"][node["mesh"]], self.json["skins"][node["skin"]]
        (primitive,) = mesh["primitives"]
        positions, uv, joints, weights = (
            self.accessor(primitive["attributes"][name])
            for name in ("POSITION", "TEXCOORD_0", "JOINTS_0", "WEIGHTS_0")
        )
        # glTF stores matrices by column.
        unbind = self.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT
        rest = (np.stack([self.world[joint] for joint in skin["joints"]]) @ unbind)[:, :3]
        skinning = np.einsum("vk,vkij->vij", weights, rest[joints]).astype(np.float32)
        linear, shift = skinning[..., :3], skinning[..., 3]
        names = mesh.get("extras", {}).get("targetNames", ())
        material = self.json["materials"][primitive["material"]]["pbrMetallicRoughness"]
        texture = self.json["textures"][material["baseColorTexture"]["index"]]
        return Mesh(
            positions=np.einsum("vij,vj->vi", linear, positions) + shift,
            triangles=self.accessor(primitive["indices"]).reshape(-1, 3).astype(np.int32),
            uv=uv,
            texture=self.images[texture["extensions"]["EXT_texture_webp"]["source"]],
            morphs={
                name: np.einsum("vij,vj->vi", linear, self.accessor(target["POSITION"]))
                for name, target in zip(names, primitive.get("targets", ()), strict=True)
            },
            joints={
                self.json["nodes"][skin["joints"][k]]["name"]: (weights * (joints == k)).sum(1)
                for k in np.unique(joints)
            },
        )


def _decode(view: dict[str, Any], binary: bytes) -> bytes:
    """A buffer view's bytes. Only normals carry a meshopt filter, and they are never read."""
    source = view.get("extensions", {}).get("EXT_meshopt_compression", view)
    data = binary[source.get("byteOffset", 0) :][: source["byteLength"]]
    if source is view:
        return data
    count, stride = source["count"], source["byteStride"]
    if source["mode"] == "TRIANGLES":
        # The result is typed uint32 but packed at the stride asked for, so ask for 4 bytes.
        return meshoptimizer.decode_index_buffer(count, 4, data).astype(f"u{stride}").tobytes()
    return meshoptimizer.decode_vertex_buffer(count, stride, data).tobytes()
