"""Babble: phrases of random syllables, as the strength of each sound in each frame."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from tools.render.curves import Curves, Take, log_uniform

VOWELS = ("ah", "aw", "eh", "ee", "ih", "uh", "oo")
CONSONANTS = ("f", "s", "sh", "k", "t")
# "seal" is 1 where p, b or m presses the lips together, and "voice" during a phrase.
SOUNDS = (*VOWELS, *CONSONANTS, "seal", "voice")


def babble(rng: np.random.Generator, take: Take) -> Curves:
    """Speech for some of most natural clips; a posed clip or a still is silent."""
    if take.still or not take.natural or (not take.calm and rng.random() < 0.5):
        return {sound: np.zeros(take.frames) for sound in SOUNDS}
    share = rng.uniform(0.7 if take.calm else 0.25, 0.95)
    loudness, syllable = rng.uniform(0.6, 1.4), 1 / rng.uniform(3.2, 5.2)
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
    table = [[weights.get(sound, 0) for sound in SOUNDS] for _, weights in keys]
    curves = PchipInterpolator([time for time, _ in keys], table)(take.seconds)
    return dict(zip(SOUNDS, curves.T, strict=True))


def _sound(rng: np.random.Generator, sounds: tuple[str, ...], loudness: float) -> dict[str, float]:
    return {str(rng.choice(sounds)): loudness * rng.uniform(0.6, 1.25), "voice": 1}
