"""From the paths on a command line to clips."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aupt.errors import InputError, Problems, UsageError
from aupt.formats.clip import Clip
from aupt.formats.files import reading
from aupt.formats.manifest import read_manifest
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.results.stored import OVERLAY, TIMELINE
from aupt.formats.tables.table import TABLE_SUFFIXES
from aupt.progress import SILENT, Progress
from aupt.video import Photo, find_photos, find_videos, open_video
from aupt.video.finding import VIDEO_SUFFIXES
from aupt.video.folder import FrameFolder, frame_number


def find_clips(
    paths: Sequence[Path],
    fps: float | None,
    problems: Problems,
    photos: bool = False,
    progress: Progress = SILENT,
) -> list[Clip]:
    """List the clips in videos, folders and manifests, each once.

    Args:
        paths: The files and folders that the user gave.
        fps: The frame rate of folders of frames. Without it, no such folder is looked for.
        problems: Receives the inputs that fail.
        photos: Whether a folder without videos stands for its photographs, if ``fps`` is None.
        progress: Receives notes on how a folder's images were taken.
    """
    clips: list[Clip] = []
    for path in paths:
        with problems.at(path), reading(path):
            clips += map(_with_rate, _clips_in(path, fps, photos, progress))
    return deduplicate(clips, problems)


def select_photos(clips: Sequence[Clip], problems: Problems) -> list[Clip]:
    """Return the photographs among the clips. If there are any, other files go to ``problems``.

    Raises:
        UsageError: If there are both photographs and videos.
    """
    photos = [clip for clip in clips if isinstance(clip.video, Photo)]
    others = [clip.video.path for clip in clips if not isinstance(clip.video, Photo)]
    for path in others if photos else ():
        if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES:
            raise UsageError(
                f"{photos[0].video.path} is a photograph and {path} is a video. They give"
                " different tables, so predict them in separate commands"
            )
        cause = "not a photograph" if path.exists() else "no such file or directory"
        problems.append(f"{path}: {cause}")
    return photos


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


def _clips_in(path: Path, fps: float | None, photos: bool, progress: Progress) -> Iterator[Clip]:
    if not path.is_dir():
        if path.suffix.lower() in TABLE_SUFFIXES:
            yield from read_manifest(path, fps=fps)
        else:
            yield Clip(path.stem, open_video(path))
        return
    videos = [video for video in find_videos(path, fps is not None) if not _is_own_picture(video)]
    if photos:
        videos = _videos_or_photos(path, videos, fps, progress)
    if not videos:
        hint = "; for a folder of numbered frames give --fps" if fps is None else ""
        raise InputError(f"{path}: found no video in this folder{hint}")
    for video in videos:
        below = Path(path.resolve().name) if video == path else video.relative_to(path)
        yield Clip(name_for(below, video.is_dir()), open_video(video, fps))


def _videos_or_photos(
    folder: Path, videos: list[Path], fps: float | None, progress: Progress
) -> list[Path]:
    """The folder's videos if it has any, and otherwise its photographs."""
    sequences = set(videos)
    images = [
        image
        for image in find_photos(folder)
        if image.parent not in sequences and not image.name.endswith(TIMELINE)
    ]
    if videos:
        if images:
            progress.note(
                f"{folder} is read as videos, so its photographs are left out ({len(images)}, such"
                f" as {images[0].relative_to(folder)}); predict them in a command of their own"
            )
        return videos
    if not images:
        raise InputError(f"{folder}: found no video or photograph in this folder")
    if fps is not None:
        raise InputError(f"{folder}: found no video in this folder; for photographs omit --fps")
    if _may_be_frames(images):
        progress.note(
            f"The images in {folder} are read as photographs. If they are the numbered frames of a"
            " video, give --fps"
        )
    return images


def _may_be_frames(images: Sequence[Path]) -> bool:
    """Whether some folder has several numbered images, and no number twice."""
    numbers = defaultdict(list)
    for image in images:
        if (number := frame_number(image)) is not None:
            numbers[image.parent].append(number)
    return any(len(own) == len(set(own)) > 1 for own in numbers.values())


def _is_own_picture(path: Path) -> bool:
    """Results can lie in a folder that is searched, where they look like videos and frames."""
    return path.name.endswith(OVERLAY) or any(path.glob(f"*{TIMELINE}"))
