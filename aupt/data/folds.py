"""Folds that keep each subject on one side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aupt.data.clips import LabelledClip
from aupt.errors import InputError, Problems
from aupt.facs import Phase
from aupt.metrics import assign_folds

_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """The subjects that one fold trains on, and those that it tests on."""

    name: str
    train: frozenset[str]
    test: frozenset[str]


def split_by_fold(
    clips: Sequence[LabelledClip], folds: int | Literal["loso"] | None, seed: int, source: Path
) -> list[Split]:
    """Return a split for each fold. Without ``folds``, the clips' own are used if they have any."""
    subjects = frozenset(clip.subject for clip in clips)
    if folds is None and any(clip.clip.fold for clip in clips):
        fold_of = own_folds(clips, source)
        if len(set(fold_of.values())) < 2:
            raise InputError(f"{source}: all clips are in one fold; set folds=N to deal them anew")
    elif unknown := [coded.clip.name for coded in clips if coded.clip.subject is None]:
        raise InputError(
            f"{source}: who is in {', '.join(unknown)} is not known, so new folds could test on a"
            " person who was trained on; name them in data.people, or keep the corpus's own folds"
            " with folds=null"
        )
    else:
        count = max(len(subjects), 2) if folds == "loso" else folds or _FOLDS
        if len(subjects) < count:
            advice = f"; use folds={len(subjects)}" if len(subjects) > 1 else ""
            raise InputError(
                f"{source}: {len(subjects)} subjects are too few for {count} folds{advice}"
            )
        dealt = assign_folds(subjects, count, seed)
        fold_of = {subject: str(fold + 1) for subject, fold in dealt.items()}
    names = sorted(set(fold_of.values()), key=lambda name: (len(name), name))
    tests = [frozenset(s for s in subjects if fold_of[s] == name) for name in names]
    return [Split(name, subjects - test, test) for name, test in zip(names, tests, strict=True)]


def split_by_phases(clips: Sequence[LabelledClip], source: Path) -> Split:
    """Train on the subjects whose labels have phases, as for SAL in Jiang et al., section 5.2."""
    subjects = frozenset(clip.subject for clip in clips)
    train = frozenset(
        clip.subject
        for clip in clips
        if any(segment.phase == Phase.ONSET for segment in clip.coding.segments)
    )
    if not train or train == subjects:
        raise InputError(
            f"{source}: protocol.split=phased needs subjects with phases in their labels"
            f" and subjects without, but {len(train)} of {len(subjects)} have them"
        )
    return Split("test", train, subjects - train)


def own_folds(clips: Sequence[LabelledClip], source: Path) -> dict[str, str]:
    """Return each subject's fold, as its clips give it."""
    folds, problems = defaultdict(set), Problems()
    for coded in clips:
        if coded.clip.fold:
            folds[coded.subject].add(coded.clip.fold)
        else:
            problems.append(f"{source}: {coded.clip.name} has no fold, though other clips do")
    problems += (
        f"{source}: subject {subject} is in the folds {' and '.join(sorted(own))}; use one for each"
        for subject, own in folds.items()
        if len(own) > 1
    )
    problems.raise_any()
    return {subject: min(own) for subject, own in folds.items()}
