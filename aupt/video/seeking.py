"""Reading a video from any frame on, with the frame numbers that reading it whole would give."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, dropwhile, islice

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from aupt.facs import Times, frame_period
from aupt.video.file import VideoFile
from aupt.video.folder import FrameFolder

_ROUNDING_S = 6e-4
"""Tables hold times to the millisecond at worst."""
_CLOCK_JUMP_S = 1.0
_MAX_REORDERING = 16

Frames = Iterator[av.VideoFrame]


@dataclass(frozen=True)
class SeekableVideo:
    """A video whose frames' times are known from an earlier reading.

    Seeking in FFmpeg is not exact. So it only serves to reach a key frame, whose number is looked
    up by its timestamp, and the frames are counted from there.

    Args:
        video: The file or the folder.
        time_s: (T,) the times of all its frames.
        has_own_times: False if the times come from another program, which may have assumed a
            constant rate. Then key frames are found by counting the file's packets.
    """

    video: VideoFile | FrameFolder
    time_s: Times
    has_own_times: bool = True

    def images(self, first: int) -> Iterator[NDArray[np.uint8]]:
        """Yield the (H, W, 3) images from frame ``first`` on, or raise ``InputError``."""
        if isinstance(self.video, FrameFolder):
            paths = list(self.video.images.values())[first:]
            return (next(iter(VideoFile(path))).image for path in paths)
        return (frame.image for frame in _Tail(self.video.path, self, first))

    def decode(self, first: int) -> Frames:
        """Yield a file's frames from ``first`` on, as the decoder gives them."""
        with self._file.open() as (container, stream):
            is_timed = self.has_own_times and has_one_clock(container, stream, self.time_s)
            find = self._by_time if is_timed else self._by_count
            if first and (found := find(container, stream, first)):
                number, frames = found
                yield from islice(frames, first - number, None)
                return
        with self._file.open() as (container, stream):
            yield from islice(_decoded(container.demux(stream)), first, None)

    def _by_time(
        self, container: InputContainer, stream: av.VideoStream, first: int
    ) -> tuple[int, Frames] | None:
        """The number of a key frame that is no later than ``first``, and the frames from it on."""
        origin = _stamp(next(_decoded(container.demux(stream))), stream)
        target, lead = self.time_s[first], 0.0
        while origin is not None and stream.time_base and lead < target:
            with suppress(av.FFmpegError):
                container.seek(round((origin + target - lead) / stream.time_base), stream=stream)
                packets = dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))
                if container.format.name == "mpeg":
                    # Its packets span pictures, so the first after a seek can have another's time.
                    packets = dropwhile(lambda p: not p.is_keyframe, islice(packets, 1, None))
                for frame in (frames := _decoded(packets)):
                    if (stamp := _stamp(frame, stream)) is None:
                        continue
                    if stamp - origin > target + _ROUNDING_S:
                        break
                    if frame.key_frame and (number := self._number(stamp - origin)) is not None:
                        return number, chain([frame], frames)
            lead = 3 * lead + 1
        return None

    def _number(self, seconds: float) -> int | None:
        """The frame at that time. None if there is none, or if the next repeats its timestamp."""
        reach = max(self._period / 5, _ROUNDING_S)
        low, high = np.searchsorted(self.time_s, [seconds - _ROUNDING_S, seconds + reach])
        is_exact = high - low == 1 and self.time_s[low] < seconds + _ROUNDING_S
        return int(low) if is_exact else None

    def _by_count(
        self, container: InputContainer, stream: av.VideoStream, first: int
    ) -> tuple[int, Frames] | None:
        """As ``_by_time``, where the clock is no guide: skip packets without decoding them."""
        if not (earlier := [number for number in self._key_packets if number <= first]):
            return None
        packets = (packet for packet in container.demux(stream) if packet.size)
        rest = chain(islice(packets, self._key_packets[earlier[-1]], None), [None])
        frames = chain.from_iterable(map(stream.codec_context.decode, rest))
        return earlier[-1], dropwhile(lambda frame: not frame.key_frame, frames)

    @cached_property
    def _key_packets(self) -> dict[int, int]:
        """Each key frame's place among the packets, by its number, if each packet is one frame."""
        with self._file.open() as (container, stream):
            packets = [(p.pts, p.is_keyframe) for p in container.demux(stream) if p.size]
            ticks = np.array([pts for pts, _ in packets], float)
            stamps, places = ticks * float(stream.time_base or 0), {}
        for place, (pts, is_key) in enumerate(packets if len(packets) == len(self.time_s) else ()):
            if is_key and pts is not None:
                # Pictures that are stored after a key frame can be shown before it.
                lead = stamps[place] - stamps[place + 1 : place + 1 + _MAX_REORDERING]
                places[place + int(((lead > 0) & (lead < _CLOCK_JUMP_S)).sum())] = place
        return places

    @cached_property
    def _period(self) -> float:
        return frame_period(self.time_s)

    @property
    def _file(self) -> VideoFile:
        return VideoFile(self.video.path)


@dataclass(frozen=True)
class _Tail(VideoFile):
    """The frames from ``first`` on, turned upright and deinterlaced like those of any file."""

    whole: SeekableVideo
    first: int

    def _decode(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[tuple[float, bool], av.VideoFrame]]:
        times = ((float(time_s), False) for time_s in self.whole.time_s[self.first :])
        return zip(times, self.whole.decode(self.first), strict=False)


def has_one_clock(container: InputContainer, stream: av.VideoStream, time_s: Times) -> bool:
    """Whether a timestamp names one moment. In recordings that were joined, it can name several."""
    if not container.format.flags & av.format.Flags.ts_discont.value:
        return True
    duration = float((stream.duration or 0) * (stream.time_base or 0))
    return abs(duration - time_s[-1]) < _CLOCK_JUMP_S


def _stamp(frame: av.VideoFrame, stream: av.VideoStream) -> float | None:
    # As in FrameClock: AVI stores no presentation times.
    ticks = frame.dts if stream.container.format.name == "avi" else frame.pts
    return None if ticks is None else float(ticks * (stream.time_base or 0))


def _decoded(packets: Iterable[av.Packet]) -> Frames:
    for packet in packets:
        # Just after a seek, a picture can refer to one that was skipped.
        with suppress(av.error.InvalidDataError):
            yield from (frame for frame in packet.decode() if isinstance(frame, av.VideoFrame))
