"""Descriptors from a feature file, computed for the frames that are asked for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike, NDArray
from pydantic import TypeAdapter

from aupt.errors import InputError
from aupt.facs import LONGEST_STEP_S, runs
from aupt.formats.feature_file import open_features, read_header
from aupt.pipeline.feature_space import make_descriptor
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.stream import CHUNK_SIZE


class Features:
    """Reads like a (frames, features) ``float32`` array, with NaN where no face was tracked.

    It holds no file open, so it can be pickled and used in a data loader's workers.

    Attributes:
        time_s: Each frame's time.
        tracked: Whether each frame shows the face.
        settings: The settings that the file was extracted with.
    """

    ndim, dtype = 2, np.dtype(np.float32)

    def __init__(self, path: Path, window: int) -> None:
        header = read_header(path)
        self.path, self.window, self._stamp = path.absolute(), window, _stamp(path)
        self.time_s, self.tracked = header.time_s, header.tracked
        with open_features(path) as file:
            self.settings = TypeAdapter(FeatureSettings).validate_python(header.settings)
            self._descriptor = make_descriptor(self.settings)
            self._descriptor.pool(no_counts := torch.from_numpy(file["counts"][:0]))
        self._descriptor.pool(no_counts, window)  # A wrong window is no fault of the file.
        self.shape = (len(self.time_s), self._descriptor.n_features)
        takes = 1 + np.cumsum(np.diff(self.time_s, prepend=0) > LONGEST_STEP_S)
        self._runs = np.array([run for run in runs(takes * self.tracked) if self.tracked[run[0]]])

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"Features({str(self.path)!r}, window={self.window}, shape={self.shape})"

    def __iter__(self) -> Iterator[NDArray[np.float32]]:
        for start in range(0, len(self), CHUNK_SIZE):
            yield from self[start : start + CHUNK_SIZE]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: Any) -> NDArray[np.float32]:
        """``[frames]`` or ``[frames, features]``, each a number, a slice, a list or a mask.

        Two lists choose rows and columns independently, not pairs as in NumPy.
        """
        rows, columns = index if isinstance(index, tuple) else (index, slice(None))
        frames, bins = np.arange(self.shape[0])[rows], np.arange(self.shape[1])[columns]
        every_bin = isinstance(columns, slice) and columns == slice(None)
        wanted = None if every_bin else torch.from_numpy(np.ravel(bins).copy())
        flat = np.ravel(frames)
        described = np.empty((flat.size, np.size(bins)), np.float32)
        described[~self.tracked[flat]] = np.nan
        order = np.flatnonzero(self.tracked[flat])
        order = order[flat[order].argsort()]
        with open_features(self.path) as file:
            if _stamp(self.path) != self._stamp:
                raise InputError(f"{self.path}: the file has changed since it was loaded")
            dataset = file["counts"]
            for part, start, stop in self._stretches(flat[order]):
                counts, at = torch.from_numpy(dataset[start:stop]), order[part]
                own = torch.from_numpy(flat[at] - start)
                pooled = self._descriptor.pool(counts, self.window, frames=own, bins=wanted)
                described[at] = pooled.numpy()
        return described.reshape((*np.shape(frames), *np.shape(bins)))

    def _stretches(self, frames: NDArray[np.int64]) -> Iterator[tuple[slice, int, int]]:
        """Group sorted frames so that each group needs one short read of the file.

        Yields each group's slice of ``frames``, and the start and stop of the rows to read.
        """
        if not len(frames):
            return
        margin = 0 if self.settings.static else self.window // 2
        run = self._runs[:, 1].searchsorted(frames)
        apart = (
            (np.diff(run) > 0)
            | (np.diff(frames // CHUNK_SIZE) > 0)
            | (np.diff(frames) > 2 * margin + 1)
        )
        for first, last in runs(np.cumsum([False, *apart])):
            low, high = self._runs[run[first]]
            start, stop = max(frames[first] - margin, low), min(frames[last] + margin, high) + 1
            yield slice(first, last + 1), int(start), int(stop)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
