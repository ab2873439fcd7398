"""Read ICT-FaceKit: a scanned head with identity modes and expression shapes, as OBJ files."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tools.render.head import Part

MODES = 40
# The first vertex of each piece, from the kit's README. None marks pieces that are never seen
# (back teeth) or that need transparency (irises, tear film, lashes).
PIECES = {
    0: Part.SKIN,
    11248: Part.CAVITY,
    13294: Part.SKIN,
    14062: Part.GUMS,
    17039: None,
    17416: Part.UPPER_TEETH,
    18870: None,
    19602: Part.LOWER_TEETH,
    21096: None,
    21451: Part.LEFT_EYE,
    22221: None,
    23021: Part.RIGHT_EYE,
    23791: None,
}


@dataclass(frozen=True)
class FaceKit:
    """In metres; x is to the person's left, y up, z forward."""

    neutral: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (F, 3)
    parts: np.ndarray  # (V,)
    modes: np.ndarray  # (M, V, 3) displacements by one standard deviation of identity
    shapes: dict[str, np.ndarray]  # (V, 3) displacements
    landmarks: np.ndarray  # (68,) vertices, in Multi-PIE's order


def read_facekit(repository: Path, shapes: frozenset[str]) -> FaceKit:
    """The kit with those of the named shapes that it has."""
    folder = repository / "FaceXModel"
    index = json.loads((folder / "vertex_indices.json").read_text())
    files = {path.stem for path in folder.glob("*.obj")}
    generic = folder / "generic_neutral_mesh.obj"
    neutral, triangles = read_vertices(generic), read_triangles(generic)
    piece = np.searchsorted(list(PIECES), np.arange(len(neutral)), side="right") - 1
    parts = np.array([-1 if part is None else part for part in PIECES.values()])[piece]
    unseen = (parts < 0) | ((parts == Part.GUMS) & (neutral[:, 2] < 0.055))
    kept, triangles = np.unique(triangles[~unseen[triangles].any(1)], return_inverse=True)

    def displacement(name: str) -> np.ndarray:
        return (read_vertices(folder / f"{name}.obj") - neutral)[kept]

    return FaceKit(
        neutral=neutral[kept],
        triangles=triangles.reshape(-1, 3).astype(np.int32),
        parts=parts[kept],
        modes=np.array([displacement(f"identity{k:03}") for k in range(MODES)]),
        shapes={name: displacement(name) for name in sorted(files.intersection(shapes))},
        landmarks=np.searchsorted(kept, index["idx_to_landmark_verts"]),
    )


def _records(path: Path, key: str) -> list[str]:
    return re.findall(f"\n{key} (.*)", "\n" + path.read_text(encoding="utf-8"))


def read_vertices(path: Path) -> np.ndarray:
    """(V, 3) in metres, from a file in centimetres."""
    return np.loadtxt(_records(path, "v"), np.float32) / 100


def read_triangles(path: Path) -> np.ndarray:
    """(F, 3): the polygons, each cut into a fan."""
    polygons = ([int(c.split("/")[0]) - 1 for c in line.split()] for line in _records(path, "f"))
    return np.array([(p[0], p[k], p[k + 1]) for p in polygons for k in range(1, len(p) - 1)])
