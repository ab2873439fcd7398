"""SEMAINE (McKeown et al. 2012), as FERA 2015 released it, or any other part as a manifest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, folds_of, parse_aus, read_numbers
from aupt.data.databases.finding import find
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Phase, Times
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.formats.labels.elan_tiers import read_tiers
from aupt.formats.manifest import read_manifest
from aupt.video import open_video

_FOLDS = folds_of(
    {
        "train": "1 12 14 19 23 25 37 39 43 45 48 50 52 54 56 60",
        "development": "9 13 15 20 24 26 38 42 44 46 49 51 53 55 58",
    },
    "rec",
)


@dataclass(eq=False, kw_only=True)
class Semaine(DatabaseModule):
    """SEMAINE as FERA 2015 released it: conversations, each with one stretch coded in ELAN.

    Args:
        root: The folder that holds ``rec1``, ``rec1.txt`` and so on. For any other part of
            SEMAINE, a manifest.
        label_fps: The rate that turns the annotations' times into frames.
        range_includes_end: Whether the last frame that ``rec1.txt`` gives is coded.
        people: Who is in each recording, as ``{"rec1": "A"}``. The release does not say, and
            other folds than its two partitions need this.
    """

    label_fps: Rate = 50.0
    range_includes_end: bool = True
    people: Mapping[str, str] | None = None

    title = "SEMAINE"
    layout = ("SEMAINE-Sessions/rec1.txt", "SEMAINE-Sessions/rec1/*User Frontal_C*.avi and *.eaf")
    usual_aus = parse_aus("2 12 17 25 28 45")

    @property
    def protocol(self) -> str:
        if self.root.is_file():
            return self.describe("as the manifest lists it")
        folds = "FERA 2015's two partitions"
        return self.describe("only the coded range", f"{self.label_fps:g} labels/s", folds)

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        if self.root.is_file():
            yield from read_manifest(self.root, labelled=True, problems=problems)
            return
        labelled = self.expect("rec[0-9]*", holding="*.eaf")
        filmed = self.look_for("rec[0-9]*", holding="*User Frontal*.avi")
        ranges = self.look_for("rec[0-9]*.txt")
        for folder in labelled.values():
            name = folder.name.lower()
            footage = filmed.get(name, folder)
            videos = find(footage, "*User Frontal_C*.avi") or find(footage, "*User Frontal*.avi")
            coded_range = ranges.get(f"{name}.txt", folder.with_name(f"{folder.name}.txt"))
            video = open_video(videos[0] if videos else folder / "User Frontal_C.avi")
            labels = partial(self._labels, folder, coded_range)
            yield Clip(name, video, (self.people or {}).get(name), labels, _FOLDS.get(name))

    def _labels(self, folder: Path, path: Path, time_s: Times) -> Coding:
        """As in the challenge's parser, the frames count from 1 and both ends are included."""
        length = len(time_s)
        coded = read_numbers(path, 1).ravel().tolist()
        if len(coded) != 2 or coded[0] > min(coded[1], length):
            raise InputError(f"{path}: expected the first and last coded frame, of {length}")
        tiers = [tier for tier in read_tiers(find(folder, "*.eaf")[0]) if tier.name[2:].isdecimal()]
        builder = CodingBuilder(length, (tier.au for tier in tiers), Phase.NEUTRAL)
        for tier in tiers:
            for own in tier.annotations:
                first, last = (int(s * self.label_fps + 1e-9) for s in (own.start_s, own.end_s))
                builder.paint(tier.au, slice(max(first - 1, 0), last), Phase.ACTIVE)
        return builder.coding().within(coded[0] - 1, coded[1] - 2 + self.range_includes_end)
