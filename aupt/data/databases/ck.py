"""Cohn-Kanade (Kanade et al. 2000) and CK+ (Lucey et al. 2010): only the last frame is coded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import NonNegativeInt

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, parse_aus, read_numbers
from aupt.data.databases.facs_scores import parse_facs_leniently
from aupt.errors import InputError, Problems
from aupt.facs import EVERY_AU, Coding, Event, Level, Phase, Segment, Times, parse_au
from aupt.formats.clip import Clip
from aupt.formats.labels.event_table import event_segments
from aupt.formats.labels.facs_string import FacsCode
from aupt.formats.tables.table import read_grids
from aupt.video import open_video

_SHEET = "*FACS codes*.xls*"
_Scores = dict[str, Callable[[], list[FacsCode]]]


@dataclass(eq=False, kw_only=True)
class CohnKanade(DatabaseModule):
    """Cohn-Kanade and CK+: sequences from a neutral face to a peak, whose last frame is coded.

    Args:
        root: The folder that holds ``cohn-kanade-images`` and ``FACS``, or the first release's
            ``cohn-kanade`` and its sheet of FACS codes.
        fps: The frame rate, which the files do not give.
        neutral_frames: How many frames at the start of each sequence count as coded neutral.
        starts_at_rest: Whether each sequence's first frame is its resting face, from which shapes
            are measured. Otherwise that is estimated from the subject's frames.
    """

    fps: Rate = 30.0
    neutral_frames: NonNegativeInt = 0
    starts_at_rest: bool = True

    title = "Cohn-Kanade"
    layout = (
        "cohn-kanade-images/S005/001/S005_001_00000001.png",
        "FACS/S005/001/S005_001_00000011_facs.txt (or the first release's sheet of FACS codes)",
    )
    usual_aus = parse_aus("1 2 4 5 6 7 9 11 12 15 17 20 23 24 25 26 27")

    @property
    def protocol(self) -> str:
        first = f", and the first {self.neutral_frames} as neutral" if self.neutral_frames else ""
        rest = (
            "each sequence's first frame"
            if self.starts_at_rest
            else "an estimate from the subject's frames"
        )
        return self.describe(
            f"only the last frame{first}",
            f"{rest} as the resting face",
            f"{self.fps:g} frames/s",
            "no standard folds",
        )

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        scores = self._scores()
        folders = self.expect("cohn-kanade-images/S*/[0-9]*", "cohn-kanade/S*/[0-9]*", parts=2)
        self.note_skipped("sequences without a score", set(folders) - set(scores))
        self.note_skipped("scores without a sequence", set(scores) - set(folders))
        for name, folder in folders.items():
            if name in scores:
                labels = partial(self._labels, scores[name])
                video, rest = open_video(folder, self.fps), (0, 0) if self.starts_at_rest else None
                yield Clip(name, video, folder.parent.name, labels, neutral=rest)

    def _scores(self) -> _Scores:
        """By sequence: from CK+'s files or else from the first release's sheet."""
        files = self.expect("FACS/S*/*/*_facs.txt", _SHEET).values()
        if any(path.suffix.lower() != ".txt" for path in files):
            return self._sheet(self.expect_sheet(_SHEET))
        return {"/".join(path.parts[-3:-1]): partial(_read_codes, path) for path in files}

    def _sheet(self, path: Path) -> _Scores:
        scores: _Scores = {}
        for number, cells in enumerate(next(read_grids(path)), 1):
            subject, session, score, *_ = (cell.strip() for cell in [*cells, "", "", ""])
            if subject.isdecimal() and session.isdecimal() and score:
                codes = list(parse_facs_leniently(score, f"{path}, row {number}", self.notes))
                scores[f"S{int(subject):03d}/{int(session):03d}"] = codes.copy
        return scores

    def _labels(self, codes: Callable[[], list[FacsCode]], time_s: Times) -> Coding:
        last = len(time_s) - 1
        segments = [part for code in codes() for part in event_segments(code, Event(last, last))]
        if self.neutral_frames < last:
            segments.append(Segment(EVERY_AU, Phase.UNKNOWN, self.neutral_frames, last - 1))
        return Coding(len(time_s), tuple(segments))


def _read_codes(path: Path) -> list[FacsCode]:
    """An intensity of 0 means present, but not graded."""
    rows = read_numbers(path, 2)[:, :2].tolist()
    if any(not 0 <= level <= Level.E for _, level in rows):
        raise InputError(f"{path}: an intensity is not from 0 to 5")
    return [FacsCode(parse_au(number), Level(level)) for number, level in rows if number]
