"""Label rows: from scripted events, or read from a measured curve."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from aupt.facs import runs
from tools.render.curves import Event
from tools.render.script import SLIGHT

LEVELS = (0.44, 0.58, 0.72, 0.86)  # peaks from which B, C, D and E begin
APEX = 0.8  # a measured event is at its apex from the first to the last frame this near its peak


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
    return Label(au, start, apex_start, apex_end, end, level)


def held(row: Label, frames: int) -> Label:
    """A photograph's label, for a clip that repeats it."""
    return replace(row, end_frame=frames - 1, apex_end_frame=None if row.status else frames - 1)


def passes_for_speech(smile: Event, voice: np.ndarray) -> bool:
    """A smile below level C while talking is too like the spread lips of speech to be coded."""
    return smile.peak < LEVELS[1] and voice[max(smile.start, 0) : smile.end + 1].mean() > 0.3


def measured_labels(au: str, curve: np.ndarray, scale: Scale) -> list[Label]:
    """Events where the curve is surely present, and `unknown` where it is too small to call."""
    labels = []
    states = (curve > scale.absent).astype(int) + (curve >= scale.present)
    for first, last in runs(states):
        if states[first] == 1:
            labels.append(Label(au, first, None, None, last, status="unknown"))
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
