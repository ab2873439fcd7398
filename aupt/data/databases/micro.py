"""CASME II (Yan et al. 2014) and SAMM (Davison et al. 2018): a sheet with a row per event."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, aus, images_of
from aupt.data.databases.scores import salvage_score
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Event, Times
from aupt.formats.clip import Clip
from aupt.formats.event_table import event_segments
from aupt.formats.table import Row, read_table
from aupt.video import Video, open_video

_POINTS = ("onset_frame", "apex_frame", "offset_frame")
_COLUMNS = {"subject", "filename", "action_units", *_POINTS}


@dataclass(eq=False, kw_only=True)
class MicroExpressions(DatabaseModule):
    """Only the frames from onset to offset are coded, and the apex is one of them."""

    fps: Rate = 200.0

    sheet: ClassVar[str]
    subject_name: ClassVar[str]

    @abstractmethod
    def find_frames(self) -> Path:
        """The folder that holds a folder for each subject."""

    @property
    def protocol(self) -> str:
        return self.describe("only onset to offset", f"{self.fps:g} frames/s", "a fold per subject")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        synonyms = {point.replace("_", ""): point for point in _POINTS}
        expected = "Subject, Filename, Action Units and the onset, apex and offset frames"
        table = read_table(self.expect(self.sheet)[0], _COLUMNS.issubset, expected, synonyms)
        frames = self.find_frames()
        for row in (row for row in table.rows if row["filename"]):
            with problems.at(row.place):
                subject = self.subject_name.format(row.integer("subject") or 0)
                video = open_video(frames / subject / row["filename"], self.fps)
                name, labels = f"{subject}/{row['filename']}", partial(self._labels, video, row)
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
        codes = salvage_score(row["action_units"], row.place, self.notes)
        segments = tuple(segment for code in codes for segment in event_segments(code, event))
        return Coding(len(time_s), segments).within(first, last)


@dataclass(eq=False, kw_only=True)
class Casme2(MicroExpressions):
    cropped: bool = False

    title = "CASME II"
    layout = ("CASME2-coding-20140508.xlsx", "CASME2_RAW_selected/sub01/EP02_01f/img46.jpg")
    usual_aus = aus("1 2 4 7 12 14 15 17")
    sheet, subject_name = "CASME2-coding*.xls*", "sub{:02d}"

    def find_frames(self) -> Path:
        image = "reg_img" if self.cropped else "img"
        first = self.expect(f"sub[0-9][0-9]/*/{image}[0-9]*.jpg")[0]
        return first.parents[2]


@dataclass(eq=False, kw_only=True)
class Samm(MicroExpressions):
    title = "SAMM"
    layout = ("SAMM_Micro_FACS_Codes_v2.xlsx", "SAMM/006/006_1_2/006_05562.jpg")
    usual_aus = aus("2 4 7 12")
    sheet, subject_name = "SAMM_Micro_FACS*.xls*", "{:03d}"

    def find_frames(self) -> Path:
        return self.expect("[0-9][0-9][0-9]/[0-9][0-9][0-9]_*")[0].parents[1]
