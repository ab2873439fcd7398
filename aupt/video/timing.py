"""The time at which a player shows each decoded frame, and how many frames to expect."""

import re
from itertools import islice

import av
from av.container import InputContainer

_DEFAULT_FPS = 25
_DURATION_TOLERANCE_S = 1.0
_SAMPLED_PACKETS = 128
_MAX_REORDERING = 16
"""The most frames by which H.264 and HEVC can store a picture ahead of its turn."""


class FrameClock:
    """Turns the timestamps of a stream's frames into seconds that start at 0 and always rise.

    Attributes:
        frame_count: How many frames it has been given.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self.frame_count = 0
        self._stream = stream
        self._period = float(1 / (stream.guessed_rate or _DEFAULT_FPS))
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        self._use_dts = stream.container.format.name == "avi"
        self._origin: float | None = None
        self._last_time = -self._period
        self._last_duration = self._period

    def advance(self, frame: av.VideoFrame) -> float:
        """The frame's time in seconds. Call this once with every decoded frame, in order."""
        time_s = self._last_time + self._period
        time_base = self._stream.time_base or 0
        ticks = frame.dts if self._use_dts else frame.pts
        if ticks is not None:
            stamp = float(ticks * time_base)
            # Joined recordings start their clock again.
            if self._origin is None or stamp - self._origin < self._last_time - 1:
                self._origin = stamp - time_s
            # A repeated stamp must still move on, without delaying the frames that follow.
            time_s = max(stamp - self._origin, self._last_time + self._period / 10)
        self.frame_count += 1
        self._last_time = time_s
        self._last_duration = max(float(frame.duration * time_base), self._period)
        return time_s

    def ended_early(self) -> bool:
        """Whether the frames stopped well before the duration that a Matroska header states."""
        stated = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", self._stream.metadata.get("DURATION", ""))
        if stated is None:
            return False
        hours, minutes, seconds = map(float, stated.groups())
        reached = (self._origin or 0) + self._last_time + self._last_duration
        return reached + _DURATION_TOLERANCE_S < 3600 * hours + 60 * minutes + seconds


def estimate_frame_count(container: InputContainer, stream: av.VideoStream) -> int | None:
    """Estimate the length of a stream from its first packets, without decoding them.

    The stated frame rate is of no use for this: where the rate varies, as in a browser's
    recording, FFmpeg gives the timestamps' resolution of 1,000 a second.

    Returns:
        The number of frames, which is exact for a short stream. None if nothing tells.
    """
    packets = list(islice((p for p in container.demux(stream) if p.size), _SAMPLED_PACKETS))
    if len(packets) < _SAMPLED_PACKETS:
        return len(packets) or None
    # The latest timestamps have gaps, for the frames that are stored after the sample.
    stamps = sorted(p.pts for p in packets if p.pts is not None)[:-_MAX_REORDERING]
    if container.duration and stamps and stamps[-1] > stamps[0]:
        fps = (len(stamps) - 1) / ((stamps[-1] - stamps[0]) * (stream.time_base or 1))
        return round(fps * container.duration / av.time_base)
    # A recording that was written as a live stream states no duration.
    bytes_read, size = packets[-1].pos, container.size
    return round((len(packets) - 1) * size / bytes_read) if bytes_read and size else None
