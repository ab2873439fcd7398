"""One pass over a clip's faces that leaves everything a model needs to score it.

Scoring has to wait for the resting face, which is known only after the last frame of a subject's
last clip. Until then the bins that the model reads wait in a temporary file, so that memory does
not grow with the clip.
"""

from collections.abc import Iterable, Iterator
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.face import Track
from aupt.pipeline.columns import Columns
from aupt.pipeline.parallel import interruptible
from aupt.pipeline.pieces import CHUNK, Cutter, Piece
from aupt.pipeline.trace import Trace, Tracer

_SPOOLED_BYTES = 1 << 22
_BLOCK = 512


def open_spool() -> IO[bytes]:
    """A temporary file that the observations of one thread can share, however many they are."""
    return SpooledTemporaryFile(_SPOOLED_BYTES)


class Observation:
    """One face in one clip. Leaving it as a context closes its spool."""

    trace: Trace

    def __init__(self, columns: Columns, chunk: int, spool: IO[bytes]) -> None:
        self.columns = columns
        self._tracer = Tracer(columns.space.settings, columns.space.fps)
        self._cutter = Cutter(columns.margin, chunk)
        self._spool = spool
        self._extents: list[tuple[int, int]] = []
        """Where in the spool each stretch of rows begins, and the number of its rows."""

    def feed(self, track: Track) -> None:
        samples = self._tracer.feed(track)
        if self.columns.n_bins:
            self._store(self._cutter.feed(track.faces, samples))

    def finish(self) -> None:
        self._store(self._cutter.finish())
        self.trace = self._tracer.finish()
        del self._tracer, self._cutter

    def __enter__(self) -> "Observation":
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def blocks(self, rest: Tensor) -> Iterator[Tensor]:
        """The samples' features, laid out as ``columns`` says, some hundreds of rows at a time."""
        space, total = self.columns.space, len(self.trace.samples)
        stored, held = self._stored(), np.empty((0, self.columns.n_bins), np.float32)
        for start in range(0, total, _BLOCK):
            samples = torch.arange(start, min(start + _BLOCK, total))
            while len(held) < len(samples):
                held = np.concatenate([held, next(stored)])
            bins, held = np.split(held, [len(samples)])
            geometry = space.geometry(self.trace, rest, samples)
            yield torch.cat([torch.from_numpy(bins).to(space.device), geometry], 1)

    def _store(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            for rows in piece.described(self.columns.appearance, self.columns.margin):
                self._extents.append((self._spool.seek(0, SEEK_END), len(rows)))
                self._spool.write(rows.numpy().tobytes())

    def _stored(self) -> Iterator[NDArray[np.float32]]:
        width = self.columns.n_bins
        for start, rows in self._extents if width else [(0, len(self.trace.samples))]:
            self._spool.seek(start)
            yield np.frombuffer(self._spool.read(4 * rows * width), np.float32).reshape(rows, width)


def observe(
    stretches: Iterable[tuple[Track, ...]],
    columns: Columns,
    chunk: int = CHUNK,
    spool: IO[bytes] | None = None,
) -> list[Observation]:
    """An observation for each face that the stretches follow."""
    observations: list[Observation] = []
    spool = spool or open_spool()
    for tracks in interruptible(stretches):
        observations = observations or [Observation(columns, chunk, spool) for _ in tracks]
        for observation, track in zip(observations, tracks, strict=True):
            observation.feed(track)
    for observation in observations:
        observation.finish()
    return observations
