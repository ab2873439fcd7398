"""Turn actions, speech and gaze into the weights of an avatar's morphs.

A morph named with "{0}" has a left and a right half. "knit", "cheek", "corner" and "curl" are
not the library's: `identity` makes them.
"""

from collections import defaultdict
from itertools import product

import numpy as np

from tools.render.curves import Take, drift
from tools.render.motion import Motion
from tools.render.script import Script
from tools.render.speech import Speech

# The weights at an action's extreme.
RIG: dict[str, dict[str, float]] = {
    "AU1": {"{0}browUp": 1.1, "{0}sad": 0.85},
    "AU2": {"{0}{0}browUp": 1.7, "{0}browUp": 0.45},
    "AU4": {"{0}browDown": 1.2, "{0}{0}browDown": 1.1, "{0}knit": 1.0},
    "AU5": {"{0}eyeOpen": 1.3},
    "AU7": {"{0}lowLid": 0.9, "{0}squint": 0.1},
    "AU9": {"{0}disgust": 1.3, "{0}browDown": 0.45, "{0}cheek": 0.6},
    "AU10": {"{0}lipUp": 0.75},
    "AU12": {"{0}smileClose": 1.5, "{0}corner": 1.0, "{0}cheek": 0.5},
    "AU15": {"{0}mouthSad": 1.5},
    "AU16": {"{0}lipDown": 0.8},
    "AU17": {"Chin": 2.0},
    "AU18": {"Kiss": 1.2},
    "AU43": {},  # the lids close from wherever they are: see _lids
    "AU45": {},
    "teeth": {},  # opens the smile that it goes with
    "cheeks": {"{0}squint": 0.22, "{0}lowLid": 0.3, "{0}cheek": 0.5},
    "wide": {"{0}eyeOpen": 0.6},
    "laugh": {"MouthOpen": 0.45},
    "lips": {"{0}lipUp": 0.15, "{0}lipDown": 0.3, "MouthOpen": 0.12},
    "jaw": {"MouthOpen": 1.15},
    "chew": {"Chew": 1.2},
}
# The most by which one side of an action may be weaker than the other.
LOPSIDED = {"AU1": 0.25, "AU2": 0.6, "AU4": 0.25, "AU10": 0.6, "AU12": 0.5}
OPEN_SMILE = {"{0}smileOpen": 1, "{0}smileClose": -0.8, "{0}lipUp": 0.12, "MouthOpen": 0.04}
FRONT_SOUNDS = {"AE_AA": 2.4, "Ax_E": 1.2, "TD_I": 1.1, "H_EST": 1.3, "S": 0.7, "KG": 1.0}
SPREAD_LIPS = {"{0}smileClose": 0.5, "{0}corner": 0.35, "{0}lipDown": 0.35}
OPENINGS = ("laugh", "lips", "jaw", "chew")
# The range of each morph's weight in a face at rest.
RESTING = {
    "{0}browUp": (-0.3, 0.35),
    "{0}{0}browUp": (-0.5, 0.4),
    "{0}knit": (-0.3, 0.3),
    "{0}eyeClose": (-0.05, 0.15),
    "{0}eyeOpen": (0, 0.5),
    "{0}lowLid": (-0.25, 0.25),
    "{0}smileClose": (-0.15, 0.12),
    "{0}mouthSad": (-0.1, 0.4),
    "{0}lipCorner": (-0.2, 0.3),
    "Chin": (0, 0.25),
    "MPB_Up": (0, 0.5),
}

Curves = dict[str, np.ndarray]


def resting_face(rng: np.random.Generator) -> dict[str, float]:
    """A person's own morph weights at rest, not quite symmetric."""
    face = {}
    for morph, (low, high) in RESTING.items():
        weight = rng.uniform(low, high)
        for side in "LR":
            face[morph.format(side)] = weight + rng.normal(0, 0.06 * (high - low))
    return face


