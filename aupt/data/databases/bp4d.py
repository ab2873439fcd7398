"""BP4D-Spontaneous (Zhang et al. 2014): eight tasks a subject, each coded for one stretch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aupt.data.base import Rate
from aupt.data.databases.database import (
    DatabaseModule,
    folds_of,
    images_of,
    parse_aus,
    read_numbers,
)
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Times, parse_au
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.video import Video, open_video

_FOLDS = folds_of(
    {
        "1": "F001 F002 F008 F009 F010 F016 F018 F023 M001 M004 M007 M008 M012 M014",
        "2": "F003 F005 F011 F013 F020 F022 M002 M005 M010 M011 M013 M016 M017 M018",
        "3": "F004 F006 F007 F012 F014 F015 F017 F019 F021 M003 M006 M009 M015",
    }
)
_LAST_AU = 46
"""Later columns are for speech, the head and occlusion."""


@dataclass(eq=False, kw_only=True)
class Bp4d(DatabaseModule):
    """BP4D-Spontaneous: folders of frames, with each AU's presence and some AUs' intensity.

    Frames outside a task's coded stretch, and those coded 9, are unknown.

    Args:
        root: The folder that holds ``AU_OCC`` and the subjects' folders of frames.
        fps: The frame rate, which the files do not give.
        image_offset: Label n belongs to image n + ``image_offset``. Some loaders use -1.
        partition: ``"three_folds"`` for the usual folds, or ``"fera2015"`` for odd subjects
            against even ones.
    """

    fps: Rate = 25.0
    image_offset: int = 0
    partition: Literal["three_folds", "fera2015"] = "three_folds"

    title = "BP4D"
    layout = ("AUCoding/AU_OCC/F001_T1.csv", "Sequences/F001/T1/0412.jpg")
    usual_aus = parse_aus("1 2 4 6 7 10 12 14 15 17 23 24")

    @property
    def protocol(self) -> str:
        folds = "three standard folds" if self.partition == "three_folds" else "FERA 2015's halves"
        numbering = f"label n is image n{self.image_offset:+d}".removesuffix("+0")
        return self.describe("only the coded stretch", numbering, f"{self.fps:g} frames/s", folds)

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        files = self.expect("AU_OCC/[FM]*_T*.csv", "AUCoding/[FM]*_T*.csv").values()
        images = self.expect("[FM][0-9][0-9][0-9]/T[0-9]*", parts=2, holding="*.jpg")
        graded = self.look_for("AU_INT/AU*/*_AU*.csv", "AU Intensity Codes*/AU*/*_AU*.csv")
        for path in files:
            subject, task = path.stem.upper().split("_")[:2]
            video = open_video(images.locate(f"{subject}/{task}"), self.fps)
            own = [p for name, p in graded.items() if name.upper().startswith(f"{subject}_{task}_")]
            half = "train" if int(subject[1:]) % 2 else "development"
            fold = _FOLDS.get(subject) if self.partition == "three_folds" else half
            labels = partial(self._labels, video, path, own)
            yield Clip(f"{subject}/{task}", video, subject, labels, fold)

    def _labels(self, video: Video, path: Path, graded: list[Path], time_s: Times) -> Coding:
        table = read_numbers(path, 2)
        frames, rows = self._located(video, table[1:])
        if not len(frames):
            raise InputError(f"{path}: none of its frames has an image in {video.path}")
        if lost := len(table) - 1 - len(frames):
            self.notes.add(f"{path}: {lost} of its frames have no image")
        columns = {
            parse_au(number): values
            for number, values in zip(table[0, 1:], rows.T, strict=True)
            if 0 < number <= _LAST_AU and (values != 9).any()
        }
        builder = CodingBuilder(len(time_s), columns, Phase.UNKNOWN)
        for au, values in columns.items():
            states = [Phase.NEUTRAL, Phase.ACTIVE]
            builder.paint(au, frames, np.select([values == 0, values == 1], states, Phase.UNKNOWN))
        for file in graded:
            if (au := parse_au(file.stem.split("_")[-1])) in columns:
                frames, rows = self._located(video, read_numbers(file, 2))
                builder.levels[au][frames] = np.where(rows[:, 0] <= Level.E, rows[:, 0].clip(0), 0)
        return builder.coding()

    def _located(self, video: Video, rows: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
        """The frames and the values of the rows that have an image."""
        frame_of = {number: frame for frame, number in enumerate(images_of(video))}
        frames = np.array([frame_of.get(n + self.image_offset, -1) for n in rows[:, 0]], np.int64)
        return frames[frames >= 0], rows[frames >= 0, 1:]
