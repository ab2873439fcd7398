"""The features that a model reads, gathered from a clip's chunks.

Scoring has to wait for the resting face, which is known only after the last frame of a subject's
last clip. Until then the histogram bins wait in a temporary file, so that memory does not grow
with the clip.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.pipeline.feature_space import FeatureSpace
from aupt.pipeline.resting_face import RestingFace
from aupt.pipeline.stream import Chunk
from aupt.pipeline.trajectory import Trajectory

_IN_MEMORY_BYTES = 1 << 22
_BLOCK = 512


class FeatureReader(Protocol):
    """What ``FeatureSubset`` needs of a classifier: its window and its features' indices."""

    @property
    def window(self) -> int: ...
    @property
    def features(self) -> Tensor: ...


class FeatureSubset:
    """The features that some classifiers read, laid out as the columns of one matrix.

    The histogram bins come first, sorted by window, and then all geometric features.
    """

    def __init__(self, space: FeatureSpace, readers: Iterable[FeatureReader]) -> None:
        self.space = space
        wanted = defaultdict(list)
        for reader in readers:
            wanted[reader.window].append(reader.features[reader.features < space.n_bins])
        self._bins = {window: torch.cat(wanted[window]).unique() for window in sorted(wanted)}
        self.n_bins = sum(map(len, self._bins.values()))
        self.context = max(self._bins) // 2 if self.n_bins else None
        """The ``context`` to give ``Stream``: half of the longest window."""

    def bins(self, chunk: Chunk) -> Tensor:
        """Return (N, n_bins) for the chunk's samples. All windows come from one filtering."""
        descriptor = self.space.descriptor
        counts = descriptor.counts(chunk.faces)
        parts = [
            descriptor.pool(counts, window, frames=chunk.own, bins=bins)
            for window, bins in self._bins.items()
        ]
        return torch.cat(parts, 1)

    def columns_of(self, reader: FeatureReader) -> Tensor:
        """Return the columns that hold a classifier's features, in its order."""
        before = sum(len(bins) for window, bins in self._bins.items() if window < reader.window)
        among_bins = before + torch.searchsorted(self._bins[reader.window], reader.features)
        among_geometry = self.n_bins + reader.features - self.space.n_bins
        return torch.where(reader.features < self.space.n_bins, among_bins, among_geometry)


def open_spool() -> IO[bytes]:
    """Open a temporary file that any number of ``ClipFeatures`` can share."""
    return SpooledTemporaryFile(_IN_MEMORY_BYTES)


class ClipFeatures:
    """A subset of the features, for every sample of one face in one clip."""

    def __init__(self, subset: FeatureSubset, spool: IO[bytes]) -> None:
        self.subset, self._spool = subset, spool
        self._extents: list[tuple[int, int]] = []
        """Where in the spool each chunk's rows begin, and how many they are."""

    def add(self, chunk: Chunk) -> None:
        """Filter the face's next chunk, and keep its bins."""
        bins = chunk.compute(self.subset.bins, self.subset.context or 0)
        self._extents.append((self._spool.seek(0, SEEK_END), len(bins)))
        self._spool.write(bins.numpy().tobytes())

    def blocks(self, trajectory: Trajectory, rest: RestingFace) -> Iterator[Tensor]:
        """Yield the features (samples, columns) of the whole clip, a few hundred samples at a time.

        The geometric features are computed here, relative to the resting face ``rest``.
        """
        space, total = self.subset.space, len(trajectory.samples)
        stored, held = self._stored(total), np.empty((0, self.subset.n_bins), np.float32)
        for start in range(0, total, _BLOCK):
            samples = torch.arange(start, min(start + _BLOCK, total))
            while len(held) < len(samples):
                held = np.concatenate([held, next(stored)])
            bins, held = np.split(held, [len(samples)])
            geometry = space.geometry(trajectory, rest, samples)
            yield torch.cat([torch.from_numpy(bins).to(space.device), geometry], 1)

    def _stored(self, total: int) -> Iterator[NDArray[np.float32]]:
        width = self.subset.n_bins
        for start, rows in self._extents if width else [(0, total)]:
            self._spool.seek(start)
            yield np.frombuffer(self._spool.read(4 * rows * width), np.float32).reshape(rows, width)
