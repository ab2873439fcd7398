"""Decoding in a loader's worker, so that a GPU does not wait for its next frames."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from aupt.video import Frame, Video

_BATCH = 4
_BATCHES_AHEAD = 8


class _Batch(NamedTuple):
    """Frames of one video. One without any ends the video, perhaps with an error."""

    video: int
    times: Sequence[float] = ()
    images: Sequence[Tensor] = ()
    error: ValueError | None = None


class _Batches(IterableDataset):
    def __init__(self, videos: Sequence[Video]) -> None:
        self._videos = videos

    def __iter__(self) -> Iterator[_Batch]:
        for index, video in enumerate(self._videos):
            frames = iter(video)
            try:
                while batch := list(islice(frames, _BATCH)):
                    images = [torch.from_numpy(frame.image.copy()) for frame in batch]
                    yield _Batch(index, [frame.time_s for frame in batch], images)
                yield _Batch(index)
            except ValueError as error:
                yield _Batch(index, error=error)


class Decoder:
    """Runs ahead through the videos, which must be asked for in their order.

    A track is followed from frame to frame, so there is one worker. FFmpeg gives it threads.
    """

    def __init__(self, videos: Sequence[Video], pin_memory: bool) -> None:
        loader = DataLoader(
            _Batches(videos),
            batch_size=None,
            num_workers=1,
            prefetch_factor=_BATCHES_AHEAD,
            pin_memory=pin_memory,
            multiprocessing_context="spawn",
        )
        self._batches = iter(loader)

    def frames(self, video: int) -> Iterator[Frame]:
        for batch in self._batches:
            if batch.video < video:
                continue  # The rest of a video that was given up.
            if batch.error:
                raise batch.error
            if not batch.images:
                return
            yield from map(Frame, batch.times, (image.numpy() for image in batch.images))
