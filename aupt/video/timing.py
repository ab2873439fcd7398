"""The time at which a player shows each decoded frame."""

import re

import av

_RATE_IF_UNSTATED = 25
_DURATION_SLACK_S = 1.0


class Clock:
    """Reads a stream's frames in order and gives rising seconds from 0."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.frames = 0
        self._stream = stream
        self._period = float(1 / (stream.guessed_rate or _RATE_IF_UNSTATED))
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        self._by_decoding_time = stream.container.format.name == "avi"
        self._origin: float | None = None
        self._last = -self._period
        self._held = self._period

    def read(self, frame: av.VideoFrame) -> float:
        time_s = self._last + self._period
        ticks = frame.dts if self._by_decoding_time else frame.pts
        if ticks is not None:
            stamp = float(ticks * (self._stream.time_base or 0))
            # Joined recordings start their clock again.
            if self._origin is None or stamp - self._origin < self._last - 1:
                self._origin = stamp - time_s
            # A repeated stamp must still move on, without delaying the frames that follow.
            time_s = max(stamp - self._origin, self._last + self._period / 10)
        self.frames += 1
        self._last = time_s
        self._held = max(float(frame.duration * (self._stream.time_base or 0)), self._period)
        return time_s

    def ended_early(self) -> bool:
        """Whether the frames stopped well before the duration that a Matroska header states."""
        stated = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", self._stream.metadata.get("DURATION", ""))
        if stated is None:
            return False
        hours, minutes, seconds = map(float, stated.groups())
        reached = (self._origin or 0) + self._last + self._held
        return reached + _DURATION_SLACK_S < 3600 * hours + 60 * minutes + seconds
