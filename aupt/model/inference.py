"""Running a model: features -> margins -> scores and phases -> events."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import Estimate, Event, Phase, Phases, Times, frame_period, with_combinations
from aupt.learn.viterbi import Viterbi
from aupt.model.apex import peak_of, plateau_of
from aupt.model.asymmetry import SIDED_AUS, asymmetry, side_difference
from aupt.model.classifier import margins
from aupt.model.closures import CLOSURES, eye_closures, name_closures
from aupt.model.detector import Detector
from aupt.model.events import EventRules, observed_stretches, postprocess_events
from aupt.model.evidence import Evidence
from aupt.model.intensity import state_differences
from aupt.model.model import Model
from aupt.model.speech import speaking
from aupt.model.timing import retimed
from aupt.pipeline.clip_features import ClipFeatures, FeatureSubset
from aupt.pipeline.resting_face import RestingFace, levelled
from aupt.pipeline.trajectory import Trajectory

_INTENSITY_BLOCK = 1024
_LEAST_ACTIVE = 0.01
"""The least intensity inside an event, so that 0 always means absent."""


class Inference:
    """A model made ready to score clips, on the device that its tensors are on.

    Gather the features that ``subset`` names into ``ClipFeatures``, and then call ``estimate``.
    """

    def __init__(self, model: Model, rules: EventRules | None = None) -> None:
        self.model, self.rules = model, rules or EventRules()
        self._detectors = model.detectors + model.partners
        self._classifiers = [one for detector in self._detectors for one in detector.classifiers]
        self.subset = FeatureSubset(model.feature_space(), self._classifiers)
        chains = [detector.chain for detector in self._detectors]
        self._viterbi = Viterbi(
            torch.stack([chain.log_start for chain in chains]),
            torch.stack([chain.log_transition for chain in chains]),
        )

    def estimate(
        self, features: ClipFeatures, trajectory: Trajectory, rest: RestingFace
    ) -> dict[str, Estimate]:
        """Return each AU's scores, events and intensity, in the clip's own frames.

        Args:
            features: The histogram bins of one face in one clip.
            trajectory: That face's trajectory.
            rest: The person's resting face.
        """
        time_s, threshold = trajectory.time_s, self.rules.log_odds
        trajectory, rest = levelled(trajectory, rest)
        stretches = {
            d.au: observed_stretches(time_s, trajectory.shows(d.au)) for d in self._detectors
        }
        blocks = features.blocks(trajectory, rest)
        scored = margins(self._classifiers, self.subset, blocks)
        timed = {d.au for d in self._detectors if d.phases == "movement" and len(time_s) > 1}
        closes = timed.issuperset(CLOSURES)

        def evidence_at(threshold: float) -> dict[str, Evidence]:
            found = dict(self._evidence(scored, trajectory, rest, threshold))
            if closes:
                eyes = trajectory.per_frame(eye_closures(trajectory.shapes, rest.shape))
                eyes[~trajectory.shows("AU43")] = np.nan
                found["AU43"], found["AU45"] = name_closures(
                    found["AU43"], found["AU45"], eyes, time_s, stretches["AU43"], threshold
                )
                found["AU45"] = found["AU45"].within(trajectory.shows("AU45"))
            return found

        found = evidence_at(threshold)
        if closes:
            timed -= set(CLOSURES)
            # Naming a closure moves its scores, which the user's threshold must not do.
            usual = evidence_at(0) if threshold else found
            found |= {au: replace(found[au], log_odds=usual[au].log_odds) for au in CLOSURES}

        estimates, period = {}, frame_period(time_s)
        for detector in self.model.detectors:
            own, seen = found[detector.au], stretches[detector.au]
            phases = own.phases
            if detector.au in timed:
                phases = retimed(phases, own.log_odds - threshold, own.movement, seen, period)
            events = self._events(detector, phases, own.log_odds, time_s, seen)
            estimates[detector.au] = _estimate(own, events)
        return with_combinations(estimates, self.model.combinations)

    def _evidence(
        self,
        all_margins: Tensor,
        trajectory: Trajectory,
        rest: RestingFace,
        threshold: float,
    ) -> Iterator[tuple[str, Evidence]]:
        """Run each detector's calibration, Markov model and intensity on the samples."""
        scored = all_margins.split([len(detector.classifiers) for detector in self._detectors], 1)
        speech, per_frame = speaking(trajectory, self.model.fps), trajectory.per_frame
        paths = self._decode(scored, threshold, speech, trajectory)
        for detector, own, path, gauged in zip(
            self._detectors, scored, paths, self._intensities(trajectory, rest), strict=True
        ):
            log_odds = per_frame(detector.log_odds(own) - detector.speech_cut * speech)
            phases = np.zeros(len(log_odds), np.int8)
            phases[trajectory.observed] = path[trajectory.located.round().astype(int)]
            if len(phases) == 1:  # A photograph has no course over time, so its score decides.
                log_odds += detector.photo_shift
                phases[:] = Phase.APEX * (log_odds > threshold)
            movement, intensity, level_scores = map(per_frame, gauged)
            levels, sides = level_scores if detector.gauge.intensity.has_levels else None, None
            if detector.au in SIDED_AUS:
                sides = per_frame(side_difference(detector.au, trajectory.shapes))
            evidence = Evidence(log_odds, phases, movement, intensity, levels, sides)
            yield detector.au, evidence.within(trajectory.shows(detector.au))

    def _events(
        self,
        detector: Detector,
        phases: Phases,
        log_odds: NDArray[np.float64],
        time_s: Times,
        stretches: list[NDArray[np.int64]],
    ) -> tuple[Event, ...]:
        find_apex = peak_of
        if detector.phases == "from_score":
            phases[phases != Phase.NEUTRAL], find_apex = Phase.ACTIVE, plateau_of
        return postprocess_events(
            phases, time_s, stretches, partial(find_apex, log_odds), self.rules
        )

    def _intensities(self, trajectory: Trajectory, rest: RestingFace) -> Iterator[list[Tensor]]:
        """Each detector's movement, intensity and level scores, in blocks that bound the memory."""
        blocks = []
        for samples in torch.arange(len(trajectory.samples)).split(_INTENSITY_BLOCK):
            block = trajectory.states(samples)
            differences = state_differences(block, rest, self.model.mean_shape)
            gauges = (detector.gauge for detector in self._detectors)
            blocks.append([(own.movement(differences), *own(differences)) for own in gauges])
        for own in zip(*blocks, strict=True):
            yield [torch.cat(parts) for parts in zip(*own, strict=True)]

    def _decode(
        self, scored: Iterable[Tensor], threshold: float, speech: Tensor, trajectory: Trajectory
    ) -> NDArray[np.int64]:
        """Decode the phases (AUs, samples). Viterbi restarts after each gap in the tracking."""
        stretches = observed_stretches(trajectory.time_s, trajectory.observed)
        starts = np.searchsorted(trajectory.samples.position, [own[0] for own in stretches[1:]])
        hidden = [~trajectory.shows(d.au)[trajectory.samples.frames] for d in self._detectors]
        pairs = zip(self._detectors, scored, strict=True)
        evidence = torch.stack(
            [d.chain.log_emission(own, threshold + d.speech_cut * speech) for d, own in pairs]
        )
        evidence[torch.from_numpy(np.array(hidden))] = 0  # These speak for no phase.
        paths = [self._viterbi(part) for part in evidence.tensor_split(starts.tolist(), 1)]
        return torch.cat(paths, 1).cpu().numpy()


def _estimate(evidence: Evidence, events: tuple[Event, ...]) -> Estimate:
    active = np.zeros(len(evidence.phases), bool)
    for event in events:
        active[event.frames] = True
    intensity, sides = np.maximum(evidence.intensity, _LEAST_ACTIVE * active), None
    if evidence.side_difference is not None:
        sides = asymmetry(evidence.side_difference, intensity, active)
    score = torch.from_numpy(evidence.log_odds).sigmoid().numpy()
    return Estimate(score, events, intensity, evidence.level_scores, sides)
