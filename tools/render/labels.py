"""Label rows: from scripted events, or read from a measured curve."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from aupt.facs import runs
from tools.render.curves import Curves, Event
from tools.render.script import SLIGHT, Script

LEVELS = (0.4, 0.55, 0.7, 0.85)  # peaks from which B, C, D and E begin
APEX = 0.8  # a measured event is at its apex from the first to the last frame this near its peak
SIDED = ("AU1", "AU2", "AU4", "AU6", "AU10", "AU12", "AU14", "AU43")
# From the given intensity, an action looks so like these AUs that a coder could not rule them out.
MIMICS = {
    "AU1": {"AU2": 0.8},
    "AU2": {"AU1": 0.7},
    "AU4": {"AU7": 0.8},
    "AU6": {"AU7": 0.25},
    "AU7": {"AU6": 0.85},
    "AU9": {"AU10": 0.6, "AU7": 0.3, "AU6": 0.7, "AU4": 0.8},
    "AU12": {"AU6": 0.8, "AU7": 0.7},
    "AU14": {"AU24": 0.7},
    "AU17": {"AU24": 0.7, "AU15": 0.85},
    "AU20": {"AU16": 0.7, "AU15": 0.7},
    "AU24": {"AU17": 0.7},
    "funnel": {"AU18": 0.3},
    "suck": {"AU24": 0.3, "AU17": 0.5},
}
LIKE_SPEECH = ("AU10", "AU12", "AU15", "AU16", "AU20")  # at level A, while talking


@dataclass(frozen=True)
class Label:
    """A row of a label file."""

    au: str
    start_frame: int
    apex_start_frame: int | None
    apex_end_frame: int | None
    end_frame: int
    level: str = ""
    status: str = ""
    peak_asymmetry: float | None = None


@dataclass(frozen=True)
class Scale:
    """Millimetres at which a measured AU stops being absent, is present, and is extreme."""

    absent: float
    present: float
    extreme: float


LIP_GAP = Scale(absent=0.4, present=1.2, extreme=18)
JAW_DROP = Scale(absent=3.2, present=4, extreme=20)


def label(au: str, event: Event, frames: int) -> Label:
    """An event as far as a clip of so many frames shows it."""
    bounds = np.clip([event.start, event.apex_start, event.apex_end, event.end], 0, frames - 1)
    start, apex_start, apex_end, end = bounds.tolist()
    level = "ABCDE"[np.searchsorted(LEVELS, event.peak, side="right")]
    asymmetry = round(event.asymmetry, 2) if au in SIDED else None
    return Label(au, start, apex_start, apex_end, end, level, peak_asymmetry=asymmetry)


def scripted_labels(script: Script, actions: Curves, still: bool) -> list[Label]:
    """The script's events, and `unknown` where a coder could not tell. `actions` holds each
    action's intensity on its stronger side."""
    frames, labels = len(actions["voice"]), []
    doubts = {action: np.zeros(frames, bool) for action in actions}
    for action, mimicked in MIMICS.items():
        for au, intensity in mimicked.items():
            doubts[au] |= actions[action] >= intensity
    for action, events in script.items():
        for event in events:
            row = label(action, event, frames)
            span = slice(row.start_frame, row.end_frame + 1)
            talking = actions["voice"][span].mean() > 0.3
            hidden = talking and action in LIKE_SPEECH and row.level == "A"
            doubts[action][span] = hidden  # where an AU is made, nothing else can mimic it
            labels += [] if hidden else [row]
            if still and action == "AU43" and not event.asymmetry:
                doubts["AU45"][:] = True  # one picture does not tell how long the eyes stay shut
    for au, doubt in doubts.items():
        labels += [_unknown(au, first, last) for first, last in runs(doubt) if doubt[first]]
    return labels


def _unknown(au: str, first: int, last: int) -> Label:
    return Label(au, first, None, None, last, status="unknown")


def measured_labels(au: str, curve: np.ndarray, scale: Scale) -> list[Label]:
    """Events where the curve is surely present, and `unknown` where it is too small to call."""
    labels = []
    states = (curve > scale.absent).astype(int) + (curve >= scale.present)
    for first, last in runs(states):
        if states[first] == 1:
            labels.append(_unknown(au, first, last))
        elif states[first] == 2:
            # A dip to half of the peaks on both its sides ends one event, and the next begins.
            dips, _ = find_peaks(-np.log2(curve[first : last + 1]), prominence=1)
            for start, stop in pairwise([first, *(first + dips + 1).tolist(), last + 1]):
                labels.append(label(au, _read_event(curve, start, stop, scale), len(curve)))
    return labels


def _read_event(curve: np.ndarray, start: int, stop: int, scale: Scale) -> Event:
    peak = curve[start:stop].max()
    apex = start + np.flatnonzero(curve[start:stop] >= APEX * peak)
    strength = np.interp(peak, (scale.present, scale.extreme), (SLIGHT, 1))
    return Event(start, apex[0], apex[-1], stop - 1, strength)
