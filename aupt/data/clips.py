"""A clip on its way through a data module: first with its labels, then with its face tracked."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import torch
from numpy.typing import NDArray

from aupt.facs import Coding, Level, Phase, Phases, Times, frame_period
from aupt.formats.clip import Clip
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.clip_features import ClipFeatures, FeatureSubset
from aupt.pipeline.notices import left_out
from aupt.pipeline.probe import Probe
from aupt.pipeline.resampling import blend
from aupt.pipeline.resting_face import RestingFace, find_resting_faces
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sides import face_on_side
from aupt.pipeline.stream import Chunk, Stream, read_trajectories
from aupt.pipeline.trajectory import Trajectory
from aupt.progress import Progress

_PROBED_AT_ONCE = 512
_NOTED_SHARE = 0.5
"""A corpus has many clips, so only those of which more is left out get a note."""


@dataclass(frozen=True)
class LabelledClip:
    """A clip whose video can be read and whose labels fit it."""

    clip: Clip
    subject: str
    """If it is not known who is shown, the clip's name stands in."""
    time_s: Times
    coding: Coding


@dataclass(frozen=True)
class TrackedClip(LabelledClip):
    """A labelled clip whose faces are in the cache. An ``AUModule`` is fed lists of these."""

    face: int
    """Which of the faces followed is the subject's."""
    trajectory: Trajectory
    rest: RestingFace
    cache: FaceCache
    features: FeatureSettings
    fps: float
    """The rate of its samples."""

    def phases(self, au: str) -> Phases:
        """Return each frame's labelled phase. It is unknown where the AU cannot be seen."""
        return np.where(self.trajectory.shows(au), self.coding.phases(au), np.int8(Phase.UNKNOWN))

    def levels(self, au: str) -> NDArray[np.int8]:
        """Return each frame's labelled level. It is ungraded where the AU cannot be seen."""
        return np.where(self.trajectory.shows(au), self.coding.levels(au), np.int8(Level.UNGRADED))

    def chunks(self, context: int) -> Iterator[Chunk]:
        """Read the subject's registered faces, in chunks with so many samples of context."""
        stretches = self.cache.track(self.clip.video, self.clip.faces)
        tracks = ((own[self.face],) for own in stretches)
        return iter(Stream(tracks, self.features, self.fps, context, keep_shapes=False))

    def embeddings(self, samples: torch.Tensor) -> torch.Tensor:
        """Read the embeddings (N, EMBEDDING_SIZE) of N samples."""
        position = self.trajectory.samples.position[samples.numpy()]
        frames = np.union1d(np.floor(position), np.ceil(position)).astype(np.int64)
        stored = self.cache.embeddings(self.clip.video, self.clip.faces, frames)[:, self.face]
        return blend(stored.float(), np.searchsorted(frames, np.floor(position)) + position % 1)

    def signals(self, probe: Probe) -> torch.Tensor:
        """Apply a probe to all samples, in blocks that bound the memory."""
        blocks = torch.arange(len(self.trajectory.samples)).split(_PROBED_AT_ONCE)
        return torch.cat([probe(self.trajectory.shapes[b], self.embeddings(b)) for b in blocks])

    def features_for(self, subset: FeatureSubset, spool: IO[bytes]) -> ClipFeatures:
        """Filter the whole clip, and keep in ``spool`` the features that some classifiers read."""
        features = ClipFeatures(subset, spool)
        for chunk in () if subset.context is None else self.chunks(subset.context):
            features.add(chunk)
        return features

    def to(self, device: torch.device, **_: object) -> "TrackedClip":
        """Lightning calls this. The cache puts each chunk on the device as it is read."""
        return self


def load_tracked(
    clips: Sequence[LabelledClip],
    cache: FaceCache,
    features: FeatureSettings,
    fps: float,
    progress: Progress,
) -> list[TrackedClip]:
    """Read each clip's trajectory from the cache, and find each subject's resting face."""
    by_subject, tracked = defaultdict(list), {}
    for index, labelled in enumerate(clips):
        by_subject[labelled.subject].append(index)
    with progress.task("Reading faces", len(clips)) as advance:
        for indices in by_subject.values():
            own, faces, trajectories = [clips[index].clip for index in indices], [], []
            for clip in own:
                followed = read_trajectories(cache.track(clip.video, clip.faces), features, fps)
                faces.append(face := face_on_side(clip, followed))
                trajectories.append(followed[face])
                if followed[face].obstacles.any(1).mean() > _NOTED_SHARE:
                    progress.note(f"{clip.video.path}: {left_out(followed[face])}")
                advance(1)
            rests = find_resting_faces(own, trajectories, cache.tracker)
            for index, face, trajectory, rest in zip(
                indices, faces, trajectories, rests, strict=True
            ):
                tracked[index] = TrackedClip(
                    **vars(clips[index]),
                    face=face,
                    trajectory=trajectory,
                    rest=rest,
                    cache=cache,
                    features=features,
                    fps=fps,
                )
    return [tracked[index] for index in range(len(clips))]


def with_signals(
    clips: Sequence[TrackedClip], probe_for: Callable[[str], Probe]
) -> list[TrackedClip]:
    """Return the clips with the signals of each subject's probe, and with new resting faces."""
    by_subject, probed = defaultdict(list), {}
    for clip in clips:
        by_subject[clip.subject].append(clip)
    for subject, own in by_subject.items():
        probe = probe_for(subject)
        trajectories = [replace(clip.trajectory, signals=clip.signals(probe)) for clip in own]
        rests = find_resting_faces([c.clip for c in own], trajectories, own[0].cache.tracker, probe)
        for clip, trajectory, rest in zip(own, trajectories, rests, strict=True):
            probed[clip.clip.name] = replace(clip, trajectory=trajectory, rest=rest)
    return [probed[clip.clip.name] for clip in clips]


def median_rate(clips: Sequence[LabelledClip]) -> float:
    """Return the median of the clips' frame rates."""
    rates = [1 / frame_period(clip.time_s) for clip in clips]
    return round(float(np.quantile(rates, 0.5, method="lower")), 2)
