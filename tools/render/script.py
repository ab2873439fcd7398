"""Decide which actions a clip shows, and when."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tools.render.curves import Event, Take, log_uniform
from tools.render.gestures import GESTURES, REGION, REGIONS, Gesture

ACTIONS = (*REGION, "AU45")
SLIGHT = 0.25  # the weakest peak, as a share of the extreme
HELD = 0.35  # the weakest of a held action but a smile, since nothing shows the face without it
BLINK = 0.5  # seconds for which both eyes may close in AU45; any longer is AU43
NEUTRAL_STILLS = 0.23
HOLDING_CLIPS = 0.35  # of those that are not calm

Script = dict[str, list[Event]]


def write_script(rng: np.random.Generator, take: Take, possible: Collection[str]) -> Script:
    """The events of every action, in order. `possible` names the actions that the head has."""
    allowed = {*possible, "AU43"}
    if not take.natural:
        coded = {f"AU{au}" for au in take.aus}
        allowed &= coded | {"teeth"} | ({"lips", "jaw"} if coded & {"AU25", "AU26"} else set())
    gestures = [gesture for gesture in GESTURES if allowed.issuperset(gesture.actions)]
    rest = max(round(0.2 * take.fps), 3)
    booked: dict[str, list[Event]] = {region: [] for region in REGIONS}
    script: Script = {}
    for gesture, held in _cast(rng, take, gestures):
        extras = [a for a, chance in gesture.extras.items() if rng.random() < chance]
        actions = [*gesture.actions, *(action for action in extras if action in allowed)]
        taken = [event for action in actions for event in booked[REGION[action]]]
        shape = _shape(rng, take, gesture, held)
        for event in [shape] if held else _placings(rng, take, shape):
            if _is_clear(event, taken, rest):
                for k, action in enumerate(actions):
                    own = _follow(rng, event) if k else event
                    own = replace(own, peak=1) if action == "AU43" else own
                    script.setdefault(action, []).append(_lean(rng, action, own))
                    booked[REGION[action]].append(event)
                break
    if (take.natural or 45 in take.aus) and not take.still:
        script["AU45"] = _blinks(rng, take, script.get("AU43", []))
    return {action: sorted(events, key=lambda e: e.start) for action, events in script.items()}


def _cast(
    rng: np.random.Generator, take: Take, gestures: list[Gesture]
) -> list[tuple[Gesture, bool]]:
    """The gestures to find room for, and whether each is held from the first frame to the last."""
    if not gestures:
        return []
    rates = np.array([gesture.rate for gesture in gestures])
    seconds = take.frames / take.fps
    if take.still:
        held, passing = (rng.random() >= NEUTRAL_STILLS) * int(rng.integers(1, 6)), 0
    elif take.calm:
        rates *= [gesture.in_conversation for gesture in gestures]
        held, passing = 0, rng.poisson(0.3 * seconds)
    elif take.natural:
        held = (rng.random() < HOLDING_CLIPS) * int(rng.integers(1, 3))
        passing = rng.poisson(seconds * rng.uniform(0.8, 3))
    else:  # as many different gestures as there is room for
        order = np.argsort(rng.exponential(1 / rates))
        return [(gestures[k], False) for k in np.resize(order, int(seconds) + 1)]
    drawn = rng.choice(len(gestures), held + passing, p=rates / rates.sum())
    return [(gestures[index], k < held) for k, index in enumerate(drawn)]


def _shape(rng: np.random.Generator, take: Take, gesture: Gesture, held: bool) -> Event:
    """A gesture's strength, side and phases. Unless it is held, it starts at frame 0."""
    one_sided = rng.random() < gesture.one_sided * (take.natural or gesture.one_sided == 1)
    asymmetry = float(rng.choice((-1, 1))) if one_sided else 0
    weakest = HELD if held and "AU12" not in gesture.actions else SLIGHT
    peak = weakest + (1 - weakest) * rng.random() ** (1.3 if take.calm else 0.8)
    if held:
        return Event(-9, -5, take.frames + 5, take.frames + 9, peak, asymmetry)
    if take.natural:  # most are quick
        onset, offset = 0.08 * 25 ** rng.beta(1.2, (1.7, 1.4))
        apex = log_uniform(rng, 0.12, 2.5)
    else:
        onset, apex, offset = rng.uniform((0.25, 0.4, 0.3), (0.6, 1.2, 0.7))
    if "AU43" in gesture.actions:
        onset, offset = (min(slope / 2, 0.3 if one_sided else 0.7) for slope in (onset, offset))
        apex = apex / 2 if one_sided else max(apex, BLINK + 0.1)
    rise, stay, fall = (max(round(seconds * take.fps), 1) for seconds in (onset, apex, offset))
    return Event(0, rise, rise + stay - 1, rise + stay + fall - 1, peak, asymmetry)


