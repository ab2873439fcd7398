"""MMI (Valstar and Pantic 2010): posed displays, some with markers at each change of phase."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element

from aupt.data.databases.database import DatabaseModule, parse_aus
from aupt.data.databases.finding import find
from aupt.data.databases.views import FrontalVideo, View
from aupt.errors import Problems
from aupt.facs import Coding, Phase, Segment, Times, parse_au
from aupt.formats.clip import Clip, Side
from aupt.formats.files import read_xml
from aupt.video import Video, open_video

_PROFILE, _SIDE_BY_SIDE = "1", "2"


@dataclass(eq=False, kw_only=True)
class Mmi(DatabaseModule):
    """MMI: posed displays. The frontal sessions with markers of onset, apex and offset are read.

    An AU that a session lists without markers is unknown in that clip.

    Args:
        root: The folder that holds ``Sessions``, or several downloads that each do.
        turn: Degrees clockwise, for clips that are stored on their side. With ``"auto"`` the
            tracker finds which way is up, as in any video.
        half: The frontal half of a clip that has a profile beside it. ``"auto"`` looks at both.
        marker_offset: 1 if a marker is the last frame of the phase before its own.
    """

    turn: Literal["auto", 0, 90, 180, 270] = "auto"
    half: Literal["auto", "left", "right"] = "auto"
    marker_offset: int = 0

    title = "MMI"
    layout = ("Sessions/1/S001-001.avi", "Sessions/1/S001-001-oao_aucs.xml")
    usual_aus = parse_aus(
        "1 2 4 5 6 7 9 10 11 12 13 14 15 16 17 18 20 22 23 24 25 26 27 28 43 45 46L 46R"
    )

    @property
    def protocol(self) -> str:
        views = f"frontal views (turn {self.turn}, half {self.half})"
        return self.describe("the clips with onset, apex and offset", views, "no standard folds")

    def find_clips(self, problems: Problems) -> Iterator[Clip]:
        profiles = []
        markers = self.expect("[0-9]*/S*-oao_aucs.xml", parts=2)
        videos = self.look_for("[0-9]*/S*.avi", parts=2)
        for key, path in markers.items():
            name = key[: -len("-oao_aucs.xml")]
            stem = name.partition("/")[2]
            video = videos.get(f"{name}.avi", path.with_name(f"{stem}.avi"))
            # Videos and annotations can be downloaded apart, and either can bring the other files.
            folders = dict.fromkeys([path.parent, video.parent])
            sessions = (file for folder in folders for file in find(folder, "session.xml"))
            summaries = [file for folder in folders for file in find(folder, f"{stem}.xml")]
            with problems.at(path):
                tracks = (track for file in sessions for track in read_xml(file).iter("track"))
                view = next(filter(None, (track.get("view") for track in tracks)), "0")
                if view == _PROFILE:
                    profiles.append(stem)
                    continue
                labels = partial(self._labels, path, summaries)
                subject = stem.partition("-")[0].upper()
                yield Clip(name, self._frontal(video, view), subject, labels)
        self.note_skipped("profile views", profiles)

    def _frontal(self, path: Path, view: str) -> Video:
        halves: tuple[Side, ...] = ("left", "right") if self.half == "auto" else (self.half,)
        turn = 0 if self.turn == "auto" else self.turn
        views = tuple(View(half, turn) for half in (halves if view == _SIDE_BY_SIDE else [None]))
        video = open_video(path)
        return video if views == (View(None, 0),) else FrontalVideo(video, views)

    def _labels(self, path: Path, summaries: list[Path], time_s: Times) -> Coding:
        problems, length = Problems(), len(time_s)
        segments: list[Segment] = []
        for au, unit in self._units(path):
            with problems.at(f"{path}, {au}"):
                segments += self._segments(au, unit, length)
        problems.raise_any()
        # An AU of the clip that has no markers is there, but nobody knows when.
        listed = {au for file in (path, *summaries) for au, _ in self._units(file)}
        timed = {name for own in segments for name in (own.au, own.au.rstrip("LRTB"))}
        segments += [Segment(au, Phase.UNKNOWN, 0, length - 1) for au in sorted(listed - timed)]
        return Coding(length, tuple(segments))

    def _units(self, path: Path) -> Iterator[tuple[str, Element]]:
        for unit in read_xml(path).iter("ActionUnit"):
            try:
                yield parse_au(number := unit.get("Number", "")), unit
            except ValueError:
                self.notes.add(f"{self.title}: the code {number!r} is no AU, and is left out")

    def _segments(self, au: str, unit: Element, length: int) -> Iterator[Segment]:
        """A marker's type is the phase that starts at its frame, counted from 1."""
        markers = sorted(
            (max(int(m.get("Frame", "")) - 1 + self.marker_offset, 0), order, m.get("Type", ""))
            for order, m in enumerate(unit.iter("Marker"))
        )
        for (first, _, kind), (stop, *_) in pairwise([*markers, (length, 0, "")]):
            if kind not in ("0", "1", "2", "3"):
                raise ValueError(f"a marker has the type {kind!r}, not 0 to 3")
            if kind != "0" and first > length:
                raise ValueError(f"a marker lies past the video's {length} frames")
            if kind != "0" and first < (stop := min(stop, length)):
                yield Segment(au, Phase(int(kind)), first, stop - 1)
