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
from aupt.video.damage import DamageTracker
from aupt.video.frame import Frame
from aupt.video.interlacing import deinterlace
from aupt.video.mpegts import ends_inside_a_packet
from aupt.video.orientation import apply_display_matrix
from aupt.video.timing import FrameClock, estimate_frame_count

MAX_PIXELS = 8192 * 8192
TOO_LARGE = "frames larger than 8192x8192 pixels are not read"
# PyAV 18 raises on tags that are not UTF-8 unless told otherwise. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
)


@dataclass(frozen=True)
class VideoFile:
    """A ``Video`` in any container and codec that FFmpeg reads. A still image has one frame.

    The file is opened anew for each use, and closed after it.

    Args:
        path: The file. If it is missing, cut off or no video, using it raises ``InputError``.
    """

    path: Path

    def __iter__(self) -> Iterator[Frame]:
        """Decode the frames one at a time: upright, deinterlaced, and with square pixels."""
        reformatter = VideoReformatter()
        with self.open() as (container, stream):
            aspect = float(stream.sample_aspect_ratio or 1)
            for (time_s, damaged), frame in deinterlace(self._decode(container, stream)):
                width = max(round(frame.width * aspect), 1)
                self._check_size(width, frame.height)
                image = reformatter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
                shown = apply_display_matrix(image.astype(np.uint8, copy=False), frame)
                yield Frame(time_s, np.zeros_like(shown) if damaged else shown, damaged)

    def timestamps(self) -> NDArray[np.float64]:
        """Every frame's ``time_s``, with shape (T,). This decodes the whole file."""
        with self.open() as (container, stream):
            return np.array([time_s for (time_s, _), _ in self._decode(container, stream)])

    def start_s(self) -> float:
        """The time on a player's clock at which the first picture appears, in seconds.

        That clock starts with the earliest stream, so this is 0 unless the sound begins before
        the picture. Add it to a frame's ``time_s`` to find the frame in a player.
        """
        with self.open() as (container, stream):
            _, first = next(self._decode(container, stream))
            # AVI stores no presentation times, and all its streams start together.
            if first.time is None or container.format.name == "avi":
                return 0.0
            # Sound before 0 is the encoder's run-up, which is not played.
            zero = max(container.start_time or 0, 0) / av.time_base
            return max(round(first.time - zero, 5), 0.0)

    def expected_frames(self) -> int | None:
        """The number of frames that the header states, or else an estimate, or None."""
        with self.open() as (container, stream):
            return stream.frames or estimate_frame_count(container, stream)

    def signature(self, content: bool = False) -> str:
        """The file's size and modification time, or with ``content`` the SHA-256 of its bytes."""
        with self._as_input_error(), self.path.open("rb") as file:
            if content:
                return hashlib.file_digest(file, "sha256").hexdigest()
            status = self.path.stat()
            return f"{status.st_size}:{status.st_mtime_ns}"

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except (av.error.InvalidDataError, av.error.EOFError):
            raise InputError(f"{self.path}: not a video, or a damaged one") from None
        except av.error.ArgumentError:
            raise InputError(f"{self.path}: damaged or too large; {TOO_LARGE}") from None
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{self.path}: {str(error.strerror).lower()}") from None

    @contextmanager
    def open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """Open the file with PyAV. FFmpeg's errors within the block become ``InputError``."""
        # With a file object and no protocols, a playlist cannot make FFmpeg open anything else.
        options = {"protocol_whitelist": "none"}
        # Opening decodes a frame, so the limit must hold before the size is known.
        limit: dict[str, Any] = {"max_pixels": str(MAX_PIXELS)}
        with self._as_input_error(), self.path.open("rb") as file:
            if not self.path.stat().st_size:
                raise InputError(f"{self.path}: the file is empty")
            with av.open(
                file, "r", options=limit, container_options=options, **_LENIENT_TAGS
            ) as opened:
                stream = self._video_stream(opened)
                stream.codec_context.options = limit
                yield opened, stream

    def _video_stream(self, container: InputContainer) -> av.VideoStream:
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
            raise InputError(f"{self.path}: {TOO_LARGE}")

    def _decode(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[tuple[float, bool], av.VideoFrame]]:
        """Yield ``((time_s, damaged), frame)`` for each frame, and raise if the file is cut off."""
        cut_off = f"{self.path}: the file is cut off or damaged"
        is_mpegts = container.format.name == "mpegts"
        if is_mpegts and ends_inside_a_packet(self.path):
            raise InputError(cut_off)
        index = stream.index_entries
        if len(index) and index[-1].pos + index[-1].size > self.path.stat().st_size:
            raise InputError(cut_off)
        clock, damage = FrameClock(stream), DamageTracker()
        for packet in container.demux(stream):
            damage.add_packet(packet)
            try:
                frames = packet.decode()
            except av.error.InvalidDataError:
                raise InputError(f"{cut_off} after frame {clock.frame_count}") from None
            for frame in frames:
                assert isinstance(frame, av.VideoFrame)
                yield (clock.advance(frame), damage.is_damaged(frame)), frame
        if not clock.frame_count:
            raise InputError(f"{self.path}: no frame could be decoded")
        # In MPEG-TS a picture seldom states its length, so only the decoder finds it incomplete.
        incomplete = damage.last_packet_corrupt or (is_mpegts and damage.last_picture_corrupt)
        if incomplete or clock.ended_early():
            raise InputError(f"{cut_off} after frame {clock.frame_count}")
