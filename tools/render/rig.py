"""What a kind of head does for each action, as weights of its morphs.

A morph named with "{0}" has a left ("L") and a right ("R") half. A pair of numbers is a range,
from which each clip draws a weight, since no two faces make an action alike.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tools.render.curves import Curves

Range = tuple[float, float]
Recipe = dict[str, float | Range]


@dataclass(frozen=True)
class Rig:
    kind: str  # as the manifest names it
    actions: dict[str, Recipe]  # at each action's extreme; see `acting` for those that are no AU
    resting: dict[str, Range]  # in a face at rest
    lids: tuple[str, ...]  # the morphs that give way as an eye shuts
    lip_growth: Range  # by how much a person's lips may be fuller than the head's

    @property
    def morphs(self) -> frozenset[str]:
        names = set(self.resting).union(*self.actions.values())
        return frozenset(name.format(side) for name in names for side in "LR")

    def shows(self, au: int) -> bool:
        """Whether the AU can be coded. AU25 and AU26 are measured, and AU43 and AU45 are "shut"."""
        return au in (25, 26, 43, 45) or f"AU{au}" in self.actions

    def weights(self, **intensities: float) -> dict[str, float]:
        """The morph weights of actions made on both sides, in the average manner."""
        weights: dict[str, float] = defaultdict(float)
        for action, intensity in intensities.items():
            for morph, weight in self.actions[action].items():
                for name in sorted({morph.format(side) for side in "LR"}):
                    weights[name] += intensity * float(np.mean(weight))
        return dict(weights)

    def resting_face(self, rng: np.random.Generator) -> dict[str, float]:
        """A person's own morph weights at rest, not quite symmetric."""
        face = {}
        for morph, (low, high) in self.resting.items():
            weight = rng.uniform(low, high)
            for side in "LR":
                face[morph.format(side)] = weight + rng.normal(0, 0.06 * (high - low))
        return face

    def animate(
        self, rng: np.random.Generator, sides: dict[str, Curves], rest: dict[str, float]
    ) -> Curves:
        """Each morph's weight in every frame, from each action's intensity on each side."""
        frames = len(sides["L"]["shut"])
        weights: Curves = defaultdict(lambda: np.zeros(frames))
        for morph, weight in rest.items():
            weights[morph] += weight
        for action, recipe in self.actions.items():
            for morph, usual in recipe.items() if action != "shut" else ():
                low, high = usual if isinstance(usual, tuple) else (0.85 * usual, 1.15 * usual)
                weight = low + (high - low) * rng.random()
                for side, actions in sides.items():
                    # A morph without sides gets half of its weight from each.
                    share = 1 if "{" in morph else 0.5
                    weights[morph.format(side)] += share * weight * actions[action]
        (lid,) = self.actions["shut"]
        for side, actions in sides.items():  # closing covers a share of what opening is left
            for morph in (lid, *self.lids):
                weights[morph.format(side)] *= 1 - actions["shut"]
            weights[lid.format(side)] += actions["shut"]
        return dict(weights)
