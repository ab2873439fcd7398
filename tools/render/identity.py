"""Make a person of an avatar: proportions, a resting expression and creases of their own."""

from dataclasses import dataclass, replace

import numpy as np

from tools.render.avatar import EYES, Avatar, Part
from tools.render.glasses import Glasses
from tools.render.raster import rasterise
from tools.render.rig import resting_face


@dataclass(frozen=True)
class Person:
    avatar: Avatar
    rest: dict[str, float]  # morph weights
    stretch: np.ndarray  # (3,) applied after posing, which keeps the eyeballs round as they turn
    glasses: Glasses | None = None


def personify(rng: np.random.Generator, avatar: Avatar, natural: bool) -> Person:
    avatar = replace(avatar, morphs=avatar.morphs | _extra_morphs(avatar))
    if not natural:
        return Person(avatar, {}, np.ones(3))
    stretch = np.exp(rng.normal(0, (0.025, 0.035, 0.03)))
    glasses = Glasses.draw(rng) if rng.random() < 0.2 else None
    return Person(_reshape(rng, avatar), resting_face(rng), stretch, glasses)


def bump(points: np.ndarray, centre: np.ndarray, radii: tuple[float, ...]) -> np.ndarray:
    """A weight for each point: nearly 1 within half of `radii` of `centre`, fading beyond."""
    return np.exp(-((((points - centre) / radii) ** 2).sum(-1) ** 2))


def _extra_morphs(avatar: Avatar) -> dict[str, np.ndarray]:
    """The brows drawn together without lowering, the cheeks lifted, the corners of the mouth
    pulled out and up, or only up (the library's smiles pull mostly back), and lids that just shut
    at 1."""
    morphs, skin, shut = {}, avatar.parts == Part.SKIN, _shutting_weight(avatar)
    for side, eye in zip("LR", EYES, strict=True):
        cheek = avatar.eye_centre(eye) + np.array((0, -0.032, 0.012))
        lift = bump(avatar.positions, cheek, (0.026, 0.02, 0.04)) * skin
        morphs[f"{side}cheek"] = np.outer(lift, (0, 0.003, 0.002)).astype(np.float32)
        morphs[f"{side}knit"] = avatar.morphs[f"{side}browDown"] * np.array([1, 0, 0], np.float32)
        pull = np.linalg.norm(avatar.morphs[f"{side}smileClose"], axis=1)
        outwards = (avatar.positions[:, 0] / 0.025).clip(-1, 1)
        direction = np.column_stack([0.3 * outwards, 0.25 * outwards**2, 0 * outwards])
        morphs[f"{side}corner"] = pull[:, None] * direction
        morphs[f"{side}curl"] = morphs[f"{side}corner"] * np.array([0, 1, 0], np.float32)
        morphs[f"{side}eyeClose"] = shut * avatar.morphs[f"{side}eyeClose"]
    return morphs


def _shutting_weight(avatar: Avatar) -> float:
    """The least weight of the library's lids that hides the eyes; at 1 most lids overshoot."""
    is_eye = np.append(np.isin(avatar.parts[avatar.triangles[:, 0]], EYES), False)

    def seen(weight: float) -> int:
        posed = avatar.posed({"LeyeClose": weight, "ReyeClose": weight})
        points = posed * np.array([3000, 6000, 1], np.float32) + np.array([150, 150, 0], np.float32)
        return int(is_eye[rasterise(points, avatar.triangles, 300)[0]].sum())

    sliver = 0.01 * seen(0)
    return next((k / 20 for k in range(12, 22) if seen(k / 20) <= sliver), 1.1)


def _reshape(rng: np.random.Generator, avatar: Avatar) -> Avatar:
    """Swell or shrink the space around each feature, and the morphs along with it."""
    mouth, eye_size = avatar.mouth_centre(), rng.uniform(-0.1, 0.05)
    swellings = [  # centre, radii, growth along each axis
        *((avatar.eye_centre(eye), (0.032, 0.032, 0.045), eye_size) for eye in EYES),
        (mouth, (0.05, 0.03, 0.06), (rng.uniform(-0.12, 0.12), 0, 0)),
        (mouth, (0.04, 0.018, 0.03), (0, rng.uniform(-0.35, 0.05), 0)),
        (mouth * (1, 0.5, 1), (0.028, 0.025, 0.04), rng.normal(0, (0.08, 0.04, 0.1))),
        (mouth * (1, 0.4, 0), (0.14, 0.12, 0.12), (*rng.normal(0, 0.035, 2), 0)),
    ]

    def warp(points: np.ndarray) -> np.ndarray:
        shifts = (bump(points, c, r)[:, None] * (points - c) * growth for c, r, growth in swellings)
        return (points + sum(shifts)).astype(np.float32)

    positions, morphs = warp(avatar.positions), {}
    for name, morph in avatar.morphs.items():
        moved = morph.any(1)
        morphs[name] = np.zeros_like(morph)
        morphs[name][moved] = warp(avatar.positions[moved] + morph[moved]) - positions[moved]
    return replace(avatar, positions=positions, morphs=morphs)
