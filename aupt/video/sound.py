"""The sound of a video file, on the clock of its frames."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from aupt.facs import Times
from aupt.video.file import VideoFile
from aupt.video.seeking import has_one_clock

RATE = 24_000
_RUN_UP_S = 1.0
"""A decoder needs some packets before it gives the right samples."""
_JITTER = RATE // 25
"""Timestamps that are off by fewer samples are ignored, as following them would click."""

Samples = NDArray[np.int16]


def has_sound(video: VideoFile) -> bool:
    """Whether the file has sound that FFmpeg can decode."""
    with video.open() as (container, _):
        return _sound_stream(container) is not None


def read_sound(video: VideoFile, time_s: Times, first: int) -> Iterator[Samples]:
    """Decode the sound as one channel of ``RATE`` samples a second.

    Args:
        video: A file that has sound.
        time_s: (T,) the times of its frames.
        first: The sample to begin with. Sample 0 is heard when frame 0 appears.

    Yields:
        Blocks of samples without end, with silence wherever the file has no sound.
    """
    given = first
    for place, samples in _placed_blocks(video, time_s, first / RATE):
        for start in range(given, place, RATE):
            yield np.zeros(min(RATE, place - start), np.int16)
        if len(new := samples[max(given - place, 0) :]):
            yield new
        given = max(given, place + len(samples))
    while True:
        yield np.zeros(RATE, np.int16)


def _placed_blocks(
    video: VideoFile, time_s: Times, start_s: float
) -> Iterator[tuple[int, Samples]]:
    """Blocks of samples from ``start_s`` or earlier, each with the number of its first sample."""
    with video.open() as (container, stream):
        # AVI stores no presentation times, and all its streams start together.
        origin = 0.0 if container.format.name == "avi" else next(container.decode(stream)).time or 0
    with video.open() as (container, stream):
        if start_s > _RUN_UP_S and has_one_clock(container, stream, time_s):
            with suppress(av.FFmpegError):
                container.seek(round((origin + start_s - _RUN_UP_S) * av.time_base))
        place = None
        for frame in _resampled(container):
            stamped = (place or 0) if frame.time is None else round((frame.time - origin) * RATE)
            if place is not None and stamped < place - RATE:  # Joined recordings start again.
                origin += (stamped - place) / RATE
            elif place is None or abs(stamped - place) > _JITTER:
                place = stamped
            yield place, frame.to_ndarray()[0].astype(np.int16, copy=False)
            place += frame.samples


def _resampled(container: InputContainer) -> Iterator[av.AudioFrame]:
    # A broadcast can change from two channels to six, and a resampler takes only one kind.
    kinds = groupby(_decoded(container), lambda f: (f.format.name, f.layout.name, f.sample_rate))
    for _, frames in kinds:
        resampler = av.AudioResampler("s16", "mono", RATE)
        for frame in frames:
            yield from resampler.resample(frame)


def _decoded(container: InputContainer) -> Iterator[av.AudioFrame]:
    for packet in container.demux(_sound_stream(container) or ()):
        with suppress(av.FFmpegError):  # A damaged packet becomes silence.
            yield from (frame for frame in packet.decode() if isinstance(frame, av.AudioFrame))


def _sound_stream(container: InputContainer) -> av.AudioStream | None:
    stream = container.streams.best("audio")
    return stream if isinstance(stream, av.AudioStream) and stream.codec_context else None
