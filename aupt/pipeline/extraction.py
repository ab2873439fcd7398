"""From a stream of tracks to a feature file, in memory that does not grow with the clip."""

import math
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from aupt.face import Track
from aupt.face.registration import FACE_SIZE
from aupt.facs import LONGEST_STEP_S
from aupt.features import Descriptor
from aupt.formats.feature_file import FeatureWriter, write_features
from aupt.pipeline.parallel import in_threads, interruptible
from aupt.pipeline.pieces import Cutter, Piece
from aupt.pipeline.rows import Rows
from aupt.pipeline.sampling import Sampler
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sides import Places
from aupt.pipeline.trace import locate

_CHUNK = 64
_LANDMARK_BYTES = 4800


def stored_settings(settings: FeatureSettings) -> dict[str, Any]:
    """Those that change the file. Geometry does not: the landmarks are always there."""
    return {key: value for key, value in asdict(settings).items() if key != "geometry"}


def bytes_per_frame(descriptor: Descriptor) -> float:
    """About what a tracked frame takes on disk. The constants were fitted to face videos."""
    pixels_per_bin = FACE_SIZE**2 / math.prod(descriptor.blocks) / descriptor.n_codes
    bits = 1.6 * math.log2(1 + pixels_per_bin) ** 0.85 + 1
    return descriptor.n_features * bits / 8 + _LANDMARK_BYTES


def extract(
    stretches: Iterable[tuple[Track, ...]],
    choose: Callable[[Places], int] | None,
    descriptor: Descriptor,
    settings: FeatureSettings,
    path: Path,
) -> float:
    """Write the only face, or the one of two that is chosen, and give the share that shows it."""
    with ExitStack() as stack:
        target = stack.enter_context(path.open("w+b"))
        # Which of two people is meant is known only after the last frame.
        files = [target]
        if choose:
            files = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in range(2)]
        with ExitStack() as writing:
            writers = [write_features(f, stored_settings(settings), in_threads) for f in files]
            recorders = [_Recorder(writing.enter_context(w), descriptor, settings) for w in writers]
            for tracks in interruptible(stretches):
                for recorder, track in zip(recorders, tracks, strict=True):
                    recorder.feed(track)
            places, shares = zip(*(recorder.finish() for recorder in recorders), strict=True)
        meant = choose(places) if choose else 0
        if choose:
            files[meant].seek(0)
            shutil.copyfileobj(files[meant], target)
    return shares[meant]


class _Recorder:
    """Is fed one face's track in stretches, and writes its rows."""

    def __init__(
        self, writer: FeatureWriter, descriptor: Descriptor, settings: FeatureSettings
    ) -> None:
        self._writer, self._descriptor, self._settings = writer, descriptor, settings
        # With a tick for each frame, and two for a pause, every observed frame is a sample.
        self._sampler, self._last_s, self._tick = Sampler(fps=1), 0.0, 0.0
        self._margin = descriptor.operator.kernel_size[0] // 2
        self._cutter = Cutter(self._margin, _CHUNK)
        self._time_s, self._observed, self._places = Rows("f8"), Rows(bool), Rows("f4")
        self._uncounted: list[int] = []
        no_faces = torch.empty(0, FACE_SIZE, FACE_SIZE, dtype=torch.uint8)
        writer.declare("counts", descriptor.counts(no_faces).numpy())
        writer.declare("landmarks", np.empty((0, 478, 3), np.float32))

    def feed(self, track: Track) -> None:
        placement, observed = locate(track, self._settings)
        steps = np.diff(track.time_s, prepend=self._last_s)
        ticks = self._tick + np.cumsum(1 + (steps > LONGEST_STEP_S))
        self._last_s, self._tick = track.time_s[-1], ticks[-1]
        self._time_s.extend(track.time_s)
        self._observed.extend(observed)
        self._places.extend(placement[track.tracked, 0])
        samples = self._sampler.feed(ticks, observed)
        frames = samples.frames.tolist()
        self._writer.put("landmarks", frames, track.landmarks.cpu().numpy()[observed])
        self._uncounted += frames
        self._count(self._cutter.feed(track.faces, samples))

    def finish(self) -> tuple[NDArray[np.float32], float]:
        """The face's x wherever it was seen, and the share of frames that have rows."""
        self._count(self._cutter.finish())
        self._writer.finish(self._time_s.finish(), observed := self._observed.finish())
        return self._places.finish(), float(observed.mean())

    def _count(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            for counts in piece.described(self._counts, self._margin):
                self._writer.put("counts", self._uncounted[: len(counts)], counts.numpy())
                del self._uncounted[: len(counts)]

    def _counts(self, piece: Piece) -> torch.Tensor:
        return self._descriptor.counts(piece.faces)[piece.own]
