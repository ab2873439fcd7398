"""Video files, decoded by FFmpeg through PyAV."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.video.frame import Frame
from aupt.video.orientation import upright
from aupt.video.timing import Clock

MAX_PIXELS = 8192 * 8192


@dataclass(frozen=True)
class VideoFile:
    """A ``Video`` in any container and codec that FFmpeg reads. A still image has one frame."""

    path: Path

    def __iter__(self) -> Iterator[Frame]:
        reformatter = VideoReformatter()
        with self._open() as (container, stream):
            aspect = float(stream.sample_aspect_ratio or 1)
            for time_s, frame in self._decode(container, stream):
                width = round(frame.width * aspect)
                image = reformatter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
                yield Frame(time_s, upright(image.astype(np.uint8, copy=False), frame))

    def timestamps(self) -> NDArray[np.float64]:
        with self._open() as (container, stream):
            return np.array([time_s for time_s, _ in self._decode(container, stream)])

    def expected_frames(self) -> int | None:
        with self._open() as (container, stream):
            seconds = (container.duration or 0) / av.time_base
            return stream.frames or round(seconds * (stream.guessed_rate or 0)) or None

    def signature(self, content: bool = False) -> str:
        with self._explained(), self.path.open("rb") as file:
            if content:
                return hashlib.file_digest(file, "sha256").hexdigest()
            status = self.path.stat()
            return f"{status.st_size}:{status.st_mtime_ns}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (av.error.InvalidDataError, av.error.EOFError):
            raise InputError(f"{self.path}: not a video, or a damaged one") from None
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{self.path}: {str(error.strerror).lower()}") from None

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        # With a file object and no protocols, a playlist cannot make FFmpeg open anything else.
        options = {"protocol_whitelist": "none"}
        with self._explained(), self.path.open("rb") as file:
            if not self.path.stat().st_size:
                raise InputError(f"{self.path}: the file is empty")
            with av.open(file, "r", container_options=options, metadata_errors="ignore") as opened:
                yield opened, self._picture_stream(opened)

    def _picture_stream(self, container: InputContainer) -> av.VideoStream:
        stream = container.streams.best("video")
        cover = av.stream.Disposition.attached_pic
        if not isinstance(stream, av.VideoStream) or stream.disposition & cover:
            raise InputError(f"{self.path}: the file holds no video stream")
        if stream.width * stream.height > MAX_PIXELS:
            raise InputError(f"{self.path}: frames larger than 8192x8192 pixels are not read")
        stream.thread_type = "AUTO"
        return stream

    def _decode(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        size = self.path.stat().st_size
        cut_off = f"{self.path}: the file is cut off or damaged"
        if len(entries := stream.index_entries) and entries[-1].pos + entries[-1].size > size:
            raise InputError(cut_off)
        clock = Clock(stream)
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise InputError(f"{cut_off} after frame {clock.frames}")
            for frame in packet.decode():
                assert isinstance(frame, av.VideoFrame)
                yield clock.read(frame), frame
        if not clock.frames:
            raise InputError(f"{self.path}: no frame could be decoded")
        if clock.ended_early():
            raise InputError(f"{cut_off} after frame {clock.frames}")
