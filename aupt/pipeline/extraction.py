"""From a stream of tracks to a feature file, in memory that does not grow with the clip."""

import math
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch

from aupt.face import Track
from aupt.face.registration import FACE_SIZE
from aupt.features import Descriptor
from aupt.formats.clip import Side
from aupt.formats.feature_file import FeatureWriter, write_features
from aupt.pipeline.parallel import in_threads, interruptible
from aupt.pipeline.pieces import Cutter, Piece
from aupt.pipeline.sampling import Sampler
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.trace import furthest, locate

_CHUNK = 64
_LANDMARK_BYTES = 4500
_FRAME = np.dtype([("time_s", "f8"), ("tracked", "?"), ("x", "f4")])


def stored_settings(settings: FeatureSettings) -> dict[str, Any]:
    """Those that change the file. Geometry does not: the landmarks are always there."""
    return {key: value for key, value in asdict(settings).items() if key != "geometry"}


def bytes_per_frame(descriptor: Descriptor) -> float:
    """About what a tracked frame takes on disk. The constants were fitted to face videos."""
    pixels_per_bin = FACE_SIZE**2 / math.prod(descriptor.blocks) / descriptor.n_codes
    bits = 1.75 * math.log2(1 + pixels_per_bin) ** 0.85 + 0.4
    return descriptor.n_features * bits / 8 + _LANDMARK_BYTES


def extract(
    stretches: Iterable[tuple[Track, ...]],
    side: Side | None,
    descriptor: Descriptor,
    settings: FeatureSettings,
    path: Path,
) -> float:
    """Write the face on ``side``, or the only one, and give the share of frames that show it."""
    with ExitStack() as stack:
        target = stack.enter_context(path.open("w+b"))
        # Which of two people is on that side is known only after the last frame.
        files = [target]
        if side:
            files = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in range(2)]
        with ExitStack() as writing:
            writers = [write_features(f, stored_settings(settings), in_threads) for f in files]
            recorders = [_Recorder(writing.enter_context(w), descriptor, settings) for w in writers]
            for tracks in interruptible(stretches):
                for recorder, track in zip(recorders, tracks, strict=True):
                    recorder.feed(track)
            faces = [recorder.finish() for recorder in recorders]
        meant = furthest(side, [frames["x"][~np.isnan(frames["x"])] for frames in faces])
        if side:
            files[meant].seek(0)
            shutil.copyfileobj(files[meant], target)
    return float(faces[meant]["tracked"].mean())


class _Recorder:
    """Is fed one face's track in stretches, and writes its rows."""

    def __init__(
        self, writer: FeatureWriter, descriptor: Descriptor, settings: FeatureSettings
    ) -> None:
        self._writer, self._descriptor, self._settings = writer, descriptor, settings
        # With frame numbers for times, every observed frame is a sample and none is blended.
        self._sampler = Sampler(fps=1)
        self._cutter = Cutter(descriptor.operator.kernel_size[0] // 2, _CHUNK)
        self._frames = bytearray()
        self._uncounted: list[int] = []
        no_faces = torch.empty(0, FACE_SIZE, FACE_SIZE, dtype=torch.uint8)
        writer.declare("counts", descriptor.counts(no_faces).numpy())
        writer.declare("landmarks", np.empty((0, 478, 3), np.float32))

    def feed(self, track: Track) -> None:
        placement, observed = locate(track, self._settings)
        numbers = len(self._frames) // _FRAME.itemsize + np.arange(len(track), dtype=np.float64)
        columns: Sequence[Any] = [
            track.time_s,
            observed,
            np.where(track.tracked, placement[:, 0], np.nan),
        ]
        self._frames += np.rec.fromarrays(columns, dtype=_FRAME).tobytes()
        samples = self._sampler.feed(numbers, observed)
        frames = samples.frames.tolist()
        self._writer.put("landmarks", frames, track.landmarks.cpu().numpy()[observed])
        self._uncounted += frames
        self._count(self._cutter.feed(track.faces, samples))

    def finish(self) -> np.ndarray:
        self._count(self._cutter.finish())
        frames = np.frombuffer(self._frames, _FRAME)
        self._writer.finish(frames["time_s"], frames["tracked"])
        return frames

    def _count(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            counts = self._descriptor.counts(piece.faces)[piece.own].cpu().numpy()
            self._writer.put("counts", self._uncounted[: len(counts)], counts)
            del self._uncounted[: len(counts)]
