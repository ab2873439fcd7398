"""Light a head vertex by vertex: a key light with soft shadows, a fill, and highlights."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.spatial.transform import Rotation

from tools.render.head import EYES, IN_MOUTH, Head, Part
from tools.render.raster import rasterise

GAMMA = 2.2
SHADOW_MAP = 256  # pixels across 0.5 m
# The directions for which shadows are worked out once: in front of the face, and mostly above.
VIEWS = Rotation.from_euler(
    "yx",
    [(yaw, pitch) for yaw in range(-75, 76, 25) for pitch in (-25, 0, 20, 40, 60)],
    degrees=True,
).as_matrix()


@dataclass(frozen=True)
class Light:
    direction: np.ndarray  # towards the key light
    key: np.ndarray  # linear RGB
    fill: np.ndarray  # linear RGB
    softness: float  # 0 for a point, 1 for a wall of light
    gloss: float  # the brightest highlight, in grey levels

    @classmethod
    def draw(cls, rng: np.random.Generator, spread: float) -> "Light":
        """A random light. `spread` is 0 for a studio's and 1 for the full range."""
        yaw, pitch = rng.normal(0, 12 + 23 * spread), 22 + spread * rng.uniform(-30, 28)
        turn = Rotation.from_euler("xy", (-pitch, np.clip(yaw, -70, 70)), degrees=True)
        exposure = 1.1 * np.exp(spread * rng.uniform(-0.9, 0.4))
        share = 0.62 + spread * rng.uniform(-0.3, 0.28)
        # Light varies mostly from warm to cold, and a little from green to magenta.
        tints = rng.normal(0, spread, (3, 2)) @ [(0.12, 0, -0.16), (0, 0.04, 0)]
        key, fill = exposure * np.exp(tints[0] + tints[1:] / 2 + (-0.06, 0, 0.08))
        return cls(
            direction=turn.apply((0, 0, 1)),
            key=key * share,
            fill=fill * (1 - share),
            softness=0.5 + spread * rng.uniform(-0.5, 0.5),
            gloss=22 + spread * rng.uniform(-18, 30),
        )


PORTRAIT = Light(np.array([0, 0.26, 0.97]), np.full(3, 0.55), np.full(3, 0.5), softness=1, gloss=0)


class Shader:
    """What lighting needs to know of a head, worked out once."""

    def __init__(self, head: Head) -> None:
        self.triangles = head.triangles
        # Vertices are repeated along the texture's seams, and must share one normal.
        places = np.column_stack([head.positions.round(5), head.parts])
        self.weld = np.unique(places, axis=0, return_inverse=True)[1].ravel()
        self.inside = np.isin(head.parts, IN_MOUTH)
        self.shine = (head.parts != Part.HAIR) * head.turning * np.where(self.inside, 0.3, 1)
        self.shine = self.shine.astype(np.float32)
        # Lids and teeth are hidden at rest, so they take the light that they get when they show.
        shown = head.rig.weights(shut=1, AU12=0.7, teeth=1, jaw=0.5)
        self.visible = np.maximum(
            self._visibility(head.positions), self._visibility(head.posed(shown))
        )
        for eye in EYES:  # an eyeball turns, so all of it is lit like its most open spots
            ball = np.flatnonzero(head.parts == eye)
            spots = ball[self.visible[ball].sum(1).argsort()[-8:]]
            self.visible[ball] = self.visible[spots].mean(0)
        self.visible[self.inside] = self.visible[self.inside].clip(0.5)  # light bounces in there
        self.openness = self.visible.mean(1)
        # A photograph has light in it already, so only what differs from that light is applied.
        # The lights are on the cold side, which suits the avatars' ruddy skin but not a portrait's.
        self.baked = np.ones(len(places), np.float32)
        self.balance = np.array([[1.17], [1.05], [0.93]] if head.paint else [[1]] * 3, np.float32)
        if head.paint:
            self.shine *= np.float32(0.6)
            self.baked = self(head.positions, np.eye(3), PORTRAIT, 0)[1].clip(0.68, 1) ** 0.85

    def _visibility(self, positions: np.ndarray) -> np.ndarray:
        """(V, directions): whether light from each direction reaches each vertex."""
        # Stepping off the surface keeps it from shadowing itself.
        lifted = positions + 0.002 * vertex_normals(positions, self.triangles, self.weld)
        scale, shift = (2 * SHADOW_MAP, 2 * SHADOW_MAP, 1), (SHADOW_MAP / 2, SHADOW_MAP * 0.6, 0)
        visible = np.empty((len(positions), len(VIEWS)), np.float32)
        for k, view in enumerate(VIEWS):
            points = (positions @ view.T * scale + shift).astype(np.float32)
            _, depth = rasterise(points, self.triangles, SHADOW_MAP, SHADOW_MAP)
            probes = lifted @ view.T * scale + shift
            column, row = probes[:, :2].clip(0, SHADOW_MAP - 1).astype(int).T
            visible[:, k] = (1 + (probes[:, 2] - depth[row, column]) / 0.005).clip(0, 1)
        return visible

    def __call__(
        self, positions: np.ndarray, turn: np.ndarray, light: Light, lip_gap: float
    ) -> np.ndarray:
        """(4, V): the gain of each colour and the highlight, for a head turned by `turn`."""
        nearness = np.exp((40 - 32 * light.softness) * (VIEWS[:, 2] @ (light.direction @ turn)))
        unshadowed = self.visible @ (nearness / nearness.sum()).astype(np.float32)
        normals = vertex_normals(positions, self.triangles, self.weld)
        wrap = 0.1 + 0.5 * light.softness
        facing = normals @ light.direction.astype(np.float32)
        key = ((facing + wrap) / (1 + wrap)).clip(0) * (0.1 + 0.9 * unshadowed)
        fill = (0.15 + 0.85 * self.openness) * (0.75 + 0.25 * normals[:, 2] + 0.15 * normals[:, 1])
        halfway = light.direction + np.array((0, 0, 1))
        mirror = (normals @ (halfway / np.linalg.norm(halfway)).astype(np.float32)).clip(0.3)
        lamps = self.balance * np.array([light.key, light.fill], np.float32).T
        lit = np.empty((4, len(positions)), np.float32)
        lit[:3] = lamps @ np.stack([key, fill])
        # Less light gets into a narrow gap.
        lit[:3] *= 1 + self.inside * np.float32(min(lip_gap / 6 - 0.6, 0.6))
        lit[:3] **= 1 / GAMMA
        lit[3] = light.gloss * mirror**30 * unshadowed * self.shine
        return lit


@numba.njit(cache=True, fastmath=True)
def vertex_normals(positions: np.ndarray, triangles: np.ndarray, weld: np.ndarray) -> np.ndarray:
    """Unit normals, weighted by area and shared by the vertices with one `weld` number."""
    sums = np.zeros((len(positions), 3), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for k, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            cross = (positions[b, i] - positions[a, i]) * (positions[c, j] - positions[a, j])
            cross -= (positions[b, j] - positions[a, j]) * (positions[c, i] - positions[a, i])
            sums[weld[a], k] += cross
            sums[weld[b], k] += cross
            sums[weld[c], k] += cross
    normals = np.empty_like(sums)
    for vertex in range(len(positions)):
        x, y, z = sums[weld[vertex], 0], sums[weld[vertex], 1], sums[weld[vertex], 2]
        length = np.sqrt(x * x + y * y + z * z) + 1e-20
        normals[vertex, 0], normals[vertex, 1] = x / length, y / length
        normals[vertex, 2] = z / length
    return normals
