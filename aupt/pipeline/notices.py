"""What a user should be told about a video: that it shows other faces, or is damaged."""

from collections.abc import Iterator, Sequence

from aupt.face import FaceTracker
from aupt.face.finder import FaceFinder
from aupt.face.roi import ROI, Image
from aupt.video import Frame, Video

_FIRST_LOOK_S, _SHORTEST_STEP_S, _LONGEST_STEP_S = 1.0, 2.0, 5.0


class _RememberingFinder(FaceFinder):
    """Keeps the result of its last quick search, until it searches again."""

    _last: tuple[Image, ROI] | None = None

    def locate(self, image: Image, thorough: bool = False, hints: Sequence[ROI] = ()) -> ROI:
        if thorough or len(hints):
            return super().locate(image, thorough, hints)
        last, self._last = self._last, None
        if last and last[0] is image:
            return last[1]
        self._last = image, (rois := super().locate(image))
        return rois


class CountingTracker(FaceTracker):
    """A tracker that searches a frame only once, if it both counts and looks for faces there.

    That happens with every photograph, where a search is a quarter of the work.
    """

    _finder_type = _RememberingFinder


def with_notices(
    video: Video, tracker: FaceTracker, followed: int, notes: list[str]
) -> Iterator[Frame]:
    """Yield the video's frames, and append to ``notes`` if it is damaged or shows other faces.

    The tracker stops searching once it has the ``followed`` number of faces, so this counts the
    faces itself every few seconds.
    """
    due, damaged = _FIRST_LOOK_S, []
    for frame in video:
        if frame.damaged:
            damaged.append(frame.time_s)
        if frame.time_s >= due and not notes:
            due = frame.time_s + min(max(frame.time_s, _SHORTEST_STEP_S), _LONGEST_STEP_S)
            notes += _other_faces(frame, tracker, followed)
        yield frame
    if due == _FIRST_LOOK_S:
        notes += _other_faces(frame, tracker, followed)
    if damaged:
        notes.append(
            f"the file is damaged, first at {damaged[0]:.1f} s, so {len(damaged)} frames were"
            " not measured; if others are lost, later frame numbers are lower than in the"
            " original, while the seconds hold"
        )


def _other_faces(frame: Frame, tracker: FaceTracker, followed: int) -> list[str]:
    if (count := tracker.count_faces(frame)) <= followed:
        return []
    whom = "largest was" if followed == 1 else f"{followed} largest were"
    return [
        f"other faces were seen ({count} in all at {frame.time_s:.0f} s) and the"
        f" {whom} followed; check the thumbnail, or see --face and --faces"
    ]
