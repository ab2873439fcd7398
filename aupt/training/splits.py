"""Who is trained on and who is tested."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aupt.data.base import CodedClip
from aupt.errors import InputError, Problems
from aupt.facs import Phase
from aupt.metrics import deal_folds
from aupt.training.settings import Settings

_FOLDS = 5


@dataclass(frozen=True)
class Split:
    name: str
    train: frozenset[str]
    test: frozenset[str]


def split_subjects(clips: Sequence[CodedClip], settings: Settings, source: Path) -> list[Split]:
    subjects = frozenset(clip.subject for clip in clips)
    if settings.protocol.split == "phased":
        return [_phased(clips, subjects, source)]
    if settings.folds is None and any(clip.clip.fold for clip in clips):
        fold_of = _own_folds(clips, source)
    else:
        count = max(len(subjects), 2) if settings.folds == "loso" else settings.folds or _FOLDS
        if len(subjects) < count:
            advice = f"; use folds={len(subjects)}" if len(subjects) > 1 else ""
            raise InputError(
                f"{source}: {len(subjects)} subjects are too few for {count} folds{advice}"
            )
        dealt = deal_folds(subjects, count, settings.seed)
        fold_of = {subject: str(fold + 1) for subject, fold in dealt.items()}
    names = sorted(set(fold_of.values()), key=lambda name: (len(name), name))
    tests = [frozenset(s for s in subjects if fold_of[s] == name) for name in names]
    return [Split(name, subjects - test, test) for name, test in zip(names, tests, strict=True)]


def _own_folds(clips: Sequence[CodedClip], source: Path) -> dict[str, str]:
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
    fold_of = {subject: min(own) for subject, own in folds.items()}
    if len(set(fold_of.values())) < 2:
        raise InputError(f"{source}: all clips are in one fold; set folds=N to deal them anew")
    return fold_of


def _phased(clips: Sequence[CodedClip], subjects: frozenset[str], source: Path) -> Split:
    """As for SAL in Jiang et al., section 5.2."""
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
