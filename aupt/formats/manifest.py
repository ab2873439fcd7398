"""The manifest: a table with a row per clip."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from aupt.errors import Problems
from aupt.facs import Coding, Times, frame_edges, nearest, parse_au
from aupt.formats.clip import Clip, Side, parse_neutral
from aupt.formats.files import reading
from aupt.formats.labels.event_table import frame_at
from aupt.formats.labels.read import read_labels, videos_in
from aupt.formats.labels.selection import Face, match_videos
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.tables.cells import parse_number
from aupt.formats.tables.table import Row, Table, read_table
from aupt.video import open_video

_SETTINGS = {"video", "labels", "aus", "coded_start_s", "coded_end_s", "face", "neutral", "fps"}
_OPTIONAL = {*_SETTINGS, "subject", "fold"} - {"video"}
_SIDES: dict[str, Side | None] = {"": None, "left": "left", "right": "right"}


@dataclass
class _LabelFile:
    """A label file, with the clips that share it."""

    path: Path
    videos: dict[str, str] = field(default_factory=dict)
    """Their paths as the manifest gives them, by their names."""

    @cached_property
    def names(self) -> dict[str, str]:
        """What the file calls each of them, if it names videos."""
        named = videos_in(self.path)
        return match_videos(self.path, named, self.videos) if named else {}


@dataclass(frozen=True)
class _Labels:
    """A clip's labels, limited to the AUs and the seconds that the manifest calls coded."""

    file: _LabelFile
    name: str
    video_path: Path
    face: Face | None
    aus: frozenset[str]
    start_s: float | None
    end_s: float | None

    def __call__(self, time_s: Times) -> Coding:
        video = self.file.names.get(self.name)
        # A sheet that names one side of a video, as talk-right, has chosen the face already.
        face = None if video and self.face and video.endswith(("-left", "-right")) else self.face
        coding = read_labels(self.file.path, time_s, face, video, self.video_path)
        edges, first, last = frame_edges(time_s), 0, len(time_s) - 1
        if self.start_s is not None:
            first = frame_at(edges, self.start_s, "coded_start_s")
        if self.end_s is not None:
            last = nearest(time_s, self.end_s)
        return (coding.only(self.aus) if self.aus else coding).within(first, last)


def read_manifest(
    path: Path, labelled: bool = False, fps: float | None = None, problems: Problems | None = None
) -> list[Clip]:
    """Read the clips that a manifest lists. Their videos and label files are not opened yet.

    Args:
        path: The manifest, a CSV file or a spreadsheet. Its paths are relative to its folder.
            The column ``video`` may be called ``photo``.
        labelled: Whether each row must have a subject and a label file.
        fps: The frame rate of those folders of frames whose row gives none.
        problems: If given, invalid rows are left out and noted here instead of being an error.

    Returns:
        A clip for each row, in order, each with a name of its own.

    Raises:
        InputError: If the table cannot be read, or with a line for each invalid row.
    """
    required = ("video", "subject", "labels") if labelled else ("video",)
    expected = "the columns " + ", ".join(required) if labelled else "the column video or photo"
    table = read_table(path, set(required).issubset, expected, synonyms={"photo": "video"})
    found, clips = Problems(), []
    spellings: dict[tuple[str, str], str] = {}
    for row in table.rows:
        with found.at(row.place), reading(row.place):
            cells = _without_missing(row)
            if missing := [table.titles[c].lower() for c in required if not cells[c]]:
                hint = "; NA counts as empty" if all(row[c] for c in required) else ""
                raise ValueError(f"{' and '.join(missing)} must be given{hint}")
            # S01 and s01 as two subjects would put one person on both sides of a split.
            subject, fold = (
                spellings.setdefault((column, _normalized(cells[column])), cells[column])
                for column in ("subject", "fold")
            )
            clips.append(_clip(table, cells, subject, fold, fps))
    if not table.rows:
        found.append(f"{path}: the manifest lists no {table.titles['video'].lower()}")
    if problems is None:
        found.raise_any()
    else:
        problems.extend(found)
    return _share_label_files(with_distinct_names(clips))


def _without_missing(row: Row) -> Row:
    """R writes an empty cell as NA. In the user's own columns that text passes through."""
    return replace(row, cells=row.cells | {column: row.value(column) for column in _OPTIONAL})


def _normalized(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _share_label_files(clips: list[Clip]) -> list[Clip]:
    """Let the clips that name one label file share it, so that its video names are matched once."""
    own = {i: clip.labels for i, clip in enumerate(clips) if isinstance(clip.labels, _Labels)}
    files = {labels.file.path: labels.file for labels in own.values()}
    lefts = {(labels.file.path, labels.name) for labels in own.values() if labels.face == "left"}
    for index, labels in own.items():
        clip, file = clips[index], files[labels.file.path]
        file.videos[clip.name] = labels.name
        # Where one file serves both people, face 0 is the left one even if the other has no row.
        face = 1 if labels.face == "right" and (file.path, labels.name) in lefts else labels.face
        clips[index] = replace(clip, labels=replace(labels, file=file, name=clip.name, face=face))
    return clips


def _clip(table: Table, row: Row, subject: str, fold: str, fps: float | None) -> Clip:
    folder = table.path.parent
    video, labels, neutral = (row[c].replace("\\", "/") for c in ("video", "labels", "neutral"))
    if row["face"].casefold() not in _SIDES:
        raise ValueError(f"face is {row['face']!r}; write left or right, or leave it empty")
    start_s, end_s = row.seconds("coded_start_s"), row.seconds("coded_end_s")
    if start_s is not None and end_s is not None and start_s > end_s:
        raise ValueError("coded_end_s is before coded_start_s")
    listed = re.sub(r"(?i)\bAU\s+", "AU", row["aus"])
    aus = frozenset(parse_au(au) for au in re.findall(r"[^\s,;+]+", listed))
    name = name_for(PurePosixPath(video), (folder / video).is_dir())
    face, file = _SIDES[row["face"].casefold()], _LabelFile(folder / labels)
    if row["fps"] and not (fps := parse_number(row["fps"], "fps")):
        raise ValueError("a frame rate must be above 0, not 0")
    return Clip(
        name=name,
        video=open_video(folder / video, fps),
        subject=subject or None,
        labels=_Labels(file, name, folder / video, face, aus, start_s, end_s) if labels else None,
        fold=fold or None,
        face=face,
        neutral=parse_neutral(neutral, folder) if neutral else None,
        extra={title: row[c] for c, title in table.titles.items() if c not in _SETTINGS},
        place=row.place,
    )
