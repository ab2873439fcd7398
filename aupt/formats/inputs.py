"""From the paths on a command line to clips."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.formats.clip import Clip
from aupt.formats.files import reading
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.recorded import OVERLAY, TIMELINE
from aupt.formats.table import TABLE_SUFFIXES
from aupt.video import find_videos, open_video


def gather_clips(paths: Sequence[Path], fps: float | None, problems: Problems) -> list[Clip]:
    """The clips in videos, folders and manifests, each once. Failures go to ``problems``."""
    clips: list[Clip] = []
    for path in paths:
        with problems.at(path), reading(path):
            clips += _clips_in(path, fps)
    return each_once(clips, problems)


def each_once(clips: Iterable[Clip], problems: Problems) -> list[Clip]:
    """With distinct names. A manifest's row knows more of a video than its bare path does."""
    kept: dict[object, Clip] = {}
    for clip in clips:
        first = kept.setdefault(key := (clip.video.path.resolve(), clip.face), clip)
        if clip.place and not first.place:
            kept[key] = clip
        elif clip.place and clip.place != first.place:
            problems.append(
                f"{clip.place}: {clip.video.path.name} is listed already in {first.place}"
            )
    return with_distinct_names(list(kept.values()))


def _clips_in(path: Path, fps: float | None) -> Iterator[Clip]:
    if not path.is_dir():
        if path.suffix.lower() in TABLE_SUFFIXES:
            yield from read_manifest(path, fps=fps)
        else:
            yield Clip(path.stem, open_video(path))
        return
    videos = [video for video in find_videos(path, fps is not None) if not _is_own_picture(video)]
    if not videos:
        hint = "; for a folder of numbered frames give --fps" if fps is None else ""
        raise InputError(f"{path}: found no video in this folder{hint}")
    for video in videos:
        below = Path(path.resolve().name) if video == path else video.relative_to(path)
        yield Clip(name_for(below, video.is_dir()), open_video(video, fps))


def _is_own_picture(path: Path) -> bool:
    """Results can lie in a folder that is searched, where they look like videos and frames."""
    return path.name.endswith(OVERLAY) or any(path.glob(f"*{TIMELINE}"))
