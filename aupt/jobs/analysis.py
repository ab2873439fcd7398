"""From one person's clips to their results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import torch

from aupt.errors import InputError, UsageError
from aupt.face import FaceTracker
from aupt.face.threads import one_thread
from aupt.formats.clip import Clip
from aupt.model.events import EventRules
from aupt.model.model import Model
from aupt.model.predictor import Predictor
from aupt.pipeline.baseline import find_baselines
from aupt.pipeline.observation import Observation, open_spool
from aupt.pipeline.progress import Advance, paced
from aupt.pipeline.sides import face_on_side
from aupt.report.result import FaceResult, Result
from aupt.video import Frame

MAX_FACES = 16
_LOOK_S = (1.0, 2.0, 5.0)
"""When the first look for other faces is due; the seconds to the next at first, and later on."""


@dataclass(frozen=True)
class _Seen:
    observations: list[Observation]
    notes: list[str]


class Analyser:
    """A model with its tracker, ready for any number of clips."""

    def __init__(self, model: Model, rules: EventRules, faces: int = 1) -> None:
        if not 1 <= faces <= MAX_FACES:
            raise UsageError(f"the number of faces must be 1 to {MAX_FACES}, not {faces}")
        self.model, self.faces = model, faces
        self._predictor = Predictor(model, rules)
        self._tracker = FaceTracker(model.features.tracking, model.mean_shape.device)

    @torch.no_grad()
    def analyse(
        self, clips: Sequence[Clip], advance: Advance = lambda clips: None
    ) -> list[Result | InputError]:
        """For each clip its result, or why it has none. The clips share their resting faces."""
        outcomes: dict[int, Result | InputError] = {}
        with open_spool() as spool:
            seen: dict[int, _Seen] = {}
            for index, clip in enumerate(clips):
                try:
                    seen[index] = self._observe(clip, advance, spool)
                except InputError as error:
                    outcomes[index] = error
            try:
                results = self._results([clips[index] for index in seen], list(seen.values()))
                outcomes.update(zip(seen, results, strict=True))
            except InputError as error:
                outcomes.update(dict.fromkeys(seen, error))
        return [outcomes[index] for index in range(len(clips))]

    def check(self, clip: Clip) -> None:
        if self.faces > 1 and (clip.face or isinstance(clip.neutral, Path)):
            raise UsageError("a side or a neutral image is for one face, so it excludes --faces")

    def _observe(self, clip: Clip, advance: Advance, spool: IO[bytes]) -> _Seen:
        self.check(clip)
        followed, notes = max(self.faces, clip.faces), list[str]()
        stretches = self._tracker.track(self._watched(clip, followed, notes), followed)
        with one_thread():
            observations = self._predictor.observe(paced(stretches, clip.video, advance), spool)
        if clip.face is None:
            return _Seen(observations, notes)
        places = [observation.trace.x for observation in observations]
        meant = face_on_side(clip, places)
        if sum(len(x) > 0 for x in places) == 1:
            notes.append(f"only one face was seen; it is on the {clip.face}, so it was followed")
        return _Seen([observations[meant]], notes)

    def _watched(self, clip: Clip, followed: int, notes: list[str]) -> Iterator[Frame]:
        """The clip's frames. The tracker does not look for more people than it follows."""
        first, shortest, longest = _LOOK_S
        due, damaged = first, []
        for frame in clip.video:
            if frame.damaged:
                damaged.append(frame.time_s)
            if frame.time_s >= due and not notes:
                due = frame.time_s + min(max(frame.time_s, shortest), longest)
                notes += self._others(frame, followed)
            yield frame
        if due == first:
            notes += self._others(frame, followed)
        if damaged:
            notes.append(
                f"the file is damaged, first at {damaged[0]:.1f} s, so {len(damaged)} frames were"
                " not measured; if others are lost, later frame numbers are lower than in the"
                " original, while the seconds hold"
            )

    def _others(self, frame: Frame, followed: int) -> list[str]:
        if (count := self._tracker.count_faces(frame)) <= followed:
            return []
        whom = "largest was" if followed == 1 else f"{followed} largest were"
        return [
            f"other faces were seen ({count} in all at {frame.time_s:.0f} s) and the"
            f" {whom} followed; check the thumbnail, or see --face and --faces"
        ]

    def _results(self, clips: list[Clip], seen: list[_Seen]) -> Iterator[Result]:
        by_face = [
            find_baselines(clips, [observation.trace for observation in face], self._tracker)
            for face in zip(*(own.observations for own in seen), strict=True)
        ]
        for clip, own, baselines in zip(clips, seen, zip(*by_face, strict=True), strict=True):
            faces = {}
            for number, observation in enumerate(own.observations):
                trace, baseline = observation.trace, baselines[number]
                estimates = self._predictor.estimate(observation, baseline.shape)
                faces[number] = FaceResult(
                    trace.tracked, trace.placement, estimates, trace.portrait, baseline.source
                )
            yield Result.of(clip.name, trace.time_s, faces, self.model.unchecked, own.notes)
