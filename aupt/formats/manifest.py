"""The manifest: a table with a row per clip."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from aupt.errors import Problems
from aupt.facs import Coding, Times, nearest, parse_au
from aupt.formats.cells import parse_number
from aupt.formats.clip import Clip, Side, parse_neutral
from aupt.formats.labels import read_labels
from aupt.formats.naming import name_for, with_distinct_names
from aupt.formats.table import Row, Table, read_table
from aupt.video import open_video

_SETTINGS = {"video", "labels", "aus", "coded_start_s", "coded_end_s", "face", "neutral", "fps"}
_SIDES: dict[str, Side | None] = {"": None, "left": "left", "right": "right"}


@dataclass(frozen=True)
class _Labels:
    """A label file, limited to the AUs and the seconds that the manifest calls coded."""

    path: Path
    aus: frozenset[str]
    start_s: float | None
    end_s: float | None

    def __call__(self, time_s: Times) -> Coding:
        coding = read_labels(self.path, time_s)
        first = 0 if self.start_s is None else nearest(time_s, self.start_s)
        last = len(time_s) - 1 if self.end_s is None else nearest(time_s, self.end_s)
        return (coding.only(self.aus) if self.aus else coding).within(first, last)


def read_manifest(path: Path, labelled: bool = False, fps: float | None = None) -> list[Clip]:
    """The manifest's clips. If ``labelled``, each needs a subject and a label file.

    ``fps`` serves the folders of frames whose rows give none.
    """
    required = ("video", "subject", "labels") if labelled else ("video",)
    table = read_table(path, set(required).issubset, "the columns " + ", ".join(required))
    problems, clips = Problems(), []
    spellings: dict[str, str] = {}
    for row in table.rows:
        with problems.at(row.place):
            if missing := [column for column in required if not row[column]]:
                raise ValueError(f"{' and '.join(missing)} must be given")
            # S01 and s01 as two subjects would put one person on both sides of a split.
            subject = spellings.setdefault(row["subject"].casefold(), row["subject"])
            clips.append(_clip(table, row, subject, fps))
    if not table.rows:
        problems.append(f"{path}: the manifest lists no video")
    problems.raise_any()
    return with_distinct_names(clips)


def _clip(table: Table, row: Row, subject: str, fps: float | None) -> Clip:
    folder = table.path.parent
    video, labels, neutral = (row[c].replace("\\", "/") for c in ("video", "labels", "neutral"))
    if row["face"].casefold() not in _SIDES:
        raise ValueError(f"face is {row['face']!r}; write left or right, or leave it empty")
    start_s, end_s = row.seconds("coded_start_s"), row.seconds("coded_end_s")
    if start_s is not None and end_s is not None and start_s > end_s:
        raise ValueError("coded_end_s is before coded_start_s")
    listed = re.sub(r"(?i)\bAU\s+", "AU", row["aus"])
    aus = frozenset(parse_au(au) for au in re.findall(r"[^\s,;+]+", listed))
    return Clip(
        name=name_for(PurePosixPath(video), (folder / video).is_dir()),
        video=open_video(folder / video, parse_number(row["fps"], "fps") if row["fps"] else fps),
        subject=subject or None,
        labels=_Labels(folder / labels, aus, start_s, end_s) if labels else None,
        fold=row["fold"] or None,
        face=_SIDES[row["face"].casefold()],
        neutral=parse_neutral(neutral, folder) if neutral else None,
        extra={title: row[c] for c, title in table.titles.items() if c not in _SETTINGS},
    )
