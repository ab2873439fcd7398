"""Finding and opening the videos and photographs at the paths that users give."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from aupt.errors import UsageError
from aupt.video.file import VideoFile
from aupt.video.folder import FrameFolder, frame_number
from aupt.video.frame import Video
from aupt.video.photo import PHOTO_SUFFIXES, Photo

VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"),
}


def open_video(path: str | os.PathLike[str], fps: float | None = None) -> Video:
    """Open a video file, a folder of numbered images or a photograph, for reading frame by frame.

    Nothing is read yet. If the path is missing or unusable, reading raises ``InputError``.

    Args:
        path: A video in any format that FFmpeg reads, a folder, or an image.
        fps: The frame rate of a folder. A file keeps its own timestamps.

    Returns:
        A ``Video``, which can be iterated over any number of times.

    Raises:
        UsageError: If ``fps`` is not a positive number.

    Example:
        >>> import aupt
        >>> frames = iter(open_video(aupt.DEMO_CLIP))
        >>> [next(frames).time_s for _ in range(3)]
        [0.0, 0.04, 0.08]
    """
    path = Path(path)
    check_fps(fps)
    if os.path.isdir(path):  # noqa: PTH112
        return FrameFolder(path, fps)
    return Photo(path) if path.suffix.lower() in PHOTO_SUFFIXES else VideoFile(path)


def check_fps(fps: float | None) -> None:
    """Raise ``UsageError`` unless ``fps`` is None or a finite number above 0."""
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"a frame rate must be above 0, not {fps}")


def find_videos(root: Path, frame_folders: bool = False) -> Iterator[Path]:
    """Find the videos in a folder and its subfolders by their suffixes, skipping hidden ones.

    Args:
        root: The folder to search.
        frame_folders: Also find the folders that hold numbered images and no video file.

    Yields:
        Paths for ``open_video``, sorted by name, with a folder's files before its subfolders.

    Example:
        >>> import aupt
        >>> [path.name for path in find_videos(Path(aupt.DEMO_CLIP).parent)]
        ['demo.mp4']
    """
    for folder, files in _walk(root):
        videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
        yield from videos
        if frame_folders and not videos and any(frame_number(path) is not None for path in files):
            yield folder


def find_photos(root: Path) -> Iterator[Path]:
    """Find the images in a folder and its subfolders, in the order of ``find_videos``."""
    for _, files in _walk(root):
        yield from (path for path in files if path.suffix.lower() in PHOTO_SUFFIXES)


def _walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its files, sorted by name and without the hidden ones."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        visible = (name for name in sorted(names) if not name.startswith("."))
        yield Path(parent), [Path(parent, name) for name in visible]
