"""From the paths that users give to videos."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from aupt.errors import UsageError
from aupt.video.file import VideoFile
from aupt.video.folder import FrameFolder, frame_number
from aupt.video.frame import Video

VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"),
    *(".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"),
}


def open_video(path: str | os.PathLike[str], fps: float | None = None) -> Video:
    """A video file, or a folder of numbered frames at ``fps``. A file keeps its own times.

    Nothing is read yet, so whatever is wrong with the path shows when the video is used.
    """
    path = Path(path)
    check_fps(fps)
    return FrameFolder(path, fps) if os.path.isdir(path) else VideoFile(path)  # noqa: PTH112


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"a frame rate must be above 0, not {fps}")


def find_videos(root: Path, frame_folders: bool = False) -> Iterator[Path]:
    """The video files below ``root`` and, if asked, the folders of numbered frames."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
        yield from videos
        if frame_folders and not videos and any(frame_number(path) is not None for path in files):
            yield Path(parent)
