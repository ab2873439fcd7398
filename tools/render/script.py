"""Decide which actions a clip shows, and when.

An action is an AU ("AU12") or a movement that has no label of its own ("teeth"). Actions come
in gestures, and the gestures of one channel take turns, so an AU's events never overlap.
"""

from dataclasses import dataclass, replace

import numpy as np

from tools.render.curves import Event, Take, log_uniform

SLIGHT = 0.3  # the weakest peak, as a share of the extreme
WEAKEST = {"AU43": 0.9}
FAINT_SMILE = 0.2  # the weakest on a still face, where no speech hides it


@dataclass(frozen=True)
class Gesture:
    actions: tuple[str, ...]
    rate: float  # times in ten seconds
    extras: tuple[tuple[str, float], ...] = ()  # actions that may join in, with their chances
    pace: float = 1  # its durations, relative to a brow's


BROWS = (
    Gesture(("AU1", "AU2"), 1.6, (("wide", 0.4),)),
    Gesture(("AU4",), 1.3, (("cheeks", 0.2),), pace=1.2),
    Gesture(("AU1",), 0.3),
    Gesture(("AU2",), 0.4),
    Gesture(("AU1", "AU4"), 0.25),
    Gesture(("AU9",), 1),
)
MOUTH = (
    Gesture(("AU12",), 1, (("cheeks", 0.5),), pace=1.1),
    Gesture(("AU12", "teeth"), 1, (("cheeks", 0.75), ("laugh", 0.4)), pace=1.2),
    *(Gesture((f"AU{au}",), 1) for au in (10, 15, 16, 17, 18)),
)
JAW = (Gesture(("lips",), 0.8), Gesture(("jaw",), 1.2), Gesture(("chew",), 0.15))
LIDS = (Gesture(("AU5",), 1), Gesture(("AU7",), 1, pace=1.4), Gesture(("AU43",), 1))
# In the natural style these play even when they are not coded, as hard negatives.
DISTRACTORS = ("AU5", "AU7", "AU10", "AU15", "AU16", "AU17", "AU18")
OCCASIONAL = (*DISTRACTORS, "AU9", "AU43")

Script = dict[str, list[Event]]


def write_script(rng: np.random.Generator, take: Take) -> Script:
    """The events of every action, in order."""
    coded = {f"AU{au}" for au in take.aus}
    script: Script = {}
    for channel in (BROWS, MOUTH, JAW, LIDS):
        gestures = []
        for gesture in channel:
            uncoded = {action for action in gesture.actions if action.startswith("AU")} - coded
            if channel is JAW:
                wanted = 0.4 if take.natural else float(bool(coded & {"AU25", "AU26"}))
            elif not take.natural:
                wanted = float(not uncoded)
            elif gesture.actions[0] in OCCASIONAL:
                wanted = 0.35 * uncoded.issubset(DISTRACTORS)
            else:
                wanted = 0.55 * (not uncoded)  # in conversation a face is mostly at rest
            gestures.append(replace(gesture, rate=gesture.rate * wanted))
        if take.still:
            played = _photograph(rng, take, gestures, channel)
        elif take.natural and channel in (BROWS, MOUTH) and rng.random() < 0.07:
            # Some people smile or frown from the first frame to the last.
            played = _hold(rng, take, gestures[:2], (0.55, 0.9))
        else:
            played = _schedule(rng, take, gestures)
        for gesture, event in played:
            extras = [action for action, chance in gesture.extras if rng.random() < chance]
            for k, action in enumerate([*gesture.actions, *extras]):
                script.setdefault(action, []).append(_follow(rng, event) if k else event)
    if (take.natural or 45 in take.aus) and not take.still:
        script["AU45"] = _blinks(rng, take, script.get("AU43", []))
    return script


def _photograph(
    rng: np.random.Generator, take: Take, gestures: list[Gesture], channel: tuple[Gesture, ...]
) -> list[tuple[Gesture, Event]]:
    """Often a smile, and never the brows: in one picture, raised ones pass for high ones."""
    if channel is MOUTH and rng.random() < 0.5:
        return _hold(rng, take, gestures[:2], (FAINT_SMILE, 0.8))
    others = [gesture for gesture in gestures if "AU12" not in gesture.actions]
    return (
        _hold(rng, take, others, (0.5, 1)) if channel is not BROWS and rng.random() < 0.12 else []
    )


