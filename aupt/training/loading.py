"""The steps from a corpus's path to its tracked faces, the quick checks first."""

from collections.abc import Sequence

import numpy as np
import torch

from aupt.data.base import CodedClip, CorpusModule
from aupt.errors import Problems
from aupt.face import FaceTracker
from aupt.facs import frame_period
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.progress import Progress
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.space import FeatureSpace
from aupt.training.corpus import Corpus, track_corpus


class Loader:
    def __init__(self, features: FeatureSettings, device: torch.device, progress: Progress) -> None:
        self._features, self._device, self._progress = features, device, progress
        self._cache = FaceCache(FaceTracker(features.tracking, device))

    def read(self, module: CorpusModule) -> list[CodedClip]:
        """The clips with their labels, or an error that lists everything wrong with them."""
        problems = Problems()
        with self._progress.task("Checking videos and labels", None):
            clips = module.read(problems, lambda c: self._cache.timestamps(c.video, c.faces))
        for remark in module.remarks():
            self._progress.note(remark)
        problems.raise_any()
        return clips

    def track(self, clips: Sequence[CodedClip], fps: float) -> Corpus:
        self._progress.note(f"Tracked faces are kept in {self._cache.folder}; see aupt cache")
        space = FeatureSpace(self._features, fps, self._device)
        return track_corpus(clips, space, self._cache, self._progress)


def median_rate(clips: Sequence[CodedClip]) -> float:
    rates = [1 / frame_period(clip.time_s) for clip in clips]
    return round(float(np.quantile(rates, 0.5, method="lower")), 2)
