"""Combine a script, speech and gaze into each action's intensity on each side of the face."""

import numpy as np

from tools.render.curves import Curves, Take, drift
from tools.render.motion import Motion
from tools.render.script import ACTIONS, Script

# These keep the lips too busy to talk or, but for AU18 and "funnel", to open.
CLOSED_MOUTH = ("AU14", "AU17", "AU24", "suck", "puff")
SILENT = (*CLOSED_MOUTH, "AU18", "funnel")
OPENINGS = ("laugh", "lips", "jaw", "chew")
FRONT_SOUNDS = {"ah": 0.9, "eh": 0.95, "ee": 1, "ih": 0.9, "s": 0.65, "k": 0.65, "t": 0.55}
FIDGETS = ("AU1", "AU2", "AU4", "AU7", "AU12", "AU15", "AU17")


def play(rng: np.random.Generator, take: Take, script: Script) -> dict[str, Curves]:
    """Each scripted action's intensity in every frame, on the left ("L") and the right ("R")."""
    sides = {side: {action: np.zeros(take.frames) for action in ACTIONS} for side in "LR"}
    for action, events in script.items():
        for event in events:
            curve = event.curve(rng, take, wobble=0 if action in ("AU43", "AU45") else 0.06)
            sides["L"][action] += curve * min(1 + event.asymmetry, 1)
            sides["R"][action] += curve * min(1 - event.asymmetry, 1)
    return sides


def stronger_side(sides: dict[str, Curves]) -> Curves:
    return {action: np.maximum(left, sides["R"][action]) for action, left in sides["L"].items()}


def act(
    rng: np.random.Generator, take: Take, played: dict[str, Curves], speech: Curves, motion: Motion
) -> dict[str, Curves]:
    """What was played, with the sounds of speech and the movements that follow from the rest:

    - "shut": an eye closes, for AU43 or AU45;
    - "look_down", "look_up", "look_in", "look_out": the lids follow the gaze, 1 at 30°;
    - "worry": raised and lowered at once, the inner brow goes up and in rather than staying put;
    - "spread": the lips widen on front sounds.
    """
    both = stronger_side(played)

    def free_of(actions: tuple[str, ...]) -> np.ndarray:
        return (1 - 4 * np.max([both[action] for action in actions], axis=0)).clip(0)

    smile, free = both["AU12"].clip(0, 1), free_of(SILENT)
    sounds = {sound: curve * free * (1 - 0.35 * smile) for sound, curve in speech.items()}
    voice = sounds["voice"] = speech["voice"] * free
    front = sum(share * sounds[sound] for sound, share in FRONT_SOUNDS.items())
    sounds["spread"] = rng.uniform(0.2, 1) * np.clip(front, 0, 1) * (1 - smile)
    # No face is quite still; this stays well below the slightest event.
    fidgets = {au: take.natural * 0.035 * np.tanh(drift(rng, take, 0.4)) for au in FIDGETS}
    yaw, pitch = motion.gaze.T / 30
    sides = {}
    for side, outwards in (("L", yaw), ("R", -yaw)):
        own = sides[side] = played[side] | sounds
        for action in OPENINGS:
            own[action] = own[action] * (1 - voice) * free_of(CLOSED_MOUTH)
        own["teeth"] = np.tanh(1.8 * np.minimum(own["teeth"], own["AU12"]))
        own["teeth"] *= (1 - speech["seal"]) * (1 - 0.3 * voice)
        own["worry"] = np.minimum(own["AU1"], own["AU4"])
        own["shut"] = np.maximum(own["AU43"], own["AU45"])
        narrowed = np.maximum(own["AU6"], own["AU7"])
        own["look_down"] = pitch.clip(0) * (1 - 0.8 * np.maximum(narrowed, own["AU5"]))
        own["look_up"] = (-pitch).clip(0) * (1 - narrowed)
        own["look_out"], own["look_in"] = outwards.clip(0), (-outwards).clip(0)
        own["AU7"] = own["AU7"] * (1 - 0.5 * own["AU6"])  # together they still leave a slit
        own |= {au: own[au] + fidget for au, fidget in fidgets.items()}
    return sides
