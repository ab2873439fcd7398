"""From the paths on a command line to clips."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.formats.clip import Clip
from aupt.formats.files import reading
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.results.stored import OVERLAY, TIMELINE
from aupt.formats.tables.table import TABLE_SUFFIXES
from aupt.video import find_videos, open_video
from aupt.video.folder import FrameFolder


def find_clips(paths: Sequence[Path], fps: float | None, problems: Problems) -> list[Clip]:
    """List the clips in videos, folders and manifests, each once. Failures go to ``problems``."""
    clips: list[Clip] = []
    for path in paths:
        with problems.at(path), reading(path):
            clips += map(_with_rate, _clips_in(path, fps))
    return deduplicate(clips, problems)


def deduplicate(clips: Sequence[Clip], problems: Problems) -> list[Clip]:
    """Keep each clip once, under a name of its own. A manifest's row prevails over a bare path."""
    paths = [clip.video.path.resolve() for clip in clips]
    in_manifest = {path for path, clip in zip(paths, clips, strict=True) if clip.place}
    kept: dict[object, Clip] = {}
    for path, clip in zip(paths, clips, strict=True):
        if clip.place or path not in in_manifest:
            first = kept.setdefault((path, clip.face), clip)
            if clip.place != first.place:
                problems.append(f"{clip.place}: {path.name} is listed already in {first.place}")
    return with_distinct_names(list(kept.values()))


def _with_rate(clip: Clip) -> Clip:
    return replace(clip, fps=clip.video.fps) if isinstance(clip.video, FrameFolder) else clip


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
