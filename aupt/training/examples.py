"""The features of the frames that were selected for training."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from threading import Lock
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.data.clips import TrackedClip
from aupt.facs import Region
from aupt.model.classifier import Classifier
from aupt.pipeline.cache_folder import open_cache_folder
from aupt.pipeline.feature_space import FeatureSpace
from aupt.training.corpus import Corpus
from aupt.training.selection import Mask

View = tuple[int, Region]
"""A window and a region of the face. Together they say which features a classifier sees."""


@dataclass(frozen=True)
class Examples:
    """The matrix that some tasks of one window and region learn from."""

    rows: NDArray[np.int64]
    """The corpus's rows that it holds."""
    features: Tensor
    """The index in ``space`` of each of its columns."""
    values: Tensor
    """(rows, features)"""
    space: FeatureSpace

    def take(self, mask: Mask) -> Tensor:
        """Turn a mask over the corpus's rows into one over this matrix's."""
        return torch.from_numpy(mask[self.rows]).to(self.values.device)

    def margins(self, classifier: Classifier) -> Tensor:
        """Apply a classifier to every row of the matrix."""
        return classifier(self.values[:, torch.searchsorted(self.features, classifier.features)])


class ExampleStore:
    """Collects the selected rows of every window and region, with one filtering of each clip.

    They wait in temporary files beside the cache, so that only one matrix is in memory at a time.

    Args:
        corpus: The training clips.
        wanted: For each window and region, a mask of the rows to keep.
    """

    def __init__(self, corpus: Corpus, wanted: Mapping[View, Mask]) -> None:
        self._corpus, self._stack, folder = corpus, ExitStack(), open_cache_folder()
        self._rows = {view: np.flatnonzero(mask) for view, mask in wanted.items()}
        self._any = np.any(list(wanted.values()), 0)
        self._features = {view: corpus.space.features_in(view[1]) for view in wanted}
        self._files = {
            view: self._stack.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
            for view in wanted
        }
        self._windows = sorted({window for window, _ in wanted})
        self._writing = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def add(self, clip: TrackedClip) -> None:
        """Compute and store the features of a clip's selected rows. Other chunks are skipped."""
        space, own = self._corpus.space, self._corpus.rows_of(clip)
        if not len(selected := np.flatnonzero(self._any[own])):
            return
        for chunk in clip.chunks(context=self._windows[-1] // 2):
            if not len(inside := selected[(chunk.start <= selected) & (selected < chunk.stop)]):
                continue
            samples, counts = torch.from_numpy(inside), space.descriptor.counts(chunk.faces)
            frames = (samples - chunk.start + chunk.own.start).to(space.device)
            geometry = space.geometry(clip.trajectory, clip.rest, samples)
            for view, features in self._features.items():
                kept = np.flatnonzero(np.isin(own.start + inside, self._rows[view])).tolist()
                if not kept:
                    continue
                bins, others = features.tensor_split([int((features < space.n_bins).sum())])
                pooled = space.descriptor.pool(counts, view[0], frames=frames[kept], bins=bins)
                values = torch.cat([pooled, geometry[kept][:, others - space.n_bins]], 1)
                self._write(view, own.start + inside[kept[0]], values.cpu().numpy())

    def matrix(self, view: View, rows: NDArray[np.int64]) -> Examples:
        """Read some of the rows that were collected."""
        features, file, space = self._features[view], self._files[view], self._corpus.space
        values = torch.empty(len(rows), len(features))
        for place, row in zip(self._rows[view].searchsorted(rows), values.numpy(), strict=True):
            file.seek(place * row.nbytes)
            file.readinto(row)
        return Examples(rows, features, values.to(space.device), space)

    def _write(self, view: View, first: int, values: NDArray[np.float32]) -> None:
        """Store consecutive rows of a view, from the corpus's row ``first`` on."""
        with self._writing:
            self._files[view].seek(self._rows[view].searchsorted(first) * values[0].nbytes)
            self._files[view].write(values.data)
