"""The videos that an ELAN document links, and how its time line relates to their frames.

There are three clocks. Annotations are on the document's time line. Adding a linked video's
``TIME_ORIGIN`` gives the time on a player's clock. aupt counts from the first frame, which a
player shows later than 0 if the sound begins before the picture.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from aupt.errors import InputError
from aupt.formats.labels.selection import video_key
from aupt.video.file import VideoFile
from aupt.video.finding import VIDEO_SUFFIXES

DIGEST_PROPERTY = "aupt_events"
"""In a document that aupt wrote, holds the digest of the events that it was made from."""
_VIDEO_PROPERTY, _START_PROPERTY = "aupt_video", "aupt_first_frame_ms"
"""The file name of the video that aupt linked, and the player's time of its first frame."""
_MIME_TYPES = {
    ".m4v": "video/mp4",
    ".mp4": "video/mp4",
    ".mov": "video/quicktime",
    ".mpeg": "video/mpeg",
    ".mpg": "video/mpeg",
}
"""ELAN's own list. It calls any other video ``video/*``."""


@dataclass(frozen=True)
class _Link:
    """A ``MEDIA_DESCRIPTOR`` of a video."""

    absolute: PurePosixPath
    relative: PurePosixPath
    origin_ms: int

    @property
    def name(self) -> str:
        return self.absolute.name or self.relative.name


def link_video(header: Element, video: Path, folder: Path) -> None:
    """Link ``video`` in the header of a document that will be saved in ``folder``.

    The time origin puts the first frame at 0 on the document's time line. It is also kept as a
    property, so that the document can be read back without the video.
    """
    video, start_ms = video.resolve(), _first_frame_ms(video)
    # ELAN takes its URLs as they are, so a space must not become %20.
    link = {
        "MEDIA_URL": _printable(f"file:///{video.as_posix().removeprefix('/')}"),
        "MIME_TYPE": _MIME_TYPES.get(video.suffix.lower(), "video/*"),
    }
    with suppress(ValueError):  # No relative path leads to another drive.
        relative = _printable(Path(os.path.relpath(video, folder.resolve())).as_posix())
        link["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    if start_ms:
        link["TIME_ORIGIN"] = str(start_ms)
    SubElement(header, "MEDIA_DESCRIPTOR", link)
    if start_ms is not None:
        SubElement(header, "PROPERTY", NAME=_VIDEO_PROPERTY).text = _printable(video.name)
        SubElement(header, "PROPERTY", NAME=_START_PROPERTY).text = str(start_ms)


def read_property(document: Element, name: str) -> str:
    """The text of a property in the document's header, or nothing if it has none of that name."""
    return document.findtext(f"HEADER/PROPERTY[@NAME='{name}']", "").strip()


def time_offset_ms(document: Element, path: Path, video: Path | None = None) -> int:
    """What to add to a time in an ELAN document to get the time since a video's first frame.

    Args:
        document: The root element.
        path: Where the document is stored.
        video: The video that is meant, which need not exist. By default it is the first linked.

    Raises:
        ValueError: If the linked videos differ in time origin, and ``video`` is none of them.
    """
    links = _video_links(document)
    named = _best_matches(links, video) if video else []
    exported = _decoded(read_property(document, _VIDEO_PROPERTY)).name
    if exported and all(video_key(link.name) == video_key(exported) for link in named):
        own = [link for link in links if link.name == exported]
        # A copy that was linked in its place has another clock, but the same frames.
        return own[0].origin_ms - int(read_property(document, _START_PROPERTY)) if own else 0
    candidates = named or links
    if video and len({link.origin_ms for link in candidates}) > 1:
        raise ValueError(
            f"its videos ({', '.join(link.name for link in candidates)}) have different time"
            f" origins, and it is not clear which of them {video.name} is; link that file in ELAN"
        )
    link = candidates[0] if candidates else None
    origin_ms = link.origin_ms if link else 0
    if read_property(document, DIGEST_PROPERTY) and not exported:
        return origin_ms  # aupt wrote it without a player's clock, counting from the first frame.
    starts = map(_first_frame_ms, _files_to_try(link, path.parent, video))
    return origin_ms - next((start for start in starts if start is not None), 0)


def _video_links(document: Element) -> list[_Link]:
    links = []
    for medium in document.iter("MEDIA_DESCRIPTOR"):
        urls = (_decoded(medium.get(name, "")) for name in ("MEDIA_URL", "RELATIVE_MEDIA_URL"))
        if "audio" not in medium.get("MIME_TYPE", ""):
            links.append(_Link(next(urls), next(urls), int(medium.get("TIME_ORIGIN") or 0)))
    return links


def _decoded(url: str) -> PurePosixPath:
    """The path in a URL. Some programs escape it, and some write it as Windows does."""
    path = re.sub(r"^file:(//(?=/))?", "", unquote(url).replace("\\", "/"))
    return PurePosixPath(re.sub(r"^/(?=[A-Za-z]:)", "", path))


def _best_matches(links: list[_Link], video: Path) -> list[_Link]:
    """The links with the video's name, whatever its suffix, and with the most of its folders."""

    wanted = video_key(video.absolute().as_posix()).split("/")[::-1]

    def likeness(link: _Link) -> tuple[int, bool]:
        parts = video_key(str(link.absolute.parent / link.name)).split("/")[::-1]
        return sum(takewhile(bool, map(eq, parts, wanted))), link.name == video.name

    best = max(map(likeness, links), default=(0, False))
    return [link for link in links if likeness(link) == best] if best[0] else []


def _files_to_try(link: _Link | None, folder: Path, video: Path | None) -> list[Path]:
    """Where the video that the coder watched may be, the likeliest first."""
    given = [video] if video else []
    if link is None:
        return given
    # Reading labels must not make Windows contact a server that the document names.
    local = [path for path in (link.relative, link.absolute) if not str(path).startswith("//")]
    linked = [*(folder / path for path in local), folder / link.name]
    linked = [path for path in linked if path.suffix.lower() in VIDEO_SUFFIXES]
    return [*given, *linked] if video and video.name == link.name else [*linked, *given]


def _first_frame_ms(video: Path) -> int | None:
    """The time of the first frame on a player's clock, or None if the file cannot be read."""
    with suppress(InputError, OSError):
        if video.is_file():
            return round(1000 * VideoFile(video).start_s())
    return None


def _printable(text: str) -> str:
    """XML cannot hold every character that a file's name can."""
    return "".join("?" if c < " " or "\ud800" <= c <= "\udfff" else c for c in text)
