"""Which part is meant of a label file that covers several faces or videos."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from aupt.errors import InputError
from aupt.formats.clip import Side
from aupt.video.finding import VIDEO_SUFFIXES

Face = int | Side
"""A face's number, counted from the left and from 0, or the side that it is on."""

_SIDES: tuple[Side, Side] = ("left", "right")


def choose_face(path: Path, cells: Collection[str], face: Face | None) -> set[str]:
    """Those of the ``cells``, which name the file's faces, that mean ``face``."""
    named = {cell: _face(path, cell) for cell in cells if cell}
    faces = set(named.values())
    if len(faces) > 1 and (face is None or "" in cells):
        listed = " and ".join(sorted(map(str, faces)))
        advice = "say which is meant" if face is None else "some do not say which they are for"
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


def _face(path: Path, cell: str) -> int | str:
    if (text := cell.casefold().removesuffix(".0").removesuffix(",0")) in _SIDES:
        return text
    if not text.isdecimal():
        raise InputError(f"{path}: face is {cell!r}; write a number from 0, or left or right")
    return int(text)


def video_key(name: str) -> str:
    """One spelling for a video's name.

    >>> video_key("'Day 1\\\\P01.MP4")
    'day 1/p01'
    """
    path = PurePosixPath(name.removeprefix("'").replace("\\", "/").casefold())
    return str(path.with_suffix("") if path.suffix in VIDEO_SUFFIXES else path)


def match_videos(path: Path, cells: Collection[str], videos: Mapping[str, str]) -> dict[str, str]:
    """What a sheet calls each clip. ``videos`` has the clips' paths, by their names.

    The sheet may give fewer or more of a path's folders. A clip that it does not name has no
    events, unless the sheet also names a video that is no clip: then one may be misspelt.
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
    strays, unnamed = keys - set(matched.values()), videos.keys() - matched.keys()
    if strays and unnamed:
        raise InputError(
            f"{path}: no row is for the video {min(unnamed)!r}, though some are for"
            f" {min(strays)!r}; correct the name, or if it has no event add a row with just that"
        )
    return {name: matched.get(name, name) for name in videos}
