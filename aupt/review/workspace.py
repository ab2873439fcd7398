"""The videos of a folder of results, and the few of them that are open."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from aupt.errors import InputError, UsageError
from aupt.formats.results.photos import PHOTOS
from aupt.review.document import Document
from aupt.review.pictures import Pictures
from aupt.review.sources import find_source
from aupt.study.members import STUDY_FILE, Member, Study
from aupt.study.outputs import HIDDEN

_OPEN_VIDEOS = 3


class Workspace:
    """A study under review. The page names a video by a key, so no path ever comes from it.

    Args:
        root: The folder of results.
        videos: A folder in which to look for videos that have moved.

    Attributes:
        study: The study, as ``list_videos`` last read it.

    Raises:
        InputError: If the folder has no results.
        UsageError: If ``videos`` is no folder.
    """

    def __init__(self, root: Path, videos: Path | None = None) -> None:
        if videos and not videos.is_dir():
            raise UsageError(f"--videos needs a folder, and {videos} is none")
        self.root, self._videos, self._lock = root, videos, Lock()
        self._document = lru_cache(_OPEN_VIDEOS)(self._open_document)
        self._pictures = lru_cache(_OPEN_VIDEOS)(self._open_pictures)
        if not root.is_dir():
            raise InputError(f"{root}: no such folder; give the results of predict or segment")
        if not self.list_videos():
            if (root / PHOTOS).exists():
                raise InputError(f"{root}: photographs have no events to review; see {PHOTOS}")
            raise InputError(f"{root}: found no results of aupt predict or aupt segment here")
        studies = (folder for folder in root.resolve().parents if (folder / STUDY_FILE).exists())
        if not (root / HIDDEN).exists() and (whole := next(studies, None)):
            raise InputError(f"{root} is only a part of a study; give its whole folder, {whole}")

    def list_videos(self) -> Mapping[str, Member]:
        """Read the study again, and return the videos that have a result, by key."""
        self.study = Study.read(self.root).with_copied_results()
        # A folder from somebody else could name a result outside itself.
        inside = [
            m for m in self.study.members if not {"..", Path(m.name).anchor} & {*Path(m.name).parts}
        ]
        self._members = {digest(m.name): m for m in inside if self.study.has_result(m)}
        return self._members

    def read_first(self) -> None:
        """Read the first video's result ahead of need, such as while the browser starts."""
        with suppress(InputError):  # The page will show it.
            self.document(next(iter(self._members))).snapshot()

    def __contains__(self, key: str) -> bool:
        return key in self._members

    def stem(self, key: str) -> Path:
        """The path of a video's result, without a suffix."""
        return self.root / self._members[key].name

    def document(self, key: str) -> Document:
        """A video's corrections."""
        with self._lock:
            return self._document(key)

    def pictures(self, key: str, prediction: str) -> Pictures:
        """A video's frames for one of its predictions. Raises ``InputError`` without a video."""
        return self._pictures(key, prediction)

    def _open_document(self, key: str) -> Document:
        return Document(self.stem(key), self.root / HIDDEN / "review.lock")

    def _open_pictures(self, key: str, prediction: str) -> Pictures:
        frames = self.document(key).snapshot().frames
        video = find_source(self._members[key], frames.time_s, self.root, self._videos)
        return Pictures(video, frames.faces)


def digest(text: str) -> str:
    """Sixteen hexadecimal digits that stand for a text."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