def _hold(
    rng: np.random.Generator, take: Take, gestures: list[Gesture], peaks: tuple[float, float]
) -> list[tuple[Gesture, Event]]:
    """One of the gestures, at its apex throughout."""
    if not (possible := [gesture for gesture in gestures if gesture.rate]):
        return []
    gesture = possible[rng.integers(len(possible))]
    peak = max(rng.uniform(*peaks), WEAKEST.get(gesture.actions[0], 0))
    return [(gesture, Event(-9, -5, take.frames + 5, take.frames + 9, peak))]


def _schedule(
    rng: np.random.Generator, take: Take, gestures: list[Gesture]
) -> list[tuple[Gesture, Event]]:
    """Gestures one after another, each with some of its apex inside the clip."""
    cast = []
    for gesture in gestures:
        count = int(gesture.rate * take.frames / take.fps / 10 + rng.random())
        cast += [gesture] * max(count, gesture.rate >= 1)
    cast = [cast[k] for k in rng.permutation(len(cast))]
    rest = max(round(0.2 * take.fps), 3)
    cast = cast[: take.frames // (3 * rest)]
    if not cast:
        return []
    phases = np.array([_phases(rng, take.natural) * g.pace * take.fps for g in cast])
    room = (0.7 if take.natural else 0.6) * take.frames - rest * len(cast)
    phases = (phases * min(room / phases.sum(), 1)).astype(int).clip(1)
    early = late = 0
    if take.natural:  # the clip's edges may cut the first and the last
        early = (rng.random() < 0.25) * int(rng.integers(phases[0, :2].sum()))
        late = (rng.random() < 0.25) * int(rng.integers(phases[-1, 1:].sum()))
    slack = take.frames - phases.sum() - rest * (len(cast) - 1) + early + late
    shares = rng.dirichlet(np.full(len(cast) + 1, 1.5))
    shares[[0, -1]] *= (early == 0, late == 0)
    gaps = (max(slack, 0) * shares / (shares.sum() or 1)).astype(int)
    played, start = [], -early
    for gesture, gap, (onset, apex, offset) in zip(cast, gaps, phases, strict=False):
        start += gap
        bounds = start + np.array([0, onset, onset + apex - 1, onset + apex + offset - 1])
        first, apex_start, apex_end, end = bounds.tolist()
        peak = rng.uniform(WEAKEST.get(gesture.actions[0], SLIGHT), 1)
        played.append((gesture, Event(first, apex_start, apex_end, end, peak)))
        start = end + 1 + rest
    return played


def _phases(rng: np.random.Generator, natural: bool) -> np.ndarray:
    """Seconds of onset, apex and offset."""
    spontaneous, deliberate = (
        ((0.12, 0.6), (0.12, 2.5), (0.16, 0.8)),
        ((0.25, 0.6), (0.4, 1.2), (0.3, 0.7)),
    )
    return np.array(
        [log_uniform(rng, *bounds) for bounds in (spontaneous if natural else deliberate)]
    )


def _follow(rng: np.random.Generator, leader: Event) -> Event:
    """An event that goes with another: within a frame of it, and about as strong."""
    lag = int(rng.integers(2)) * (leader.apex_end > leader.apex_start)
    return replace(
        leader,
        start=leader.start + lag,
        apex_start=leader.apex_start + lag,
        end=leader.end + int(rng.integers(2)),
        peak=float(np.clip(leader.peak * rng.uniform(0.75, 1.25), SLIGHT, 1)),
    )


def _blinks(rng: np.random.Generator, take: Take, closures: list[Event]) -> list[Event]:
    """Blinks at a rate of the clip's own, a quarter of them incomplete, while the eyes are open."""
    interval = take.fps * rng.uniform(1.3, 3.5)
    blinks: list[Event] = []
    start = int(rng.uniform(0, min(interval, take.frames / 2)))
    while True:
        frames_at_25 = rng.choice([1, 2, 3], p=[0.5, 0.4, 0.1]), 1, log_uniform(rng, 1.7, 5.4)
        closing, closed, opening = (max(round(n * take.fps / 25), 1) for n in frames_at_25)
        apex_start = start + closing
        apex_end = apex_start + closed * int(rng.integers(1, 3)) - 1
        peak = rng.uniform(0.7, 0.95) if rng.random() < 0.25 else 1
        blink = Event(start, apex_start, apex_end, apex_end + opening, peak)
        if blink.apex_end >= take.frames:
            return blinks
        if all(blink.end < other.start - 1 or other.end + 1 < start for other in closures):
            blinks.append(blink)
        start = blink.end + 3 + int(rng.gamma(2, interval / 2))
