"""The UNBC-McMaster shoulder pain archive (Lucey et al. 2011): a file of AUs for each frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, images_of, parse_aus, read_numbers
from aupt.data.databases.finding import find
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Level, Phase, Times
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.video import Video, open_video

_CODED = parse_aus("4 6 7 9 10 12 15 20 25 26 27 43")


@dataclass(eq=False, kw_only=True)
class Unbc(DatabaseModule):
    """The UNBC-McMaster shoulder pain archive: folders of frames, with a file of AUs for each.

    Args:
        root: The folder that holds ``Images`` and ``Frame_Labels``.
        fps: The frame rate, which the files do not give.
        active_from: The least intensity, of 1 to 5, that counts as active. AU43 is not graded.
    """

    fps: Rate = 25.0
    active_from: Literal[1, 2, 3, 4, 5] = 1

    title = "UNBC-McMaster"
    layout = (
        "Images/042-ll042/ll042t1aaaff/ll042t1aaaff001.png",
        "Frame_Labels/FACS/042-ll042/ll042t1aaaff/ll042t1aaaff001_facs.txt",
    )
    usual_aus = parse_aus("4 6 7 9 10 12 20 25 26 43")

    @property
    def protocol(self) -> str:
        active = f"active from intensity {self.active_from}"
        return self.describe(active, f"{self.fps:g} frames/s", "no standard folds")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        folders = self.expect("Frame_Labels/FACS/*/*", parts=2)
        images = self.expect("Images/[0-9]*-*/*", parts=2)
        for name, folder in folders.items():
            if folder.is_dir():
                video = open_video(images.locate(name), self.fps)
                yield Clip(name, video, folder.parent.name, partial(self._labels, video, folder))

    def _labels(self, video: Video, folder: Path, time_s: Times) -> Coding:
        files = {path.name.casefold(): path for path in find(folder, "*_facs.txt")}
        own = [
            files.get(f"{image.stem}_facs.txt".casefold()) for image in images_of(video).values()
        ]
        if not any(own):
            raise InputError(f"{folder}: no file is named after an image of {video.path}")
        builder = CodingBuilder(len(time_s), _CODED, Phase.UNKNOWN)
        for frame, path in enumerate(own):
            if path:
                given = {f"AU{n}": level for n, level in read_numbers(path, 2)[:, :2].tolist()}
                for au in _CODED:
                    if au == "AU43":  # Closed eyes are not graded.
                        active, level = au in given, 0
                    else:
                        active = (level := min(given.get(au, 0), Level.E)) >= self.active_from
                    builder.paint(au, frame, Phase.ACTIVE if active else Phase.NEUTRAL, level)
        return builder.coding()
