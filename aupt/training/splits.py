"""Who is trained on and who is tested."""

from collections.abc import Sequence
from pathlib import Path

from aupt.data.coded import CodedClip
from aupt.data.folds import Split, split_by_fold
from aupt.errors import InputError
from aupt.facs import Phase
from aupt.training.settings import Settings

_PAPER_FOLDS = 10


def split_subjects(clips: Sequence[CodedClip], settings: Settings, source: Path) -> list[Split]:
    subjects = frozenset(clip.subject for clip in clips)
    if settings.protocol.split == "phased":
        return [_phased(clips, subjects, source)]
    folds = settings.folds
    if folds is None and settings.window == "auto" and not any(c.clip.fold for c in clips):
        folds = max(min(_PAPER_FOLDS, len(subjects)), 2)
    return split_by_fold(clips, folds, settings.seed, source)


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
