"""Make a head of the meshes of a VALID avatar."""

import re
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tools.render.avatar_rig import AVATAR_RIG
from tools.render.head import EYES, Head, Part, bump


@dataclass(frozen=True)
class Mesh:
    """Triangles in metres, with y up and z forward."""

    positions: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (F, 3)
    uv: np.ndarray  # (V, 2)
    texture: Image.Image
    morphs: dict[str, np.ndarray]  # (V, 3) displacements
    joints: dict[str, np.ndarray]  # (V,) skinning weights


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
BUST = 0.42  # metres kept below the eyes


def assemble(meshes: dict[str, Mesh]) -> Head:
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
    turning = np.concatenate([_share(p, "Head|.*Eye") + _share(p, "Neck") / 2 for p in pieces])
    lips = sum(np.linalg.norm(morphs[f"MPB_{lip}"], axis=1) for lip in ("Up", "Down"))
    head = Head(
        positions=positions[kept],
        triangles=triangles.reshape(-1, 3).astype(np.int32),
        uv=uv[kept],
        texture=texture,
        morphs={name: morph[kept] for name, morph in morphs.items()},
        parts=parts[kept],
        turning=turning[kept],
        mouth=np.average(positions, axis=0, weights=lips**4 * (parts == Part.SKIN)),
        rig=AVATAR_RIG,
    )
    morphs = head.morphs | _extra_morphs(head)
    return replace(
        head, morphs={name: morphs[name] for name in head.rig.morphs}
    ).with_lids_that_shut()


def _extra_morphs(head: Head) -> dict[str, np.ndarray]:
    """The brows drawn together without lowering, the cheeks lifted, and the corners of the mouth
    pulled out and up, or only up (the library's smiles pull mostly back)."""
    morphs, skin = {}, head.parts == Part.SKIN
    for side, eye in zip("LR", EYES, strict=True):
        cheek = head.eye_centre(eye) + np.array((0, -0.032, 0.012))
        lift = bump(head.positions, cheek, (0.026, 0.02, 0.04)) * skin
        morphs[f"{side}cheek"] = np.outer(lift, (0, 0.003, 0.002))
        morphs[f"{side}knit"] = head.morphs[f"{side}browDown"] * (1, 0, 0)
        pull = np.linalg.norm(head.morphs[f"{side}smileClose"], axis=1)
        outwards = (head.positions[:, 0] / 0.025).clip(-1, 1)
        direction = np.column_stack([0.3 * outwards, 0.25 * outwards**2, 0 * outwards])
        morphs[f"{side}corner"] = pull[:, None] * direction
        morphs[f"{side}curl"] = morphs[f"{side}corner"] * (0, 1, 0)
    return {name: morph.astype(np.float32) for name, morph in morphs.items()}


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
