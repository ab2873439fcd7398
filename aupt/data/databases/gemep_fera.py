"""GEMEP-FERA (Valstar et al. 2011): acted portrayals, with a row of AUs for each frame."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from aupt.data.databases.database import DatabaseModule, parse_aus, read_numbers
from aupt.data.databases.finding import find
from aupt.errors import Problems
from aupt.facs import Coding, Phase, Times
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.video import open_video

_CODED = (1, 2, 4, 6, 7, 10, 12, 15, 17, 18, 25, 26)


@dataclass(eq=False, kw_only=True)
class GemepFera(DatabaseModule):
    """GEMEP-FERA 2011: acted portrayals, with twelve AUs' presence in every frame.

    Args:
        root: The folder that holds ``train_001`` and the like. Clips with another prefix are
            read only if it holds no training clips.
        mask_speech: Whether AU10 and above are unknown during speech.
        last_clips: The number of each subject's last clip, as the files name no subjects.
    """

    mask_speech: bool = True
    last_clips: Sequence[int] = (18, 32, 41, 56, 63, 79, 87)

    title = "GEMEP-FERA"
    layout = ("au_training/train_001/train_001-au.dat", "au_training/train_001/train_001.avi")
    usual_aus = parse_aus(" ".join(map(str, _CODED)))

    @property
    def protocol(self) -> str:
        speech = "AU10 and above unknown during speech" if self.mask_speech else "speech included"
        subjects = f"subjects end at the clips {' '.join(map(str, self.last_clips))}"
        return self.describe(speech, subjects, "no standard folds")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        # The test set shares actors with the training set, so the two are never read together.
        patterns = ("train_[0-9][0-9][0-9]", "*_[0-9][0-9][0-9]")
        labelled = self.expect(*patterns, holding="*-au.dat")
        filmed = self.look_for(patterns[1], holding="*.avi")
        for name, folder in labelled.items():
            path = find(folder, "*-au.dat")[0]
            video = next(iter(find(filmed.get(name, folder), "*.avi")), folder / f"{name}.avi")
            subject = f"{name[:-4]}-actor{1 + bisect_left(sorted(self.last_clips), int(name[-3:]))}"
            yield Clip(name, open_video(video), subject, partial(self._labels, path))

    def _labels(self, path: Path, time_s: Times) -> Coding:
        rows = read_numbers(path, max(_CODED) + 1)
        rows = rows[self.rows_in_video(path, np.arange(len(rows)), len(time_s))]
        builder, speech = CodingBuilder(len(time_s), self.usual_aus, Phase.UNKNOWN), rows[:, -1] > 0
        for number in _CODED:
            phases = np.where(rows[:, number - 1] > 0, Phase.ACTIVE, Phase.NEUTRAL)
            if self.mask_speech and number >= 10:
                phases[speech] = Phase.UNKNOWN
            builder.paint(f"AU{number}", slice(len(rows)), phases)
        return builder.coding()
