"""Babble: phrases of random syllables, as weights of the avatars' speech shapes."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from tools.render.curves import Take, log_uniform

# Each shape's weight at ordinary loudness. "ee" (TD_I, H_EST) is the one most like a smile.
VOWELS = {"AE_AA": 0.4, "AO_a": 0.45, "Ax_E": 0.8, "TD_I": 0.85, "H_EST": 0.7, "UH_OO": 0.65}
VOWELS |= {"UW_U": 0.95}
CONSONANTS = {"FV": 0.8, "S": 0.95, "SH_CH": 0.75, "KG": 0.65, "TD_I": 0.5}
SHAPES = [*(VOWELS | CONSONANTS), "seal", "voice"]


@dataclass(frozen=True)
class Speech:
    shapes: dict[str, np.ndarray]  # morph weights in each frame
    seal: np.ndarray  # 1 where p, b or m presses the lips together
    voice: np.ndarray  # 1 during a phrase


def babble(rng: np.random.Generator, take: Take) -> Speech:
    """Speech for about half of a natural clip; a posed clip or a still is silent."""
    share = rng.uniform(0.15, 0.9)
    loudness, syllable = rng.uniform(0.6, 1.25), 1 / rng.uniform(3.2, 5.2)
    keys: list[tuple[float, dict[str, float]]] = [(-4.0, {})]  # seconds, weights
    time = rng.uniform(-3, 0)
    while time < take.frames / take.fps:
        start, end = time, time + log_uniform(rng, 0.8, 3.5)
        keys.append((time, {}))
        time += 0.12
        while time < end:
            length = syllable * rng.uniform(0.7, 1.45)
            if rng.random() < 0.27:
                keys += [(time + hold * length, {"seal": 1, "voice": 1}) for hold in (0, 0.25)]
            else:
                keys.append((time, _sound(rng, CONSONANTS, loudness**0.5)))
            keys.append((time + 0.6 * length, _sound(rng, VOWELS, loudness)))
            time += length
        keys.append((time + 0.1, {}))
        time += 0.2 + (time - start) * (1 - share) / share * rng.uniform(0.5, 1.5)
    keys.append((time, {}))
    table = [[weights.get(shape, 0) for shape in SHAPES] for _, weights in keys]
    curves = PchipInterpolator([time for time, _ in keys], table)(take.seconds)
    *shapes, seal, voice = curves.T * (take.natural and not take.still)
    return Speech(dict(zip(SHAPES, shapes, strict=False)), seal, voice)


def _sound(rng: np.random.Generator, shapes: dict[str, float], loudness: float) -> dict[str, float]:
    shape = str(rng.choice(list(shapes)))
    return {shape: shapes[shape] * loudness * rng.uniform(0.6, 1.25), "voice": 1}