def _placings(rng: np.random.Generator, take: Take, shape: Event) -> list[Event]:
    """The event at a few random times. A natural clip's edges may cut all but some of its apex."""
    first, last = 1, take.frames - 2 - shape.end
    if take.natural and (last < first or rng.random() < 0.3):
        first, last = -shape.apex_end, take.frames - 1 - shape.apex_start
    starts = rng.integers(first, last + 1, 8).tolist() if first <= last else []
    return [shape.delayed(start) for start in starts]


def _is_clear(event: Event, others: list[Event], rest: int) -> bool:
    return all(event.end + rest < other.start or other.end + rest < event.start for other in others)


def _follow(rng: np.random.Generator, leader: Event) -> Event:
    """An event that goes with another: within a frame of it, and about as strong."""
    lag = int(rng.integers(2)) * (leader.apex_end > leader.apex_start)
    return replace(
        leader,
        start=leader.start + lag,
        apex_start=leader.apex_start + lag,
        end=leader.end + int(rng.integers(2)),
        peak=float(np.clip(leader.peak * rng.uniform(0.7, 1.25), min(leader.peak, HELD), 1)),
    )


def _lean(rng: np.random.Generator, action: str, event: Event) -> Event:
    """Few actions are quite symmetric, and a one-sided one often stirs the other side too."""
    if REGION[action] == "jaw" or action in ("AU17", "AU18", "AU24"):
        return replace(event, asymmetry=0)
    if action == "AU43":
        return event
    if event.asymmetry:
        return replace(event, asymmetry=event.asymmetry * min(rng.uniform(0.6, 1.4), 1))
    most = 0.5 if action in ("AU2", "AU10", "AU12", "AU14") else 0.25
    return replace(event, asymmetry=most * rng.uniform(-1, 1) ** 3)


def _blinks(rng: np.random.Generator, take: Take, closures: list[Event]) -> list[Event]:
    """Blinks at a rate of the clip's own, a quarter of them incomplete, while the eyes are open."""
    interval = take.fps * rng.uniform(1.3, 3.5)
    blinks: list[Event] = []
    start = int(rng.uniform(0, min(interval, take.frames / 2)))
    while True:
        frames_at_25 = (
            rng.choice([1, 2, 3], p=[0.5, 0.4, 0.1]),
            rng.choice([1, 2, 4], p=[0.5, 0.4, 0.1]),
            log_uniform(rng, 1.7, 5.4),
        )
        closing, closed, opening = (max(round(n * take.fps / 25), 1) for n in frames_at_25)
        apex_start = start + closing
        apex_end = apex_start + closed - 1
        peak = rng.uniform(0.7, 0.95) if rng.random() < 0.25 else 1
        blink = Event(start, apex_start, apex_end, apex_end + opening, peak)
        if blink.apex_end >= take.frames:
            return blinks
        if _is_clear(blink, closures, 1):
            blinks.append(blink)
        start = blink.end + 3 + int(rng.gamma(2, interval / 2))
