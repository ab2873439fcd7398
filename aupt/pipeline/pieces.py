"""Cutting a stream of faces into overlapping pieces that can be filtered one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from aupt.face.batches import in_fitting_parts
from aupt.facs import runs
from aupt.pipeline.sampling import Samples, blend

CHUNK = 256
"""Samples that a piece describes. It bounds the memory in use and changes no result."""


@dataclass(frozen=True)
class Piece:
    faces: Tensor
    """Consecutive samples of one run: those described, and the margins that their windows need."""
    own: slice
    """The ones described, within ``faces``."""
    start: int
    """The number of the first of those among all the clip's samples."""

    @property
    def stop(self) -> int:
        return self.start + self.own.stop - self.own.start

    def described(self, describe: Callable[["Piece"], Tensor], margin: int) -> list[Tensor]:
        """Its rows on the CPU, in several parts if the whole is too much for a GPU's memory."""

        def part(rows: slice) -> Tensor:
            start, stop = self.own.start + rows.start, self.own.start + rows.stop
            first = max(start - margin, 0)
            own = slice(start - first, stop - first)
            faces = self.faces[first : stop + margin]
            return describe(Piece(faces, own, self.start + rows.start)).cpu()

        return in_fitting_parts(part, self.stop - self.start)


class Cutter:
    """Is fed a clip's registered faces in order, and gives pieces as they become complete."""

    def __init__(self, margin: int, chunk: int = CHUNK) -> None:
        self._margin, self._chunk = margin, chunk
        self._last_frame: list[Tensor] = []
        self._frames = 0
        self._run = -1
        self._held: list[Tensor] = []
        self._lead = 0
        self._start = 0

    def feed(self, faces: Tensor, samples: Samples) -> Iterator[Piece]:
        """``faces`` are the next frames, and ``samples`` what a ``Sampler`` made of them."""
        # A blend can reach back to the last frame of the stretch before.
        first_frame = self._frames - len(self._last_frame)
        sampled = blend(torch.cat([*self._last_frame, faces]), samples.position - first_frame)
        self._last_frame, self._frames = [faces[-1:]], self._frames + len(faces)
        for first, last in runs(samples.run):
            if samples.run[first] != self._run:
                yield from self.finish()
                self._run = samples.run[first]
            self._held.append(sampled[first : last + 1])
            while self._waiting >= self._chunk + self._margin:
                yield self._cut(self._chunk)

    def finish(self) -> Iterator[Piece]:
        """What is left of the current run."""
        if self._waiting:
            yield self._cut(self._waiting)
        self._held, self._lead = [], 0

    @property
    def _waiting(self) -> int:
        return sum(map(len, self._held)) - self._lead

    def _cut(self, length: int) -> Piece:
        held, stop = torch.cat(self._held), self._lead + length
        piece = Piece(held[: stop + self._margin], slice(self._lead, stop), self._start)
        self._lead = min(stop, self._margin)
        self._held, self._start = [held[stop - self._lead :]], piece.stop
        return piece
