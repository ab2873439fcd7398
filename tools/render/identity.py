"""Make a person of a head: proportions, a resting expression, lines and glasses of their own."""

from dataclasses import dataclass, replace

import numpy as np

from tools.render.creases import Lines
from tools.render.glasses import Glasses
from tools.render.head import EYES, Head, bump


@dataclass(frozen=True)
class Person:
    head: Head
    rest: dict[str, float]  # morph weights
    stretch: np.ndarray  # (3,) applied after posing, which keeps the eyeballs round as they turn
    lines: Lines
    glasses: Glasses | None = None
    mirrored: bool = False  # the pictures are flipped, so the head's left is the person's right


def personify(rng: np.random.Generator, head: Head, natural: bool) -> Person:
    lines = Lines.draw(rng)
    if not natural:
        return Person(head, {}, np.ones(3), lines)
    stretch = np.exp(rng.normal(0, (0.025, 0.03, 0.04)))
    glasses = Glasses.draw(rng) if rng.random() < 0.2 else None
    rest, mirrored = head.rig.resting_face(rng), rng.random() < 0.5
    return Person(_reshape(rng, head), rest, stretch, lines, glasses, mirrored)


def _reshape(rng: np.random.Generator, head: Head) -> Head:
    """Swell or shrink the space around each feature, with the morphs, and shift the brows."""
    mouth, eye_size = head.mouth, np.full(3, rng.uniform(-0.1, 0.05))
    swellings = [  # centre, radii, growth along each axis
        *((head.eye_centre(eye), (0.032, 0.032, 0.045), eye_size) for eye in EYES),
        (mouth, (0.05, 0.03, 0.06), (rng.uniform(-0.09, 0.09), 0, 0)),
        (mouth, (0.04, 0.018, 0.03), (0, rng.uniform(*head.rig.lip_growth), 0)),
        (mouth * (1, 0.5, 1), (0.028, 0.025, 0.04), rng.normal(0, (0.07, 0.04, 0.1))),
        (mouth * (1, 0.4, 0), (0.14, 0.12, 0.12), (*rng.normal(0, 0.03, 2), 0)),
        (mouth * (1, 1.15, 0), (0.09, 0.05, 0.1), (*rng.normal(0, (0.04, 0.06)), 0)),  # the jaw
    ]
    positions, scale = head.positions.copy(), np.ones_like(head.positions)
    for centre, radii, growth in swellings:
        local = np.outer(bump(head.positions, centre, radii), np.array(growth, np.float32))
        positions += local * (head.positions - centre.astype(np.float32))
        scale += local
    brows = bump(head.positions, (0, 0.032, 0), (0.08, 0.022, 0.08))
    positions[:, 1] += rng.uniform(-0.0018, 0.0015) * brows
    morphs = {name: morph * scale for name, morph in head.morphs.items()}
    return replace(head, positions=positions, morphs=morphs)
