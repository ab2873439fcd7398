"""The starter model's thresholds, which are set on real people.

Training sets each AU's threshold on rendered faces. A *cut* moves it, in log-odds: one for video,
and one for photographs, where there is no movement to go by.

    python -m tools.thresholds MODEL MANIFEST...

prints ``VIDEO_CUTS`` for a model that has none yet, from labelled clips of real people.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import aupt
from aupt.metrics.counts import count_clip
from aupt.model.model import Model
from aupt.model.storage import open_model
from aupt.report.evaluation import TestedClip
from aupt.training.calibration import with_cut

VIDEO_CUTS = {
    "AU1": 1.0,
    "AU2": 0.5,
    "AU4": 1.5,
    "AU5": 0.5,
    "AU6": 1.0,
    "AU10": -1.0,
    "AU12": 1.5,
    "AU15": -1.0,
    "AU17": -1.0,
    "AU18": -1.0,
    "AU26": 1.0,
}
"""From the clips of the model card, which cannot be passed on."""

_CANDIDATES = np.arange(-1, 2.01, 0.5).tolist()
"""Below these, neutral photographs begin to show AUs, and the clips hold few neutral faces."""
_LEAST_CUTS = {"AU5": 0.5}
"""Eyes that are wide by build pass a lower one."""
_PENALTY = 0.01
"""The F1 that a cut of 1 must gain. With few people, the rendered faces' threshold mostly stays."""
_UNTUNED = ("AU25", "AU43", "AU45")
"""AU43 has one labelled event, and the others are right already."""
_IN_SPEECH = "AU12"
"""Real speech spreads the lips more than rendered speech does, so its cut holds only then."""
_LEAST_PHOTO_CUT, _SMILE_CUT = 0.5, -1.0
"""From the London Set's training people, scored in training's held-out folds. The first is passed
by about 2% of their neutral photographs, and the second best tells those from smiles."""


class Sweep:
    """A model's results on labelled clips with every candidate cut."""

    def __init__(self, model: Model, manifests: Sequence[Path]) -> None:
        self._tested: dict[tuple[Path, float], Sequence[TestedClip]] = {}
        rows = []
        for cut in _CANDIDATES:
            moved = with_cuts(model, {au: cut for au in model.aus if au not in _UNTUNED}, {})
            for manifest in manifests:
                evaluation = aupt.evaluate(manifest, model=moved)
                assert isinstance(evaluation, aupt.Evaluation)
                self._tested[manifest, cut] = evaluation.tested
                rows += [
                    dict(count_clip(own), au=au, cut=cut, subject=own.subject)
                    for au in evaluation.aus
                    for own in evaluation.predictions(au)
                ]
        self._counts = pd.DataFrame(rows)

    def best_cuts(self, without: str = "") -> dict[str, float]:
        """For each AU, the cut with the best F1 of frames and events, without one subject."""
        others = self._counts[self._counts["subject"] != without].drop(columns="subject")
        cuts = {}
        for au, own in others.groupby("au"):
            sums = own.drop(columns="au").groupby("cut").sum().loc[_LEAST_CUTS.get(str(au)) :]
            frames, events = (_f1(sums, kind) for kind in ("decoded", "event"))
            gain = (frames + events) / 2
            cuts[str(au)] = float((gain - _PENALTY * sums.index.to_numpy() ** 2).idxmax())
        return cuts

    def held_out(self, manifest: Path) -> list[TestedClip]:
        """A corpus's clips, each with the cuts that are best for all other subjects."""
        clips = []
        for index, clip in enumerate(self._tested[manifest, 0]):
            cuts = self.best_cuts(without=clip.subject)
            estimates = {
                au: self._tested[manifest, cuts.get(au, 0)][index].face.estimates[au]
                for au in clip.face.estimates
            }
            clips.append(replace(clip, face=replace(clip.face, estimates=estimates)))
        return clips


def _f1(counts: pd.DataFrame, kind: str) -> pd.Series:
    hits = 2 * counts[f"{kind}_tp"]
    return (hits / (hits + counts[f"{kind}_fp"] + counts[f"{kind}_fn"])).fillna(0)


def photo_cuts(aus: Sequence[str]) -> dict[str, float]:
    """The cuts for photographs, which are never below those for video but for smiles."""
    return {au: max(VIDEO_CUTS.get(au, 0), _LEAST_PHOTO_CUT) for au in aus} | {"AU12": _SMILE_CUT}


def with_cuts(model: Model, video: Mapping[str, float], photo: Mapping[str, float]) -> Model:
    """Move a model's thresholds. That of photographs stays for an AU that ``photo`` lacks."""
    detectors = []
    for detector in model.detectors:
        cut = video.get(detector.au, 0)
        everywhere = 0 if detector.au == _IN_SPEECH else cut
        chain = replace(detector.chain, emission=with_cut(detector.chain.emission, everywhere))
        detectors.append(
            replace(
                detector,
                calibration=with_cut(detector.calibration, everywhere),
                chain=chain,
                photo_shift=detector.photo_shift + everywhere - photo.get(detector.au, 0),
                speech_cut=detector.speech_cut + cut - everywhere,
            )
        )
    return replace(model, detectors=tuple(detectors))


def main() -> None:
    model, *manifests = sys.argv[1:]
    cuts = Sweep(open_model(model), [Path(name) for name in manifests]).best_cuts()
    print({au: cut for au, cut in cuts.items() if cut})


if __name__ == "__main__":
    main()
