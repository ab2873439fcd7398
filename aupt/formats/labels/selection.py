"""Selecting one face's or one video's labels from a file that covers several."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from aupt.errors import InputError
from aupt.formats.clip import Side
from aupt.video.finding import VIDEO_SUFFIXES

Face = int | Side
"""A face's number, counted from the left and from 0, or the side that it is on."""

_SIDES: tuple[Side, Side] = ("left", "right")


def choose_face(path: Path, cells: Collection[str], face: Face | None) -> set[str]:
    """Find the names by which a label file refers to one face.

    Args:
        path: The file, for error messages.
        cells: The face names that occur in it: numbers, "left" or "right", or "" for none.
        face: The face that is wanted, or None if the file should have only one.

    Returns:
        Those of ``cells`` whose labels belong to that face. Empty if the file has none for it.

    Raises:
        InputError: If it is not clear whose some labels are, or which face is wanted.
    """
    named = {cell: _parse_face(path, cell) for cell in cells if cell}
    faces = set(named.values())
    if len(faces) > 1 and (face is None or "" in cells):
        listed = " and ".join(sorted(map(str, faces)))
        advice = (
            "say which is meant, with the manifest's face column or --face"
            if face is None
            else "some labels name no face, so add one to them"
        )
        raise InputError(f"{path}: holds labels for the faces {listed}; {advice}")
    if face is None or not faces:
        return set(cells)
    if all(own in _SIDES for own in faces):
        face = face if isinstance(face, str) else _SIDES[min(face, 1)]
    elif any(own in _SIDES for own in faces):
        raise InputError(f"{path}: name the faces by number or by side, not both")
    elif isinstance(face, str):
        # Results for one side call their only face 0, whichever side it is.
        face = 0 if face == "left" else max(map(int, faces))
    own = {cell for cell, meaning in named.items() if meaning == face}
    return own and own | {""}


def _parse_face(path: Path, cell: str) -> int | str:
    if (text := cell.casefold().removesuffix(".0").removesuffix(",0")) in _SIDES:
        return text
    if not text.isdecimal():
        raise InputError(f"{path}: face is {cell!r}; write a number from 0, or left or right")
    return int(text)


def video_key(name: str) -> str:
    """Normalize a video's name for comparison: lower case, forward slashes and no suffix.

    >>> video_key("'Day 1\\\\P01.MP4")
    'day 1/p01'
    """
    # macOS may store an accent apart from its letter, while a spreadsheet does not.
    path = PurePosixPath(normalize("NFKC", name).removeprefix("'").replace("\\", "/").casefold())
    return str(path.with_suffix("") if path.suffix in VIDEO_SUFFIXES else path)


def match_videos(path: Path, cells: Collection[str], videos: Mapping[str, str]) -> dict[str, str]:
    """Match the video names in a table to a study's videos.

    The table may give fewer or more of a path's folders than the study does.

    Args:
        path: The table's file, for error messages.
        cells: The names in its ``video`` column.
        videos: The path of each of the study's videos, by its name in the study.

    Returns:
        For each name in ``videos``, the ``video_key`` of its cell, or the name itself if the table
        has no row for it.

    Raises:
        InputError: If a cell fits several videos, or if both a cell and a video are left without
            a match, which suggests a typing mistake.
    """
    keys, matched = {video_key(cell) for cell in cells}, {}
    for name, video in videos.items():
        if exact := [key for key in map(video_key, (name, video)) if key in keys]:
            matched[name] = exact[0]
    spare = defaultdict(list)
    for key in sorted(keys - set(matched.values())):
        spare[key.rpartition("/")[2]].append(key)
    owners: dict[str, str] = {}
    for name in [name for name in videos if name not in matched]:
        own = video_key(videos[name])
        for key in spare.get(own.rpartition("/")[2], ()):
            fits = f"/{own}".endswith(f"/{key}") or key.endswith(f"/{own}")
            if fits and (owners.setdefault(key, own), matched.setdefault(name, key)) != (own, key):
                raise InputError(f"{path}: several videos fit {key!r}; write their folders too")
    unmatched_cells, unmatched_videos = keys - set(matched.values()), videos.keys() - matched.keys()
    if unmatched_cells and unmatched_videos:
        raise InputError(
            f"{path}: no row is for the video {min(unmatched_videos)!r}, though some are for"
            f" {min(unmatched_cells)!r}; correct the name or, if the video has no events,"
            " add a row that holds only its name"
        )
    return {name: matched.get(name, name) for name in videos}
