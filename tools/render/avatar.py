"""The head and shoulders of a VALID avatar as one mesh that can be posed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation


@dataclass(frozen=True)
class Mesh:
    """Triangles in metres, with y up and z forward."""

    positions: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2)
    texture: Image.Image
    morphs: dict[str, np.ndarray]  # (V, 3) displacements
    joints: dict[str, np.ndarray]  # (V,) skinning weights


class Part(IntEnum):
    SKIN = 0
    LEFT_EYE = 1
    RIGHT_EYE = 2
    UPPER_TEETH = 3
    LOWER_TEETH = 4
    HAIR = 5


PARTS = {
    "H_DDS_HighRes": Part.SKIN,
    "h_L_gland": Part.SKIN,
    "h_R_gland": Part.SKIN,
    "h_L_eye": Part.LEFT_EYE,
    "h_R_eye": Part.RIGHT_EYE,
    "h_TeethUp": Part.UPPER_TEETH,
    "h_TeethDown": Part.LOWER_TEETH,
    "h_wig": Part.HAIR,
}
EYES = (Part.LEFT_EYE, Part.RIGHT_EYE)
TEETH = (Part.UPPER_TEETH, Part.LOWER_TEETH)
BUST = 0.42  # metres kept below the eyes


@dataclass(frozen=True)
class Avatar:
    """In metres from the point between the eyes; x is to the avatar's left, y up, z forward."""

    positions: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2), from 0 to 1 over the texture
    texture: Image.Image  # the body's square, with the hair's to its right
    morphs: dict[str, np.ndarray]  # (V, 3) displacements
    parts: np.ndarray  # (V,) each vertex's Part
    head: np.ndarray  # (V,) the share of the head's rotation that a vertex follows

    def posed(self, weights: Mapping[str, float]) -> np.ndarray:
        """The (V, 3) positions under the given morph weights."""
        positions = self.positions.copy()
        for name, weight in weights.items():
            if weight:
                positions += np.float32(weight) * self.morphs[name]
        return positions

    def skin_tone(self) -> str:
        """By the median grey level of the face's texture: dark below 100, light above 135."""
        grey = np.asarray(self.texture.convert("L"))
        face = (self.parts == Part.SKIN) & (self.head > 0.9) & (self.positions[:, 2] > -0.01)
        x, y = (self.uv[face] * (np.array(grey.shape[::-1]) - 1)).astype(int).T
        level = np.median(grey[y, x])
        return "dark" if level < 100 else "light" if level > 135 else "medium"

    def eye_centre(self, eye: Part) -> np.ndarray:
        """The centre of the sphere that fits an eyeball: |p|² = 2 p·c + constant."""
        points = self.positions[self.parts == eye]
        system = np.column_stack([2 * points, np.ones(len(points))])
        return np.linalg.lstsq(system, (points**2).sum(1))[0][:3]

    def incisors(self) -> np.ndarray:
        """The indices of the foremost vertices of the lower teeth."""
        indices = np.flatnonzero(self.parts == Part.LOWER_TEETH)
        return indices[self.positions[indices, 2] > self.positions[indices, 2].max() - 0.002]

    def mouth_centre(self) -> np.ndarray:
        """The point where the lips meet, to within a few millimetres."""
        lips = sum(np.linalg.norm(self.morphs[f"MPB_{lip}"], axis=1) for lip in ("Up", "Down"))
        return np.average(self.positions, axis=0, weights=lips**4 * (self.parts == Part.SKIN))


def assemble(meshes: dict[str, Mesh]) -> Avatar:
    """Join a file's meshes, lower its arms and drop what lies below the chest."""
    pieces = [meshes[name] for name in PARTS if name in meshes]
    counts = [len(piece.positions) for piece in pieces]
    starts = np.cumsum([0, *counts])
    parts = np.repeat([part for name, part in PARTS.items() if name in meshes], counts)
    positions = np.concatenate([_lower_arms(piece) for piece in pieces])
    positions -= positions[np.isin(parts, EYES)].mean(0)
    triangles = np.concatenate([piece.triangles + starts[k] for k, piece in enumerate(pieces)])
    triangles = triangles[positions[triangles, 1].max(1) > -BUST]
    kept, triangles = np.unique(triangles, return_inverse=True)

    morphs: dict[str, np.ndarray] = {}
    for k, piece in enumerate(pieces):
        for name, displacement in piece.morphs.items():
            # "h_expressions.Shout_h" moves the skin and "h_teeth.t_Shout_h" the jaw with it.
            short = re.sub(r"^(\w+\.)?(t_)?|_h$", "", name)
            morph = morphs.setdefault(short, np.zeros_like(positions))
            morph[starts[k] : starts[k + 1]] = displacement

    side = pieces[0].texture.height
    texture = Image.new("RGB", (2 * side, side))
    texture.paste(pieces[0].texture)
    texture.paste(pieces[-1].texture.resize((side, side)), (side, 0))
    uv = np.concatenate([piece.uv for piece in pieces])
    uv[:, 0] = (uv[:, 0] + (parts == Part.HAIR)) / 2
    head = np.concatenate([_share(p, "Head|.*Eye") + _share(p, "Neck") / 2 for p in pieces])
    return Avatar(
        positions=positions[kept],
        triangles=triangles.reshape(-1, 3).astype(np.int32),
        uv=uv[kept],
        texture=texture,
        morphs={name: morph[kept] for name, morph in morphs.items()},
        parts=parts[kept],
        head=head[kept],
    )


def _share(mesh: Mesh, joints: str) -> np.ndarray:
    """Each vertex's total weight on the joints whose names match."""
    matches = (weights for name, weights in mesh.joints.items() if re.match(joints, name))
    return sum(matches, np.zeros(len(mesh.positions), np.float32))


def _lower_arms(mesh: Mesh) -> np.ndarray:
    """The positions with the arms, which rest outstretched, swung down about the shoulders."""
    positions = mesh.positions.copy()
    for side, degrees in (("Left", -70), ("Right", 70)):
        arm = _share(mesh, f"{side}(Arm|ForeArm|Hand|Finger)")
        if arm.any():
            shoulder = np.average(positions, axis=0, weights=(arm * (1 - arm)) ** 2)
            swing = Rotation.from_rotvec(np.outer(arm, (0, 0, degrees)), degrees=True)
            positions[:] = swing.apply(positions - shoulder) + shoulder
    return positions
