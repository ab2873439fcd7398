"""What a corpus holds, and what is wrong with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aupt.data.base import CorpusModule
from aupt.data.clips import LabelledClip
from aupt.data.folds import own_folds
from aupt.errors import Problems
from aupt.facs import Phase, find_events, frame_edges, frame_period, sort_aus


@dataclass(frozen=True)
class Inspection:
    """What ``aupt inspect`` prints."""

    summary: str
    subjects: pd.DataFrame
    aus: pd.DataFrame
    """Both tables cover only the clips without faults."""
    remarks: list[str]
    problems: Problems


def inspect_corpus(module: CorpusModule) -> Inspection:
    """Decode every video and read every label file, but track no face."""
    problems = Problems()
    clips = module.read(problems)
    if any(coded.clip.fold for coded in clips):
        with problems.at(module.root):
            own_folds(clips, module.root)
    aus = sort_aus(au for coded in clips for au in coded.coding.aus)
    per_au = pd.DataFrame([_describe(au, clips) for au in aus])
    return Inspection(_summary(clips), _subjects(clips), per_au, module.remarks(), problems)


def _summary(clips: Sequence[LabelledClip]) -> str:
    if not clips:
        return "No clip is in order"
    rates = sorted(round(1 / frame_period(coded.time_s), 2) for coded in clips)
    rate = " to ".join(f"{rate:g}" for rate in dict.fromkeys((rates[0], rates[-1])))
    counts = {
        "subject": len({coded.subject for coded in clips}),
        "clip": len(clips),
        "frame": sum(len(coded.time_s) for coded in clips),
    }
    listed = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    return f"{listed} at {rate} frames/s"


def _subjects(clips: Sequence[LabelledClip]) -> pd.DataFrame:
    table = pd.DataFrame(
        [(c.subject, c.clip.fold, 1, len(c.time_s), frame_edges(c.time_s)[-1]) for c in clips],
        columns=["subject", "fold", "clips", "frames", "seconds"],
    )
    totals = {"fold": "first", "clips": "sum", "frames": "sum", "seconds": "sum"}
    return table.groupby("subject", as_index=False).agg(totals).dropna(axis=1, how="all")


def _describe(au: str, clips: Sequence[LabelledClip]) -> dict[str, object]:
    seconds, subjects, phased, graded = [], set(), 0, 0
    states = np.zeros(3, np.int64)
    for coded in clips:
        phases, levels = coded.coding.phases(au), coded.coding.levels(au)
        edges = frame_edges(coded.time_s)
        states += np.bincount(1 + np.sign(phases), minlength=3)
        for event in find_events(phases):
            seconds.append(edges[event.end + 1] - edges[event.start])
            subjects.add(coded.subject)
            phased += phases[event.start] != Phase.ACTIVE
            graded += bool(levels[event.frames].any())
    unknown, neutral, active = states
    shortest, median, longest = np.quantile(seconds or [np.nan], (0, 0.5, 1))
    return {
        "au": au,
        "subjects": len(subjects),
        "events": len(seconds),
        "phased": phased,
        "graded": graded,
        "min_s": shortest,
        "median_s": median,
        "max_s": longest,
        "active": active,
        "neutral": neutral,
        "unknown": unknown,
    }
