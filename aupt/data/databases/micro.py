"""CASME II (Yan et al. 2014) and SAMM (Davison et al. 2018): a sheet with a row per event."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, images_of, parse_aus
from aupt.data.databases.facs_scores import parse_facs_leniently
from aupt.data.databases.finding import PathIndex
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Event, Times
from aupt.formats.clip import Clip
from aupt.formats.labels.event_table import event_segments
from aupt.formats.tables.table import Row, read_table
from aupt.video import Video, open_video

_POINTS = ("onset_frame", "apex_frame", "offset_frame")
_COLUMNS = {"subject", "filename", "action_units", *_POINTS}


@dataclass(eq=False, kw_only=True)
class MicroExpressions(DatabaseModule):
    """Base class of the databases that list micro-expressions in a sheet, one to a row.

    Only the frames from onset to offset are coded, and the apex is one of them. Each subject is
    a fold.

    Args:
        root: The folder that holds the sheet and the subjects' folders of frames.
        fps: The frame rate, which the files do not give.
    """

    fps: Rate = 200.0

    sheet: ClassVar[str]
    """A glob for the name of the sheet."""
    subject_name: ClassVar[str]
    """Formats the number of a subject as the name of their folder."""

    @abstractmethod
    def find_frames(self) -> PathIndex:
        """Find each event's folder of frames, by ``subject/filename``."""

    @property
    def protocol(self) -> str:
        return self.describe("only onset to offset", f"{self.fps:g} frames/s", "a fold per subject")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        synonyms = {point.replace("_", ""): point for point in _POINTS}
        expected = "Subject, Filename, Action Units and the onset, apex and offset frames"
        table = read_table(self.expect_sheet(self.sheet), _COLUMNS.issubset, expected, synonyms)
        frames = self.find_frames()
        for row in (row for row in table.rows if row["filename"]):
            with problems.at(row.place):
                subject = self.subject_name.format(row.integer("subject") or 0)
                name = f"{subject}/{row['filename']}"
                video = open_video(frames.locate(name), self.fps)
                labels = partial(self._labels, video, row)
                yield Clip(name, video, subject, labels, fold=subject, place=row.place)

    def _labels(self, video: Video, row: Row, time_s: Times) -> Coding:
        numbers = list(images_of(video))
        onset, apex, offset = (int(row[p]) if row[p].isdecimal() else -1 for p in _POINTS)
        first, last = bisect_left(numbers, onset), bisect_right(numbers, offset) - 1
        if onset < 0 or first > last:
            raise InputError(f"{row.place}: no image of {video.path} is between onset and offset")
        if onset < numbers[0] or offset > numbers[-1]:
            self.notes.add(f"{row.place}: the event runs past its images")
        peak = bisect_left(numbers, apex)
        if not (phased := onset <= apex <= offset and peak <= last):
            self.notes.add(f"{row.place}: no apex between onset and offset, so it has no phases")
        event = Event(first, last, (peak, peak) if phased else None)
        codes = parse_facs_leniently(row["action_units"], row.place, self.notes)
        segments = tuple(segment for code in codes for segment in event_segments(code, event))
        return Coding(len(time_s), segments).within(first, last)


@dataclass(eq=False, kw_only=True)
class Casme2(MicroExpressions):
    """CASME II: micro-expressions, each coded from its onset to its offset.

    Args:
        root: The folder that holds ``CASME2-coding-*.xlsx`` and the folders ``sub01`` and so on.
        fps: The frame rate, which the files do not give.
        cropped: Whether to read the makers' cropped faces, ``reg_img*.jpg``.
    """

    cropped: bool = False

    title = "CASME II"
    layout = ("CASME2-coding-20140508.xlsx", "CASME2_RAW_selected/sub01/EP02_01f/img46.jpg")
    usual_aus = parse_aus("1 2 4 7 12 14 15 17")
    sheet, subject_name = "CASME2-coding*.xls*", "sub{:02d}"

    def find_frames(self) -> PathIndex:
        image = "reg_img" if self.cropped else "img"
        return self.expect("sub[0-9][0-9]/*", parts=2, holding=f"{image}[0-9]*.jpg")


@dataclass(eq=False, kw_only=True)
class Samm(MicroExpressions):
    """SAMM: micro-expressions, each coded from its onset to its offset.

    Args:
        root: The folder that holds ``SAMM_Micro_FACS*.xlsx`` and the folders ``006`` and so on.
        fps: The frame rate, which the files do not give.
    """

    title = "SAMM"
    layout = ("SAMM_Micro_FACS_Codes_v2.xlsx", "SAMM/006/006_1_2/006_05562.jpg")
    usual_aus = parse_aus("2 4 7 12")
    sheet, subject_name = "SAMM_Micro_FACS*.xls*", "{:03d}"

    def find_frames(self) -> PathIndex:
        return self.expect("[0-9][0-9][0-9]/[0-9][0-9][0-9]_*", parts=2)
