"""Where the head and the eyes point."""

from dataclasses import dataclass

import numpy as np

from tools.render.curves import Take, drift, steps

LIMITS = np.array([38, 28, 22])  # degrees of yaw, pitch and roll


@dataclass(frozen=True)
class Motion:
    """Angles are in degrees: yaw to the person's left, pitch downwards."""

    head: np.ndarray  # (T, 3) yaw, pitch, roll
    gaze: np.ndarray  # (T, 2) yaw and pitch of the eyes in the head
    sway: np.ndarray  # (T, 3) the body's shift in metres

    def mirrored(self) -> "Motion":
        return Motion(self.head * (-1, 1, -1), self.gaze * (-1, 1), self.sway * (-1, 1, 1))


def move(rng: np.random.Generator, take: Take, voice: np.ndarray) -> Motion:
    """Turns, nods and glances; a posed clip keeps only a trace of them."""
    energy = rng.uniform(0.3, 1.3) if take.natural else 0.2
    slow, quick = (np.column_stack([drift(rng, take, s) for _ in range(3)]) for s in (0.7, 0.13))
    count = take.frames // take.fps * 3 + 3
    turns = steps(rng, take, rng.normal(0, (10, 5, 3), (count, 3)), hold=1.8, move=0.6)
    nods = quick * (0.9, 1.6, 0.6) * (0.3 + voice[:, None])
    offset = rng.normal(0, (10, 8, 4.5) if take.natural else (2, 2, 1))
    # Some people look far down now and then, as at a page, with both head and eyes.
    reads = take.hard and rng.random() < 0.35
    reading = reads * steps(rng, take, 1.0 * (rng.random(count) < 0.5), hold=1.5, move=0.5)
    reach = 0.6 if take.natural and not take.hard else 1
    wanted = reach * (offset + energy * turns) + energy * (slow * (3, 2, 2) + nods)
    wanted[:, 1] += rng.uniform(5, 35) * reading
    head = LIMITS * np.tanh(wanted / LIMITS)
    head[:, :2] += take.turn

    glances = rng.normal(0, 1, (count, 2))
    if take.natural:
        away, down = (rng.random(count) < chance for chance in (0.3, rng.uniform(0, 0.2)))
        glances[away] = rng.normal(0, (13, 6), (away.sum(), 2))
        glances[down, 1] = rng.uniform(12, 28, down.sum())
    # The eyes stay on what they look at while the head moves.
    gaze = steps(rng, take, glances, hold=0.9, move=0.12) - 0.7 * head[:, :2]
    gaze[:, 1] += reading * (rng.uniform(18, 34) - gaze[:, 1])
    sway = energy * np.column_stack([drift(rng, take, 0.9) for _ in range(3)]) * 0.007
    return Motion(head, gaze.clip((-26, -18), (26, 34)), sway)
