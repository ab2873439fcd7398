"""Finding a result's video, also after the study has moved."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from aupt.errors import InputError
from aupt.facs import Times, frame_period
from aupt.study.members import Member
from aupt.video import find_videos
from aupt.video.file import VideoFile
from aupt.video.finding import VIDEO_SUFFIXES
from aupt.video.folder import FrameFolder
from aupt.video.seeking import SeekableVideo

_FOLDERS_ABOVE = 3
_LENGTH_TOLERANCE = 0.01
"""A header's count of frames can be an estimate."""
_ADVICE = "If the videos are elsewhere, start aupt review with --videos FOLDER."


def find_source(member: Member, time_s: Times, root: Path, videos: Path | None) -> SeekableVideo:
    """Find the video that a result was made from.

    Args:
        member: The study's record of the video.
        time_s: (T,) the times of the result's frames.
        root: The folder of results. The video may have moved along with it.
        videos: A folder to search as well, with its subfolders.

    Returns:
        The first video that has the right name and fits the result.

    Raises:
        InputError: If there is none.
    """
    # PureWindowsPath splits the paths of every system.
    recorded = PureWindowsPath(member.source)
    # A result of aupt segment names its scores, and one that was copied in names nothing.
    is_recorded = bool(member.source) and recorded.suffix.lower() != ".csv"
    misfit = None
    for path in _candidates(member, is_recorded, root, videos):
        video = FrameFolder(path, 1 / frame_period(time_s)) if path.is_dir() else VideoFile(path)
        with suppress(InputError, OSError):
            if is_recorded and isinstance(video, VideoFile):
                # The date does not survive every copy.
                fits = video.signature().partition(":")[0] == member.signature.partition(":")[0]
            else:
                frames = video.expected_frames() or 0
                fits = abs(frames - len(time_s)) <= _LENGTH_TOLERANCE * len(time_s) + 1
            if fits:
                return SeekableVideo(video, time_s, has_own_times=is_recorded)
        misfit = misfit or path
    if misfit:
        raise InputError(f"{misfit} is not the video that these results came from. {_ADVICE}")
    if is_recorded:
        raise InputError(f"{member.source} was not found. {_ADVICE}")
    raise InputError(f"These results name no video, and none is called {member.name}. {_ADVICE}")


def _candidates(
    member: Member, is_recorded: bool, root: Path, videos: Path | None
) -> Iterator[Path]:
    """The paths that exist, from the likeliest on."""
    nearby = [root.resolve(), *root.resolve().parents[:_FOLDERS_ABOVE], Path.cwd()]
    if is_recorded:
        parts = PureWindowsPath(member.source).parts[1:]
        paths = [Path(member.source)]
        paths += [base.joinpath(*parts[skip:]) for skip in range(len(parts)) for base in nearby]
    else:
        parts = PurePosixPath(member.name).parts
        stems = [Path(member.source).with_suffix("")] if member.source else []
        stems += [base / member.name for base in nearby]
        suffixes = [case for s in sorted(VIDEO_SUFFIXES) for case in (s, s.upper())]
        paths = [stem.with_name(stem.name + suffix) for stem in stems for suffix in suffixes]
    yield from filter(_exists, paths)

    def shared_folders(path: Path) -> int:
        return sum(a == b for a, b in zip(path.parts[-2::-1], parts[-2::-1], strict=False))

    found = find_videos(videos, frame_folders=True) if videos else ()
    named = [path for path in found if (path.name if is_recorded else path.stem) == parts[-1]]
    yield from sorted(named, key=shared_folders, reverse=True)


def _exists(path: Path) -> bool:
    with suppress(OSError):  # Such as a home folder that may not be entered.
        return path.exists()
    return False
