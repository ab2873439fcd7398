"""Labelled clips with their faces tracked: what a model is fitted to and tested on."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.base import CodedClip
from aupt.data.following import follow_subject
from aupt.face import Track
from aupt.facs import Phases
from aupt.model.classifier import Classifier, margins
from aupt.pipeline.baseline import find_baselines
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.columns import Columns
from aupt.pipeline.observation import observe
from aupt.pipeline.parallel import in_threads
from aupt.pipeline.pieces import Cutter, Piece
from aupt.pipeline.progress import Progress
from aupt.pipeline.space import FeatureSpace
from aupt.pipeline.trace import Trace, Tracer


@dataclass(frozen=True)
class Recording:
    coded: CodedClip
    face: int
    """Which of the faces followed is the subject's."""
    trace: Trace
    rest: Tensor
    baseline: str = ""
    """Where the resting shape came from, in words."""

    def tracks(self, cache: FaceCache) -> Iterator[tuple[Track]]:
        clip = self.coded.clip
        return ((tracks[self.face],) for tracks in cache.track(clip.video, clip.faces))


@dataclass(frozen=True)
class Corpus:
    """Its *rows* are the samples of all recordings in turn. Untracked frames have no row."""

    recordings: tuple[Recording, ...]
    space: FeatureSpace
    cache: FaceCache

    def of(self, subjects: Collection[str]) -> "Corpus":
        own = tuple(r for r in self.recordings if r.coded.subject in subjects)
        return replace(self, recordings=own)

    @cached_property
    def subjects(self) -> NDArray[np.str_]:
        """Each row's subject."""
        return np.repeat([r.coded.subject for r in self.recordings], self._lengths)

    @cached_property
    def runs(self) -> NDArray[np.int64]:
        """Each row's unbroken run, numbered by its first row."""
        pairs = zip(self._starts, self.recordings, strict=True)
        return np.concatenate([start + r.trace.samples.bounds[:, 0] for start, r in pairs])

    def phases(self, au: str) -> Phases:
        return np.concatenate(
            [r.coded.coding.phases(au)[r.trace.samples.frames] for r in self.recordings]
        )

    def levels(self, au: str) -> NDArray[np.int8]:
        return np.concatenate(
            [r.coded.coding.levels(au)[r.trace.samples.frames] for r in self.recordings]
        )

    def shapes(self, rows: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """The shapes at some rows, in order, and the resting shape that goes with each."""
        pairs = [
            (r.trace.shapes[own], r.rest.expand(len(own), -1, -1))
            for r, own, _ in self._split(rows)
        ]
        return torch.cat([shapes for shapes, _ in pairs]), torch.cat([rest for _, rest in pairs])

    def describe(self, rows: NDArray[np.int64], window: int, features: Tensor) -> Tensor:
        """(rows, features), for rows in order. Only pieces that hold such a row are filtered."""
        space, descriptor = self.space, self.space.descriptor
        described = torch.empty(len(rows), len(features), device=space.device)
        for recording, samples, done in self._split(rows):
            for piece in self._pieces(recording, window // 2):
                inside = samples[(piece.start <= samples) & (samples < piece.stop)]
                if len(inside):
                    frames = (inside - piece.start + piece.own.start).to(space.device)
                    bins = descriptor.pool(descriptor.counts(piece.faces), window, frames=frames)
                    geometry = space.geometry(recording.trace, recording.rest, inside)
                    described[done : done + len(inside)] = torch.cat([bins, geometry], 1)[
                        :, features
                    ]
                    done += len(inside)
        return described

    def margins(self, classifiers: Sequence[Classifier]) -> Tensor:
        """(rows, classifiers) for all rows."""
        columns = Columns(self.space, classifiers)

        def score(recording: Recording) -> Tensor:
            (observation,) = observe(recording.tracks(self.cache), columns)
            with observation:
                return margins(classifiers, observation, recording.rest)

        return torch.cat(list(in_threads(score, self.recordings)))

    @cached_property
    def _lengths(self) -> list[int]:
        return [len(recording.trace.samples) for recording in self.recordings]

    @property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *self._lengths[:-1]]).tolist()

    def _split(self, rows: NDArray[np.int64]) -> Iterator[tuple[Recording, Tensor, int]]:
        """Each recording with some of the rows, its samples, and how many rows came before."""
        for recording, start in zip(self.recordings, self._starts, strict=True):
            first, stop = np.searchsorted(rows, [start, start + len(recording.trace.samples)])
            if first < stop:
                yield recording, torch.from_numpy(rows[first:stop] - start), int(first)

    def _pieces(self, recording: Recording, margin: int) -> Iterator[Piece]:
        tracer, cutter = Tracer(self.space.settings, self.space.fps), Cutter(margin)
        for (track,) in recording.tracks(self.cache):
            yield from cutter.feed(track.faces, tracer.feed(track))
        yield from cutter.finish()


def track_corpus(
    clips: Sequence[CodedClip], space: FeatureSpace, cache: FaceCache, progress: Progress
) -> Corpus:
    """Track what is not yet in the cache, and find each subject's resting face."""
    with progress.task("Tracking faces", sum(len(coded.time_s) for coded in clips)) as advance:

        def follow(coded: CodedClip) -> tuple[int, Trace]:
            return follow_subject(coded.clip, cache, space.settings, space.fps, advance)

        followed = list(in_threads(follow, clips))

    by_subject = defaultdict(list)
    for index, (coded, (_, trace)) in enumerate(zip(clips, followed, strict=True)):
        by_subject[coded.subject].append(index)
        if (seen := trace.observed.mean()) < 0.5:
            progress.note(f"{coded.clip.video.path}: a face is observed in {seen:.0%} of frames")
    recordings = {}
    for own in by_subject.values():
        traces = [followed[index][1] for index in own]
        baselines = find_baselines([clips[index].clip for index in own], traces, cache.tracker)
        for index, baseline in zip(own, baselines, strict=True):
            recordings[index] = Recording(
                clips[index], *followed[index], baseline.shape, baseline.source
            )
    return Corpus(tuple(recordings[index] for index in range(len(clips))), space, cache)
