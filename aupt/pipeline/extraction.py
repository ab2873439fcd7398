"""Writing a video's chunks to a feature file."""

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from aupt.face.registration import FACE_SIZE
from aupt.features import Descriptor
from aupt.formats.feature_file import write_features
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.stream import Chunk, Stream, Tracks
from aupt.pipeline.trajectory import Trajectory
from aupt.threads import one_thread, prefetch

_CHUNK_SIZE = 64
"""All bins of a chunk are in memory here, so it is shorter than elsewhere."""
_LANDMARK_BYTES = 4800
_NOT_STORED = ("geometry", "probe", "visibility")


def stored_settings(settings: FeatureSettings) -> dict[str, Any]:
    """Return the settings that change the file. Landmarks are always stored, and signals never."""
    return {k: value for k, value in asdict(settings).items() if k not in _NOT_STORED}


def bytes_per_frame(descriptor: Descriptor) -> float:
    """Estimate what a tracked frame takes on disk. The constants were fitted to face videos."""
    pixels_per_bin = FACE_SIZE**2 / math.prod(descriptor.blocks) / descriptor.n_codes
    bits = 1.6 * math.log2(1 + pixels_per_bin) ** 0.85 + 1
    return descriptor.n_features * bits / 8 + _LANDMARK_BYTES


def write_feature_file(
    path: Path,
    tracks: Tracks,
    descriptor: Descriptor,
    settings: FeatureSettings,
    choose_face: Callable[[Sequence[Trajectory]], int] | None = None,
) -> float:
    """Write one face's counts and landmarks, and return the share of frames that show it.

    Args:
        path: The file to write.
        tracks: Of one face or, with ``choose_face``, of two.
        descriptor: It counts on the tracks' device.
        settings: The settings that the descriptor and the tracker were made with.
        choose_face: Returns the index of the face to keep, given both trajectories.
    """
    context = descriptor.operator.kernel_size[0] // 2
    stream = Stream(tracks, settings, None, context, _CHUNK_SIZE, keep_shapes=False)

    def count(chunk: Chunk) -> Tensor:
        return descriptor.counts(chunk.faces)[chunk.own]

    @torch.no_grad()
    def counted() -> Iterator[tuple[Chunk, Tensor]]:
        yield from ((chunk, chunk.compute(count, context)) for chunk in stream)

    no_counts = descriptor.counts(torch.empty(0, FACE_SIZE, FACE_SIZE, dtype=torch.uint8))
    with ExitStack() as stack:
        target = stack.enter_context(path.open("w+b"))
        # Which of two people is meant is known only after the last frame.
        files = [target]
        if choose_face:
            files = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in range(2)]
        with ExitStack() as writing, one_thread():
            writers = [
                writing.enter_context(
                    write_features(file, stored_settings(settings), no_counts.numpy())
                )
                for file in files
            ]
            # With a core to spare, one chunk is compressed while the next is counted.
            for chunk, counts in prefetch(counted()):
                landmarks = chunk.landmarks.cpu().numpy()
                writers[chunk.face].put(chunk.frames.tolist(), counts.numpy(), landmarks)
            shares = []
            for writer, trajectory in zip(writers, stream.trajectories, strict=True):
                stored = np.isin(np.arange(len(trajectory.time_s)), trajectory.samples.frames)
                writer.erase(np.flatnonzero(stored & ~trajectory.tracked).tolist())
                writer.finish(trajectory.time_s, stored := stored & trajectory.tracked)
                shares.append(float(stored.mean()))
        face = choose_face(stream.trajectories) if choose_face else 0
        if choose_face:
            files[face].seek(0)
            shutil.copyfileobj(files[face], target)
    return shares[face]
