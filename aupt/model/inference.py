"""Running a model: features -> margins -> scores and phases -> events."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import Estimate, Phase
from aupt.learn.viterbi import Viterbi
from aupt.model.apex import peak_of, plateau_of
from aupt.model.classifier import margins
from aupt.model.events import EventRules, observed_stretches, postprocess_events
from aupt.model.intensity import shape_differences
from aupt.model.model import Model
from aupt.pipeline.clip_features import ClipFeatures, FeatureSubset
from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.resampling import blend
from aupt.pipeline.trajectory import Trajectory

_INTENSITY_BLOCK = 1024


class Inference:
    """A model made ready to score clips, on the device that its tensors are on.

    Gather the features that ``subset`` names into ``ClipFeatures``, and then call ``estimate``.
    """

    def __init__(self, model: Model, rules: EventRules | None = None) -> None:
        self.model, self.rules = model, rules or EventRules()
        space = FeatureSpace(model.features, model.fps, model.mean_shape.device)
        self.subset = FeatureSubset(space, model.classifiers)
        chains = [detector.chain for detector in model.detectors]
        self._viterbi = Viterbi(
            torch.stack([chain.log_start for chain in chains]),
            torch.stack([chain.log_transition for chain in chains]),
        )

    def estimate(
        self, features: ClipFeatures, trajectory: Trajectory, rest: Tensor
    ) -> dict[str, Estimate]:
        """Return each AU's scores, events and intensity, in the clip's own frames.

        Args:
            features: The histogram bins of one face in one clip.
            trajectory: That face's trajectory.
            rest: (P, 2) the person's resting shape.
        """
        detectors = self.model.detectors
        counts = [len(detector.classifiers) for detector in detectors]
        scored = margins(self.model.classifiers, features, trajectory, rest).split(counts, 1)
        stretches = observed_stretches(trajectory.time_s, trajectory.observed, trajectory.cuts)
        starts = np.searchsorted(
            trajectory.samples.position, [frames[0] for frames in stretches[1:]]
        )
        paths = self._decode(scored, starts.tolist())
        intensities = self._intensities(trajectory.shapes, rest)

        frames = np.flatnonzero(trajectory.observed)
        located = trajectory.samples.locate(frames) if len(frames) else np.empty(0)

        def per_frame(per_sample: Tensor) -> NDArray[np.float64]:
            values = np.full((len(trajectory.time_s), *per_sample.shape[1:]), np.nan)
            values[frames] = blend(per_sample, located).cpu().numpy()
            return values

        estimates = {}
        for detector, own, path, (intensity, levels) in zip(
            detectors, scored, paths, intensities, strict=True
        ):
            log_odds = per_frame(detector.log_odds(own))
            phases = np.zeros(len(log_odds), np.int8)
            phases[frames] = path[located.round().astype(int)]
            find_apex = peak_of
            if detector.phases == "from_score":
                phases[phases != Phase.NEUTRAL], find_apex = Phase.ACTIVE, plateau_of
            events = postprocess_events(
                phases, trajectory.time_s, stretches, partial(find_apex, log_odds), self.rules
            )
            estimates[detector.au] = Estimate(
                score=torch.from_numpy(log_odds).sigmoid().numpy(),
                events=events,
                intensity=per_frame(intensity),
                level_scores=None if levels is None else per_frame(levels),
            )
        return estimates

    def _intensities(self, shapes: Tensor, rest: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
        """Each detector's intensity and level scores, in blocks that bound the memory."""
        blocks = []
        for block in shapes.split(_INTENSITY_BLOCK):
            differences = shape_differences(block, rest, self.model.mean_shape)
            blocks.append([detector.gauge(differences) for detector in self.model.detectors])
        for own in zip(*blocks, strict=True):
            values, levels = zip(*own, strict=True)
            yield torch.cat(values), None if levels[0] is None else torch.cat(levels)

    def _decode(self, scored: Iterable[Tensor], starts: list[int]) -> NDArray[np.int64]:
        """Decode the phases (AUs, samples). Viterbi restarts at each sample in ``starts``."""
        pairs = zip(self.model.detectors, scored, strict=True)
        evidence = torch.stack([d.chain.log_emission(m, self.rules.threshold) for d, m in pairs])
        paths = [self._viterbi(part) for part in evidence.tensor_split(starts, 1)]
        return torch.cat(paths, 1).cpu().numpy()
