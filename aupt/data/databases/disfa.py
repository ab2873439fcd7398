"""DISFA (Mavadati et al. 2013): one video a subject, with an intensity per AU and frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from aupt.data.databases.database import DatabaseModule, folds_of, parse_aus, read_numbers
from aupt.data.databases.finding import find
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Times, parse_au
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.video import open_video

_FOLDS = folds_of(
    {
        "1": "001 002 009 010 016 026 027 030 032",
        "2": "006 011 012 013 018 021 024 028 031",
        "3": "003 004 005 007 008 017 023 025 029",
    },
    "SN",
)


@dataclass(eq=False, kw_only=True)
class Disfa(DatabaseModule):
    """DISFA: one video for each subject, with twelve AUs' intensity in every frame.

    Args:
        root: The folder that holds ``ActionUnit_Labels`` and the videos.
        camera: Which of the two cameras' videos to read.
        active_from: The least intensity, of 1 to 5, that counts as active.
    """

    camera: Literal["left", "right"] = "left"
    active_from: Literal[1, 2, 3, 4, 5] = 2

    title = "DISFA"
    layout = ("ActionUnit_Labels/SN001/SN001_au12.txt", "Videos_LeftCamera/LeftVideoSN001_comp.avi")
    usual_aus = parse_aus("1 2 4 6 9 12 25 26")

    @property
    def protocol(self) -> str:
        active = f"active from intensity {self.active_from}"
        return self.describe(f"{self.camera} camera", active, "three standard folds")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        folders = self.expect("ActionUnit_Labels/SN???").values()
        videos = self.expect(f"Video*_{self.camera}Camera/*SN*.avi", f"{self.camera}VideoSN*.avi")
        for folder in folders:
            subject = folder.name.upper()
            usual = f"{self.camera.title()}Video{subject}_comp.avi"
            video = videos.locate(next((name for name in videos if subject in name.upper()), usual))
            labels = partial(self._labels, folder)
            yield Clip(subject, open_video(video), subject, labels, _FOLDS.get(subject))

    def _labels(self, folder: Path, time_s: Times) -> Coding:
        files = {parse_au(p.stem.split("_")[-1]): p for p in find(folder, "*_au[0-9]*.txt")}
        if not files:
            raise InputError(f"{folder}: holds no labels, named like {folder.name}_au12.txt")
        builder = CodingBuilder(len(time_s), files, Phase.UNKNOWN)
        for au, path in files.items():
            rows = read_numbers(path, 2)
            numbers, levels = rows[self.rows_in_video(path, rows[:, 0] - 1, len(time_s)), :2].T
            phases = np.where(levels >= self.active_from, Phase.ACTIVE, Phase.NEUTRAL)
            valid = (levels >= 0) & (levels <= Level.E)
            builder.paint(au, numbers[valid] - 1, phases[valid], levels[valid])
        return builder.coding()
