"""From one person's clips to their results."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import torch

from aupt.errors import InputError, UsageError
from aupt.face import FaceTracker
from aupt.formats.clip import Clip
from aupt.model.events import EventRules
from aupt.model.model import Model
from aupt.model.predictor import Predictor
from aupt.pipeline.baseline import find_baselines
from aupt.pipeline.observation import Observation
from aupt.pipeline.progress import Advance, paced
from aupt.pipeline.trace import face_on
from aupt.report.result import Result

MAX_FACES = 16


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
        with ExitStack() as stack:
            seen: dict[int, list[Observation]] = {}
            for index, clip in enumerate(clips):
                try:
                    seen[index] = [stack.enter_context(o) for o in self._observe(clip, advance)]
                except InputError as error:
                    outcomes[index] = error
            try:
                results = self._results([clips[index] for index in seen], list(seen.values()))
                outcomes.update(zip(seen, results, strict=True))
            except InputError as error:
                outcomes.update(dict.fromkeys(seen, error))
        return [outcomes[index] for index in range(len(clips))]

    def _observe(self, clip: Clip, advance: Advance) -> list[Observation]:
        if self.faces > 1 and (clip.face or isinstance(clip.neutral, Path)):
            raise UsageError("a side or a neutral image is for one face, so it excludes --faces")
        stretches = self._tracker.track(clip.video, max(self.faces, clip.faces))
        observations = self._predictor.observe(paced(stretches, clip.video, advance))
        if clip.face is None:
            return observations
        meant = observations.pop(face_on(clip.face, [o.trace for o in observations]))
        with observations[0]:
            return [meant]

    def _results(self, clips: list[Clip], seen: list[list[Observation]]) -> Iterator[Result]:
        by_face = [
            find_baselines(clips, [observation.trace for observation in face], self._tracker)
            for face in zip(*seen, strict=True)
        ]
        for clip, observations, baselines in zip(
            clips, seen, zip(*by_face, strict=True), strict=True
        ):
            faces = [
                (observation.trace, self._predictor.estimate(observation, baseline.shape))
                for observation, baseline in zip(observations, baselines, strict=True)
            ]
            yield Result.of(clip.name, faces, self.model.unchecked, [b.source for b in baselines])
