"""Running a model: from tracked faces to an estimate per AU."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face import Track
from aupt.facs import Estimate, Phase
from aupt.learn.viterbi import Viterbi
from aupt.model.apex import peak_of, plateau_of
from aupt.model.classifier import margins
from aupt.model.events import EventRules, observed_stretches, settle_events
from aupt.model.gauge import shape_differences
from aupt.model.model import Model
from aupt.pipeline.columns import Columns
from aupt.pipeline.observation import Observation, observe
from aupt.pipeline.pieces import CHUNK
from aupt.pipeline.sampling import blend
from aupt.pipeline.space import FeatureSpace

_GAUGED = 1024


class Predictor:
    """Works on the device that the model is on."""

    def __init__(self, model: Model, rules: EventRules | None = None, chunk: int = CHUNK) -> None:
        self.model, self.rules, self._chunk = model, rules or EventRules(), chunk
        space = FeatureSpace(model.features, model.fps, model.mean_shape.device)
        self._columns = Columns(space, model.classifiers)
        chains = [detector.chain for detector in model.detectors]
        self._viterbi = Viterbi(
            torch.stack([chain.log_start for chain in chains]),
            torch.stack([chain.log_transition for chain in chains]),
        )

    def observe(
        self, stretches: Iterable[tuple[Track, ...]], spool: IO[bytes] | None = None
    ) -> list[Observation]:
        return observe(stretches, self._columns, self._chunk, spool)

    def estimate(self, observation: Observation, rest: Tensor) -> dict[str, Estimate]:
        """An estimate per AU, in the clip's own frames."""
        trace, detectors = observation.trace, self.model.detectors
        counts = [len(detector.classifiers) for detector in detectors]
        scored = margins(self.model.classifiers, observation, rest).split(counts, 1)
        stretches = observed_stretches(trace.time_s, trace.observed, trace.cuts)
        starts = np.searchsorted(trace.samples.position, [frames[0] for frames in stretches[1:]])
        paths = self._decode(scored, starts.tolist())
        gauged = self._gauge(trace.shapes, rest)

        frames = np.flatnonzero(trace.observed)
        located = trace.samples.locate(frames) if len(frames) else np.empty(0)

        def per_frame(per_sample: Tensor) -> NDArray[np.float64]:
            values = np.full((len(trace.time_s), *per_sample.shape[1:]), np.nan)
            values[frames] = blend(per_sample, located).cpu().numpy()
            return values

        estimates = {}
        for detector, own, path, (intensity, levels) in zip(
            detectors, scored, paths, gauged, strict=True
        ):
            log_odds = per_frame(detector.log_odds(own))
            phases = np.zeros(len(log_odds), np.int8)
            phases[frames] = path[located.round().astype(int)]
            find_apex = peak_of
            if detector.phases == "from_score":
                phases[phases != Phase.NEUTRAL], find_apex = Phase.ACTIVE, plateau_of
            events = settle_events(
                phases, trace.time_s, stretches, partial(find_apex, log_odds), self.rules
            )
            estimates[detector.au] = Estimate(
                score=torch.from_numpy(log_odds).sigmoid().numpy(),
                events=events,
                intensity=per_frame(intensity),
                level_scores=None if levels is None else per_frame(levels),
            )
        return estimates

    def _gauge(self, shapes: Tensor, rest: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
        """Each detector's intensity and level scores, in blocks that bound the memory."""
        blocks = []
        for block in shapes.split(_GAUGED):
            differences = shape_differences(block, rest, self.model.mean_shape)
            blocks.append([detector.gauge(differences) for detector in self.model.detectors])
        for own in zip(*blocks, strict=True):
            values, levels = zip(*own, strict=True)
            yield torch.cat(values), None if levels[0] is None else torch.cat(levels)

    def _decode(self, scored: Iterable[Tensor], starts: list[int]) -> NDArray[np.int64]:
        """(AUs, samples) phases. The chain begins anew at each of ``starts``."""
        pairs = zip(self.model.detectors, scored, strict=True)
        evidence = torch.stack([d.chain.log_emission(m, self.rules.threshold) for d, m in pairs])
        paths = [self._viterbi(part) for part in evidence.tensor_split(starts, 1)]
        return torch.cat(paths, 1).cpu().numpy()
