"""Which AUs a corpus can teach or test, found from its labels before any face is tracked."""

from collections.abc import Mapping, Sequence

from aupt.data.base import CorpusModule
from aupt.data.clips import LabelledClip
from aupt.errors import InputError, Problems
from aupt.facs import Phase, sort_aus, split_target
from aupt.model.model import Model


def learnable_aus(
    data: CorpusModule,
    training_sets: Mapping[str, Sequence[LabelledClip]],
    asked: Sequence[str] | None,
    base: Model | None = None,
) -> tuple[str, ...]:
    """Return the AUs that have both active and neutral frames in every training set.

    Args:
        data: Its ``targets`` are the candidates. One that cannot be learned gets a note.
        training_sets: The clips of each, keyed by its name in messages, as " outside fold 2".
        asked: Other candidates. If these or the data module's ``aus`` are given, an AU that cannot
            be learned raises ``InputError``.
        base: The model that is adapted, if there is one.
    """
    usable, problems = [], Problems()
    for au in asked or sort_aus(data.targets):
        lacks = (f"{lack}{name}" for name, own in training_sets.items() if (lack := _lack(au, own)))
        if (lack := next(lacks, None) or _lack_in_base(au, base)) is None:
            usable.append(au)
        elif asked or data.aus:
            problems.append(f"{data.root}: {au} has {lack}")
        else:
            fate = "its detector stays as it is" if base and au in base.aus else "it is left out"
            data.progress.note(f"{data.root}: {au} has {lack}, so {fate}")
    problems.raise_any()
    if not usable:
        raise InputError(f"{data.root}: no AU has both active and neutral frames to learn from")
    return tuple(usable)


def labelled_aus(data: CorpusModule, aus: Sequence[str]) -> list[str]:
    """Return those of the AUs that the corpus's labels have."""
    labelled = {au for clip in data.labelled for au in clip.coding.aus}
    if not (shared := [au for au in aus if labelled.issuperset(split_target(au))]):
        raise InputError(f"{data.root}: the labels have none of {', '.join(aus)}")
    return shared


def _lack(au: str, clips: Sequence[LabelledClip]) -> str | None:
    if not any((clip.coding.phases(au) > Phase.NEUTRAL).any() for clip in clips):
        return "no active frame"
    if not any((clip.coding.phases(au) == Phase.NEUTRAL).any() for clip in clips):
        return "no neutral frame"
    return None


def _lack_in_base(au: str, base: Model | None) -> str | None:
    if base and au not in base.aus and not (base.features.geometry or base.probe):
        return "no detector in the base model, which lacks the geometry to learn one from"
    return None
