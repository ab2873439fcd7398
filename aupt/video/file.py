"""Video files, decoded by FFmpeg through PyAV."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.video.damage import Damage
from aupt.video.frame import Frame
from aupt.video.interlacing import deinterlaced
from aupt.video.orientation import upright
from aupt.video.timing import Clock

MAX_PIXELS = 8192 * 8192
_TOO_LARGE = "frames larger than 8192x8192 pixels are not read"
# PyAV 18 raises on tags that are not UTF-8 unless told otherwise. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
)


@dataclass(frozen=True)
class VideoFile:
    """A ``Video`` in any container and codec that FFmpeg reads. A still image has one frame."""

    path: Path

    def __iter__(self) -> Iterator[Frame]:
        reformatter = VideoReformatter()
        with self._open() as (container, stream):
            aspect = float(stream.sample_aspect_ratio or 1)
            for (time_s, damaged), frame in deinterlaced(self._decode(container, stream)):
                width = max(round(frame.width * aspect), 1)
                self._check_size(width, frame.height)
                image = reformatter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
                shown = upright(image.astype(np.uint8, copy=False), frame)
                yield Frame(time_s, np.zeros_like(shown) if damaged else shown, damaged)

    def timestamps(self) -> NDArray[np.float64]:
        with self._open() as (container, stream):
            return np.array([time_s for (time_s, _), _ in self._decode(container, stream)])

    def start_s(self) -> float:
        """The time on a player's clock at which the first picture appears, in seconds.

        That clock starts with the earliest stream, so this is 0 unless the sound begins before
        the picture. Add it to a frame's ``time_s`` to find the frame in a player.
        """
        with self._open() as (container, stream):
            _, first = next(self._decode(container, stream))
            # AVI stores no presentation times, and all its streams start together.
            if first.pts is None or container.format.name == "avi":
                return 0.0
            # Sound before 0 is the encoder's run-up, which is not played.
            zero = max(container.start_time or 0, 0) / av.time_base
            return max(round(first.time - zero, 5), 0.0)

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
        except av.error.ArgumentError:
            raise InputError(f"{self.path}: damaged or too large; {_TOO_LARGE}") from None
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{self.path}: {str(error.strerror).lower()}") from None

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        # With a file object and no protocols, a playlist cannot make FFmpeg open anything else.
        options = {"protocol_whitelist": "none"}
        # Opening decodes a frame, so the limit must hold before the size is known.
        limit = {"max_pixels": str(MAX_PIXELS)}
        with self._explained(), self.path.open("rb") as file:
            if not self.path.stat().st_size:
                raise InputError(f"{self.path}: the file is empty")
            with av.open(
                file, "r", options=limit, container_options=options, **_LENIENT_TAGS
            ) as opened:
                stream = self._picture_stream(opened)
                stream.codec_context.options = limit
                yield opened, stream

    def _picture_stream(self, container: InputContainer) -> av.VideoStream:
        stream = container.streams.best("video")
        cover = av.stream.Disposition.attached_pic
        if not isinstance(stream, av.VideoStream) or stream.disposition & cover:
            raise InputError(f"{self.path}: the file holds no video stream")
        if stream.codec_context is None:
            raise InputError(f"{self.path}: the video's codec is not one that FFmpeg reads")
        self._check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_type = "AUTO"
        return stream

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise InputError(f"{self.path}: {_TOO_LARGE}")

    def _decode(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[tuple[float, bool], av.VideoFrame]]:
        """Each frame, after its time and whether it is damaged."""
        size = self.path.stat().st_size
        cut_off = f"{self.path}: the file is cut off or damaged"
        if len(entries := stream.index_entries) and entries[-1].pos + entries[-1].size > size:
            raise InputError(cut_off)
        clock, damage = Clock(stream), Damage()
        for packet in container.demux(stream):
            damage.note(packet)
            try:
                frames = packet.decode()
            except av.error.InvalidDataError:
                raise InputError(f"{cut_off} after frame {clock.frames}") from None
            for frame in frames:
                assert isinstance(frame, av.VideoFrame)
                yield (clock.read(frame), damage.reaches(frame)), frame
        if not clock.frames:
            raise InputError(f"{self.path}: no frame could be decoded")
        if damage.in_last_packet or clock.ended_early():
            raise InputError(f"{cut_off} after frame {clock.frames}")
