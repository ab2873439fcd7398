"""Cohn-Kanade (Kanade et al. 2000) and CK+ (Lucey et al. 2010): only the last frame is coded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import NonNegativeInt

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, aus, read_numbers
from aupt.data.databases.scores import salvage_score
from aupt.errors import InputError, Problems
from aupt.facs import EVERY_AU, Coding, Event, Level, Phase, Segment, Times, parse_au
from aupt.formats.clip import Clip
from aupt.formats.event_table import event_segments
from aupt.formats.facs_string import Code
from aupt.formats.table import read_grids
from aupt.video import open_video

_Scores = dict[str, Callable[[], list[Code]]]


@dataclass(eq=False, kw_only=True)
class CohnKanade(DatabaseModule):
    fps: Rate = 30.0
    neutral_frames: NonNegativeInt = 0
    starts_at_rest: bool = True

    title = "Cohn-Kanade"
    layout = (
        "cohn-kanade-images/S005/001/S005_001_00000001.png",
        "FACS/S005/001/S005_001_00000011_facs.txt (or the first release's sheet of FACS codes)",
    )
    usual_aus = aus("1 2 4 5 6 7 9 11 12 15 17 20 23 24 25 26 27")

    @property
    def protocol(self) -> str:
        first = f", and the first {self.neutral_frames} as neutral" if self.neutral_frames else ""
        rest = "each sequence's first frame" if self.starts_at_rest else "the subject's median"
        return self.describe(
            f"only the last frame{first}",
            f"{rest} as the resting face",
            f"{self.fps:g} frames/s",
            "no standard folds",
        )

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        files = self.expect("FACS/S*/*/*_facs.txt", "*FACS codes*.xls*")
        folders = self.expect("cohn-kanade-images/S*/[0-9]*", "cohn-kanade/S*/[0-9]*")
        scores = self._files(files) if files[0].suffix.lower() == ".txt" else self._sheet(files[0])
        names = [f"{folder.parent.name}/{folder.name}" for folder in folders]
        self.note_skipped("sequences without a score", set(names) - set(scores))
        self.note_skipped("scores without a sequence", set(scores) - set(names))
        for name, folder in zip(names, folders, strict=True):
            if name in scores:
                labels = partial(self._labels, scores[name])
                video, rest = open_video(folder, self.fps), (0, 0) if self.starts_at_rest else None
                yield Clip(name, video, folder.parent.name, labels, neutral=rest)

    def _files(self, files: list[Path]) -> _Scores:
        return {"/".join(path.parts[-3:-1]): partial(_read_codes, path) for path in files}

    def _sheet(self, path: Path) -> _Scores:
        scores: _Scores = {}
        for number, cells in enumerate(next(read_grids(path)), 1):
            subject, session, score, *_ = (cell.strip() for cell in [*cells, "", "", ""])
            if subject.isdecimal() and session.isdecimal() and score:
                codes = list(salvage_score(score, f"{path}, row {number}", self.notes))
                scores[f"S{int(subject):03d}/{int(session):03d}"] = codes.copy
        return scores

    def _labels(self, codes: Callable[[], list[Code]], time_s: Times) -> Coding:
        last = len(time_s) - 1
        segments = [part for code in codes() for part in event_segments(code, Event(last, last))]
        if self.neutral_frames < last:
            segments.append(Segment(EVERY_AU, Phase.UNKNOWN, self.neutral_frames, last - 1))
        return Coding(len(time_s), tuple(segments))


def _read_codes(path: Path) -> list[Code]:
    """An intensity of 0 means present, but not graded."""
    rows = read_numbers(path, 2)[:, :2].tolist()
    if any(not 0 <= level <= Level.E for _, level in rows):
        raise InputError(f"{path}: an intensity is not from 0 to 5")
    return [Code(parse_au(number), Level(level)) for number, level in rows if number]
