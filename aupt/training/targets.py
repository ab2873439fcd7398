"""Which AUs a corpus can teach, found from its labels before any face is tracked."""

from collections.abc import Mapping, Sequence

from aupt.data.base import CodedClip, CorpusModule
from aupt.errors import InputError, Problems
from aupt.facs import Phase, sort_aus
from aupt.pipeline.progress import Progress


def choose_aus(
    module: CorpusModule,
    trainings: Mapping[str, Sequence[CodedClip]],
    asked: Sequence[str] | None,
    progress: Progress,
) -> tuple[str, ...]:
    """The AUs that every training set can teach. The keys say which set, as in " outside fold 2".

    An AU that was ``asked`` for must be one of them. Any other is left out with a note.
    """
    labelled = (au for clips in trainings.values() for clip in clips for au in clip.coding.aus)
    usable, problems = [], Problems()
    for au in asked or module.usual_aus or sort_aus(labelled):
        lacks = (
            f"{lack}{which}" for which, clips in trainings.items() if (lack := _lack(au, clips))
        )
        if (lack := next(lacks, None)) is None:
            usable.append(au)
        elif asked:
            problems.append(f"{module.root}: {au} has {lack}")
        else:
            progress.note(f"{module.root}: {au} has {lack}, so it is left out")
    problems.raise_any()
    if not usable:
        raise InputError(f"{module.root}: no AU has both active and neutral frames to learn from")
    return tuple(usable)


def _lack(au: str, clips: Sequence[CodedClip]) -> str | None:
    if not any((clip.coding.phases(au) > Phase.NEUTRAL).any() for clip in clips):
        return "no active frame"
    if not any((clip.coding.phases(au) == Phase.NEUTRAL).any() for clip in clips):
        return "no neutral frame"
    return None