def play(rng: np.random.Generator, take: Take, script: Script) -> dict[str, Curves]:
    """Each action's intensity in every frame, on the left ("L") and on the right ("R")."""
    sides = {side: {action: np.zeros(take.frames) for action in RIG} for side in "LR"}
    for action, events in script.items():
        for event in events:
            curve = event.curve(rng, take, wobble=0 if action in ("AU43", "AU45") else 0.06)
            loss = LOPSIDED.get(action, 0) * rng.random() ** 3
            for side, gain in zip(rng.permutation(["L", "R"]), (1, 1 - loss), strict=True):
                sides[side][action] += gain * curve
    return sides


def morph_weights(
    rng: np.random.Generator,
    take: Take,
    sides: dict[str, Curves],
    rest: dict[str, float],
    speech: Speech,
    motion: Motion,
) -> Curves:
    """Each morph's weight in every frame."""
    weights: Curves = defaultdict(lambda: np.zeros(take.frames))
    for morph, weight in rest.items():
        weights[morph] += weight
    if take.natural:  # no face is quite still; this stays well below the slightest event
        for morph in ("{0}browUp", "{0}{0}browUp", "{0}lowLid", "{0}mouthSad", "{0}lipCorner"):
            fidget = 0.05 * np.tanh(drift(rng, take, 0.4))
            for side in sides:
                weights[morph.format(side)] += fidget
    # No two faces make an action alike, so each morph has a strength of the clip's own.
    manner = {a: {m: w * rng.uniform(0.85, 1.15) for m, w in RIG[a].items()} for a in RIG}
    if take.natural:  # smiles range from a wide mouth to corners that only turn up
        curl = rng.random()
        manner["AU12"] = {m: w * (1 - 0.4 * curl) for m, w in manner["AU12"].items()}
        manner["AU12"]["{0}curl"] = 1.1 * curl
    toothiness = rng.uniform(0.8, 1.25)
    for side, actions in sides.items():
        for action, curve in actions.items():
            gain = 1 - speech.voice if action in OPENINGS else 1
            for morph, weight in manner[action].items():
                # A morph without sides gets half of its weight from each.
                weights[morph.format(side)] += weight * gain * curve / (1 if "{" in morph else 2)
        # Raised and lowered at once, the inner brow goes up and in rather than staying put.
        worry = np.minimum(actions["AU1"], actions["AU4"])
        weights[f"{side}pityful"] += 0.8 * worry
        weights[f"{side}browDown"] -= 0.3 * worry
        weights[f"{side}mouthSad"] *= (1 - 2.5 * actions["AU12"]).clip(0)  # a smile lifts any droop
        opened = toothiness * np.tanh(1.8 * np.minimum(actions["teeth"], actions["AU12"]))
        opened *= (1 - speech.seal) * (1 - 0.3 * speech.voice)
        for morph, weight in OPEN_SMILE.items():
            weights[morph.format(side)] += weight * opened
        _lids(weights, side, np.maximum(actions["AU43"], actions["AU45"]), motion.gaze[:, 1])
    smile = np.maximum(sides["L"]["AU12"], sides["R"]["AU12"]).clip(0, 1)
    for shape, curve in speech.shapes.items():
        weights[shape] += curve * (1 - 0.35 * smile)
    if take.natural:  # people spread their lips on front sounds more than the library's shapes do
        front = sum(share * speech.shapes[shape] for shape, share in FRONT_SOUNDS.items())
        spread = rng.uniform(0.2, 1) * np.clip(front, 0, 1) * (1 - smile)
        for side, (morph, weight) in product(sides, SPREAD_LIPS.items()):
            weights[morph.format(side)] += weight * spread
    for morph in ("MPB_Up", "MPB_Down", "MPB"):
        weights[morph] += 0.6 * speech.seal
    return dict(weights)


def _lids(weights: Curves, side: str, closure: np.ndarray, gaze_pitch: np.ndarray) -> None:
    """The upper lid follows the gaze, and a blink covers a share of what opening is left."""
    narrowed = weights[f"{side}lowLid"] / 2 + weights[f"{side}squint"]
    weights[f"{side}eyeClose"] += gaze_pitch.clip(0) / 60 * (1 - narrowed)
    weights[f"{side}eyeOpen"] -= gaze_pitch.clip(None, 0) / 35
    for morph in ("eyeClose", "eyeOpen", "lowLid", "squint"):
        weights[side + morph] *= 1 - closure
    weights[f"{side}eyeClose"] += closure
