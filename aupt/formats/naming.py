"""Names for results, such that two inputs never share one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePath

from aupt.formats.clip import Clip


def name_for(path: PurePath, is_folder: bool) -> str:
    """A name that keeps a path's folders, but cannot lead out of the results' folder."""
    parts = [part for part in path.parts[:-1] if part not in (path.anchor, "..")]
    return "/".join([*parts, path.name if is_folder else path.stem])


def with_distinct_names(clips: Sequence[Clip]) -> list[Clip]:
    """Lengthen the names that clash, by what tells their clips apart."""
    remedies: list[Callable[[Clip], str]] = [
        lambda clip: f"{clip.name}-{clip.face}" if clip.face else clip.name,
        lambda clip: f"{clip.name}-{clip.video.path.suffix[1:]}".removesuffix("-"),
        lambda clip: f"{clip.video.path.resolve().parent.name}/{clip.name}".lstrip("/"),
    ]
    named = list(clips)
    for remedy in remedies:
        # Case is ignored, as it is by the file systems of Windows and macOS.
        taken = Counter(clip.name.casefold() for clip in named)
        proposed = [remedy(clip) for clip in named]
        shared = Counter(name.casefold() for name in proposed)
        named = [
            replace(clip, name=name)
            if shared[name.casefold()] < taken[clip.name.casefold()]
            else clip
            for clip, name in zip(named, proposed, strict=True)
        ]
    seen: set[str] = set()
    for index, clip in enumerate(named):
        name, copy = clip.name, 1
        while name.casefold() in seen:
            name = f"{clip.name}-{(copy := copy + 1)}"
        seen.add(name.casefold())
        named[index] = replace(clip, name=name)
    return named
