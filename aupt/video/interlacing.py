"""Interlaced video, whose odd and even lines were taken at different moments."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from typing import TypeVar

import av
import av.filter

Tag = TypeVar("Tag")

_MIN_SIDE = 8
"""The filter needs some lines to interpolate between."""


def deinterlace(
    frames: Iterable[tuple[Tag, av.VideoFrame]],
) -> Iterator[tuple[Tag, av.VideoFrame]]:
    """Keep the first field of each frame that is marked as interlaced, and fill in the other.

    Movement leaves a comb pattern in such frames, which the descriptors would count as texture.

    Args:
        frames: Pairs of any tag, such as a time, and a decoded frame.

    Yields:
        One pair for each pair given, in order. Progressive frames pass unchanged.
    """
    for layout, alike in groupby(frames, lambda item: _interlaced_layout(item[1])):
        yield from _apply_bwdif(alike, layout)


def _interlaced_layout(frame: av.VideoFrame) -> tuple[int, int, str] | None:
    if frame.interlaced_frame and min(frame.width, frame.height) >= _MIN_SIDE:
        return frame.width, frame.height, frame.format.name
    return None


def _apply_bwdif(
    frames: Iterable[tuple[Tag, av.VideoFrame]], layout: tuple[int, int, str] | None
) -> Iterator[tuple[Tag, av.VideoFrame]]:
    if layout is None:
        yield from frames
        return
    width, height, pixels = layout
    graph, tags = av.filter.Graph(), deque[Tag]()
    source = graph.add_buffer(
        width=width, height=height, format=av.VideoFormat(pixels), time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("bwdif", "send_frame"), graph.add("buffersink")).configure()

    def ready() -> Iterator[tuple[Tag, av.VideoFrame]]:
        with suppress(av.error.BlockingIOError, av.error.EOFError):
            while True:
                frame = graph.vpull()
                yield tags.popleft(), frame

    for number, (tag, frame) in enumerate(frames):
        tags.append(tag)
        frame.pts = number
        graph.vpush(frame)
        yield from ready()
    graph.vpush(None)
    yield from ready()
