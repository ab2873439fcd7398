"""A head and shoulders as one mesh that can be posed, whether an avatar's or a photo head's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from PIL import Image

from tools.render.paint import Paint
from tools.render.raster import rasterise
from tools.render.rig import Rig


class Part(IntEnum):
    SKIN = 0
    LEFT_EYE = 1
    RIGHT_EYE = 2
    UPPER_TEETH = 3
    LOWER_TEETH = 4
    GUMS = 5  # and the tongue
    CAVITY = 6
    HAIR = 7


EYES = (Part.LEFT_EYE, Part.RIGHT_EYE)
IN_MOUTH = (Part.UPPER_TEETH, Part.LOWER_TEETH, Part.GUMS, Part.CAVITY)


@dataclass(frozen=True)
class Head:
    """In metres from the point between the eyes; x is to the person's left, y up, z forward."""

    positions: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (F, 3), with the hair's last
    uv: np.ndarray  # (V, 2), from 0 to 1 over the texture
    texture: Image.Image  # the skin's square, with another to its right
    morphs: dict[str, np.ndarray]  # (V, 3) displacements
    parts: np.ndarray  # (V,) each vertex's Part
    turning: np.ndarray  # (V,) the share of the head's rotation that a vertex follows
    mouth: np.ndarray  # (3,) where the lips meet
    rig: Rig
    paint: Paint | None = None  # only where the texture is a photograph

    def posed(self, weights: Mapping[str, float] | Mapping[str, np.ndarray]) -> np.ndarray:
        """The (V, 3) positions under morph weights, or (T, V, 3) under curves of weights."""
        table = np.array(list(weights.values()), np.float32)
        used = np.flatnonzero(table.reshape(len(table), -1).any(1))
        names = list(weights)
        morphs = np.array([self.morphs[names[k]] for k in used], np.float32)
        shifts = table[used].T @ morphs.reshape(len(used), self.positions.size)
        shifts += self.positions.ravel()
        return shifts.reshape(*table.shape[1:], -1, 3)

    def skin_tone(self) -> str:
        """By the median grey level of the face's texture: dark below 100, light above 135."""
        grey = np.asarray(self.texture.convert("L"))
        face = (self.parts == Part.SKIN) & (self.turning > 0.9) & (self.positions[:, 2] > -0.01)
        if self.paint:  # a photograph has shadows, hair and a beard as well
            face &= np.abs(self.positions[:, 1] + 0.03) < 0.012
        x, y = (self.uv[face] * (np.array(grey.shape[::-1]) - 1)).astype(int).T
        level = np.median(grey[y, x])
        return "dark" if level < 100 else "light" if level > 135 else "medium"

    def eye_centre(self, eye: Part) -> np.ndarray:
        return sphere_centre(self.positions[self.parts == eye])

    def incisors(self) -> np.ndarray:
        """The indices of the foremost vertices of the lower teeth."""
        indices = np.flatnonzero(self.parts == Part.LOWER_TEETH)
        return indices[self.positions[indices, 2] > self.positions[indices, 2].max() - 0.002]

    def with_lids_that_shut(self) -> "Head":
        """A copy whose lids just hide the eyes at weight 1, where most overshoot or fall short."""
        near = (np.abs(self.positions[:, 1]) < 0.025)[self.triangles].any(1)
        triangles, lids = self.triangles[near], self.rig.weights(shut=1)
        is_eye = np.append(np.isin(self.parts[triangles[:, 0]], EYES), False)

        def seen(weight: float) -> int:
            points = self.posed(dict.fromkeys(lids, weight)) * (3000, 6000, 1) + (150, 100, 0)
            return int(is_eye[rasterise(points.astype(np.float32), triangles, 200, 300)[0]].sum())

        sliver = 0.01 * seen(0)
        shut = next((k / 20 for k in range(10, 28) if seen(k / 20) <= sliver), 1.1)
        return replace(self, morphs=self.morphs | {lid: shut * self.morphs[lid] for lid in lids})


def sphere_centre(points: np.ndarray) -> np.ndarray:
    """The centre of the sphere that fits the points: |p|² = 2 p·c + constant."""
    system = np.column_stack([2 * points, np.ones(len(points))])
    return np.linalg.lstsq(system, (points**2).sum(1))[0][:3]


def bump(points: np.ndarray, centre: np.ndarray | tuple, radii: tuple[float, ...]) -> np.ndarray:
    """A weight for each point: nearly 1 within half of `radii` of `centre`, fading beyond."""
    squared = sum(((points[:, k] - float(centre[k])) / radii[k]) ** 2 for k in range(3))
    return np.exp(-(np.minimum(squared, 5) ** 2))
