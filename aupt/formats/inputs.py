"""From the paths on a command line to clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from aupt.errors import InputError, Problems
from aupt.formats.clip import Clip
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.table import TABLE_SUFFIXES
from aupt.video import find_videos, open_video


def gather_clips(paths: Sequence[Path], fps: float | None, problems: Problems) -> list[Clip]:
    """The clips in videos, folders and manifests, each once. Failures go to ``problems``."""
    clips: dict[object, Clip] = {}
    for path in paths:
        with problems.at(path):
            for clip in _clips_in(path, fps):
                clips.setdefault((clip.video.path.resolve(), clip.face), clip)
    return with_distinct_names(list(clips.values()))


def _clips_in(path: Path, fps: float | None) -> Iterator[Clip]:
    if not path.is_dir():
        if path.suffix.lower() in TABLE_SUFFIXES:
            yield from read_manifest(path, fps=fps)
        else:
            yield Clip(path.stem, open_video(path))
        return
    videos = list(find_videos(path, frame_folders=fps is not None))
    if not videos:
        hint = "; for a folder of numbered frames give --fps" if fps is None else ""
        raise InputError(f"{path}: found no video in this folder{hint}")
    for video in videos:
        below = Path(path.resolve().name) if video == path else video.relative_to(path)
        yield Clip(name_for(below, video.is_dir()), open_video(video, fps))
