"""A video's sound as a WAV file that is never written: any part of it is decoded when asked for."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from aupt.facs import Times, frame_edges
from aupt.video.file import VideoFile
from aupt.video.sound import RATE, read_sound

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_SAMPLE_BYTES = 2
_BLOCK_BYTES = 1 << 16
_MOST_SAMPLES = (2**32 - 1 - _HEADER.size) // _SAMPLE_BYTES


@dataclass(frozen=True)
class Wav:
    """The sound of ``video``, from its first frame to the end of its last."""

    video: VideoFile
    time_s: Times

    @property
    def size(self) -> int:
        """The file's length in bytes."""
        samples = min(round(frame_edges(self.time_s)[-1] * RATE), _MOST_SAMPLES)
        return _HEADER.size + _SAMPLE_BYTES * samples

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield the bytes from ``start`` up to ``stop``, in blocks."""
        first, odd = divmod(max(start - _HEADER.size, 0), _SAMPLE_BYTES)
        sound = (own.astype("<i2").tobytes() for own in read_sound(self.video, self.time_s, first))
        block, missing = self._header()[start:], stop - start
        for more in chain([next(sound)[odd:]], sound):
            if len(block := block + more) >= missing:
                yield block[:missing]
                return
            if len(block) >= _BLOCK_BYTES:
                yield block
                block, missing = b"", missing - len(block)

    def _header(self) -> bytes:
        return _HEADER.pack(
            *(b"RIFF", self.size - 8, b"WAVE"),
            *(b"fmt ", 16, 1, 1, RATE, RATE * _SAMPLE_BYTES, _SAMPLE_BYTES, 8 * _SAMPLE_BYTES),
            *(b"data", self.size - _HEADER.size),
        )
