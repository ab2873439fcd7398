"""Gathering only the features that some classifiers read."""

from collections.abc import Iterable
from typing import Protocol

import torch
from torch import Tensor

from aupt.pipeline.pieces import Piece
from aupt.pipeline.space import FeatureSpace


class Reader(Protocol):
    """What reads some features, by number, at one window."""

    @property
    def window(self) -> int: ...
    @property
    def features(self) -> Tensor: ...


class Columns:
    """A matrix's layout: the bins that are read, window by window, and then all the geometry."""

    def __init__(self, space: FeatureSpace, readers: Iterable[Reader]) -> None:
        self.space = space
        wanted: dict[int, list[Tensor]] = {}
        for reader in readers:
            bins = reader.features[reader.features < space.n_bins]
            wanted.setdefault(reader.window, []).append(bins)
        self._bins = {window: torch.cat(wanted[window]).unique() for window in sorted(wanted)}
        self.n_bins = sum(map(len, self._bins.values()))
        self.margin = max(self._bins, default=0) // 2

    def appearance(self, piece: Piece) -> Tensor:
        """(samples, n_bins) for the piece's own samples."""
        descriptor = self.space.descriptor
        counts = descriptor.counts(piece.faces)
        parts = [
            descriptor.pool(counts, w, frames=piece.own, bins=b) for w, b in self._bins.items()
        ]
        return torch.cat(parts, 1)

    def of(self, reader: Reader) -> Tensor:
        """The columns in which a reader finds its features."""
        before = sum(len(bins) for window, bins in self._bins.items() if window < reader.window)
        among_bins = before + torch.searchsorted(self._bins[reader.window], reader.features)
        among_geometry = self.n_bins + reader.features - self.space.n_bins
        return torch.where(reader.features < self.space.n_bins, among_bins, among_geometry)
