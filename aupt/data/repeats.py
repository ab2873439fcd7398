"""Videos that are listed twice, and so could be both trained on and tested on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aupt.errors import InputError
from aupt.formats.clip import Clip
from aupt.video.file import VideoFile
from aupt.video.folder import FrameFolder


def find_repeats(clips: Iterable[Clip]) -> Iterator[tuple[Clip, Clip]]:
    """Yield each clip whose video has the same bytes as an earlier clip's, with that earlier clip.

    The left and the right face of one video are no repeat. Only files of equal size are read.
    """
    for equal_in_size in _alike(clips, _size):
        for equal in _alike(equal_in_size, _content):
            for index, clip in enumerate(equal):
                others = [o for o in equal[:index] if {clip.face, o.face} != {"left", "right"}]
                yield from ((clip, other) for other in others[:1])


def describe_repeat(clip: Clip, other: Clip) -> str:
    """Word the error message for a pair from ``find_repeats``."""
    path, first = clip.video.path, other.video.path
    what = "listed already" if path.samefile(first) else f"a copy of {first.name}"
    who = "" if other.subject == clip.subject else f", as subject {other.subject}"
    return f"{clip.place}: {path.name} is {what} in {other.place.rpartition(', ')[2]}{who}"


def _alike(clips: Iterable[Clip], key: Callable[[Clip], Hashable]) -> list[list[Clip]]:
    groups = defaultdict(list)
    for clip in clips:
        with suppress(InputError, OSError):  # Reading the clip reports it.
            groups[key(clip)].append(clip)
    return [group for group in groups.values() if len(group) > 1]


def _size(clip: Clip) -> tuple[int, int]:
    """The number of files and the size of the first. Sizing every frame would be slow."""
    return len(files := _files(clip)), files[0].stat().st_size


def _content(clip: Clip) -> tuple[str, ...]:
    return tuple(VideoFile(path).signature(content=True) for path in _files(clip))


def _files(clip: Clip) -> list[Path]:
    video = clip.video
    return list(video.images.values()) if isinstance(video, FrameFolder) else [video.path]
