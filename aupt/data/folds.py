"""Folds that keep each subject on one side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from aupt.data.coded import CodedClip
from aupt.errors import InputError, Problems
from aupt.metrics import deal_folds

_FOLDS = 5


@dataclass(frozen=True)
class Split:
    name: str
    train: frozenset[str]
    test: frozenset[str]


def split_by_fold(
    clips: Sequence[CodedClip], folds: int | Literal["loso"] | None, seed: int, source: Path
) -> list[Split]:
    """Without a number of ``folds``, the clips' own are used if they have any."""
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
        dealt = deal_folds(subjects, count, seed)
        fold_of = {subject: str(fold + 1) for subject, fold in dealt.items()}
    names = sorted(set(fold_of.values()), key=lambda name: (len(name), name))
    tests = [frozenset(s for s in subjects if fold_of[s] == name) for name in names]
    return [Split(name, subjects - test, test) for name, test in zip(names, tests, strict=True)]


def own_folds(clips: Sequence[CodedClip], source: Path) -> dict[str, str]:
    """Each subject's fold, as its clips give it."""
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
